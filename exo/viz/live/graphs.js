// The graphs beside the walker: its reward, joint angles, device torques and muscle activations over the last seconds.
//
// A graph is made of series. A series is {label, colour, dashed, read}, where `read` takes a frame and returns the
// value to plot. One with no `label` is left out of the legend, and one with no `read` appears only in the legend.
// page.js says what a frame and the description hold.

import { Chart } from "./chart.js";
import { SIDES, addElement, inWords } from "./elements.js";

/** How many simulated seconds the graphs show. */
export const WINDOW_S = 4;
/** The joints that move in the sagittal plane, each with the muscle groups that turn it the positive way and back. */
const JOINTS = [
  { name: "hip_flexion", label: "Hip", colour: "#332288", groups: ["hip_flexors", "hip_extensors"] },
  { name: "knee_angle", label: "Knee", colour: "#B8860B", groups: ["knee_flexors", "knee_extensors"] },
  { name: "ankle_angle", label: "Ankle", colour: "#2A9D9A", groups: ["dorsiflexors", "plantarflexors"] },
];
/** The one coordinate outside the sagittal plane that a motor can drive. */
const HIP_ADDUCTION = { name: "hip_adduction", label: "Hip adduction", colour: "#117733" };
/** The muscle groups that move the hip sideways or rotate it. */
const OTHER_HIP_GROUPS = [
  { name: "hip_abductors", label: "Abductors", colour: "#882255" },
  { name: "hip_adductors", label: "Adductors", colour: "#117733" },
  { name: "hip_internal_rotators", label: "Internal rotators", colour: "#999933" },
  { name: "hip_external_rotators", label: "External rotators", colour: "#666666" },
];
/** The range of every reward. */
const REWARD_RANGE = [0, 1];
/** The joint angles that a graph always covers, in degrees. */
const ANGLE_RANGE = [-30, 70];
/** The activations that a graph always covers. */
const ACTIVATION_RANGE = [0, 0.5];
/** The least number of samples that the learning curve's x axis spans, so that it has a width from the start. */
const FEWEST_SAMPLES = 10;

/** All the graphs of one condition. */
export class Graphs {
  /**
   * Replace whatever `parent` holds with empty graphs.
   *
   * @param parent The element that holds the graphs.
   * @param description The server's description of the run.
   * @param scene The entry of `description.conditions` for the condition to show.
   */
  constructor(parent, description, scene) {
    this.parent = parent;
    this.description = description;
    this.scene = scene;
    // The graphs against time, each {chart, series, scaleName}. Those with the same `scaleName` share their y axis.
    this.timeGraphs = [];
    // The chart of reward against samples, which only a training has.
    this.learningChart = null;

    parent.replaceChildren();
    if (description.training) {
      const title = "Reward in training: mean, lowest and highest of the bodies";
      this.learningChart = new Chart(parent, title, REWARD_RANGE, Object.values(description.conditions), true);
    } else {
      const title = "Reward: this walker's, within the lowest and highest of its batch";
      const series = [{ colour: scene.colour, read: (frame) => frame.reward }];
      this.addGraph(title, REWARD_RANGE, series, { wide: true, scaleName: title });
    }
    this.addPair("joint angles (°; flexion and dorsiflexion up)", ANGLE_RANGE, (side) => this.angleSeries(side));
    if (scene.motors.length) {
      const torqueRange = [-scene.maxTorque, scene.maxTorque];
      this.addPair("device torque (Nm; flexion up)", torqueRange, (side) => this.torqueSeries(side));
    }
    this.addPair("activation, sagittal groups", ACTIVATION_RANGE, (side) => this.sagittalGroupSeries(side));
    this.addPair("activation, other hip groups", ACTIVATION_RANGE, (side) => this.otherHipGroupSeries(side));
    if (!scene.motors.length) {
      addElement("p", parent, { textContent: "No device is worn, so there are no torques to show." });
    }
  }

  /** Draw the graphs against time from these frames, of which the last is the present. */
  draw(frames) {
    const times = frames.map((_, index) => (index + 1 - frames.length) * this.description.interval);
    const fallTimes = times.filter((_, index) => frames[index].fell);
    // A series may read one number or several, and `concat` makes a flat point of either.
    const toLine = ({ colour, dashed, read }) => {
      const points = frames.map((frame, index) => [times[index]].concat(read(frame)));
      return { colour, dashed, points };
    };
    const graphs = this.timeGraphs.map((graph) => ({ ...graph, lines: graph.series.map(toLine) }));
    const timeLabel = (seconds) => (seconds === 0 ? "now" : `${seconds} s`);
    for (const { chart, lines, scaleName } of graphs) {
      const linesOnSameScale = graphs.filter((other) => other.scaleName === scaleName).flatMap((other) => other.lines);
      chart.draw(lines, [-WINDOW_S, 0], timeLabel, fallTimes, linesOnSameScale);
    }
  }

  /** Draw the learning curves, if this is a training. `rewards` has each stage's points [samples, mean, low, high]. */
  drawLearning(rewards) {
    if (!this.learningChart) return;
    const lines = [];
    let mostSamples = FEWEST_SAMPLES;
    for (const [stage, points] of Object.entries(rewards)) {
      lines.push({ colour: this.description.conditions[stage].colour, points });
      if (points.length) mostSamples = Math.max(mostSamples, points.at(-1)[0]);
    }
    const samplesLabel = (samples) => {
      if (samples === 0) return "0 samples";
      return samples.toLocaleString("en", { notation: "compact", maximumFractionDigits: 2 });
    };
    this.learningChart.draw(lines, [0, mostSamples], samplesLabel);
  }

  /** Add one graph against time, whose y axis always covers `yRange`. */
  addGraph(title, yRange, series, { wide, scaleName }) {
    const chart = new Chart(this.parent, title, yRange, series, wide);
    this.timeGraphs.push({ chart, series: series.filter(({ read }) => read), scaleName });
  }

  /** Add a graph for the left leg and one for the right, on one scale. `seriesOfSide` takes "l" or "r". */
  addPair(title, yRange, seriesOfSide) {
    for (const [side, sideWord] of Object.entries(SIDES)) {
      this.addGraph(`${sideWord} ${title}`, yRange, seriesOfSide(side), { wide: false, scaleName: title });
    }
  }

  /** Return a solid series for each of a leg's joint angles, and a dashed one for the angle that it should have. */
  angleSeries(side) {
    const series = [];
    for (const { name, label, colour } of JOINTS) {
      const index = this.description.coordinates.indexOf(`${name}_${side}`);
      if (index < 0) continue;
      series.push({ label, colour, read: (frame) => frame.angles[index] });
      series.push({ colour, dashed: true, read: (frame) => frame.reference[index] });
    }
    series.push({ label: "Desired", colour: "#222222", dashed: true });
    return series;
  }

  /** Return a series for each coordinate of a leg that the device acts on. */
  torqueSeries(side) {
    const series = [];
    for (const { name, label, colour } of [...JOINTS, HIP_ADDUCTION]) {
      const index = this.scene.motors.indexOf(`${name}_${side}`);
      if (index >= 0) series.push({ label, colour, read: (frame) => frame.torques[index] });
    }
    return series;
  }

  /** Return a dashed series for the flexors of each of a leg's joints, and a solid one for its extensors. */
  sagittalGroupSeries(side) {
    const series = [];
    for (const { colour, groups } of JOINTS) {
      const [flexors, extensors] = groups;
      series.push({ label: inWords(flexors), colour, dashed: true, read: this.activationReader(flexors, side) });
      series.push({ label: inWords(extensors), colour, read: this.activationReader(extensors, side) });
    }
    return series;
  }

  /** Return a series for each group that moves one hip sideways or rotates it. */
  otherHipGroupSeries(side) {
    return OTHER_HIP_GROUPS.map(({ name, label, colour }) => {
      return { label, colour, read: this.activationReader(name, side) };
    });
  }

  /** Return the function that reads one muscle group's activation from a frame. */
  activationReader(group, side) {
    const index = this.description.groups.indexOf(`${group}_${side}`);
    return (frame) => frame.groups[index];
  }
}
