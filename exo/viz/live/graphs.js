// Which graphs there are, and what each draws from a frame.

import { Chart, element } from "./chart.js";

export const WINDOW_S = 4;
export const SIDES = { l: "Left", r: "Right" };
const JOINTS = [
  { name: "hip_flexion", label: "Hip", colour: "#332288", groups: ["hip_flexors", "hip_extensors"] },
  { name: "knee_angle", label: "Knee", colour: "#B8860B", groups: ["knee_flexors", "knee_extensors"] },
  { name: "ankle_angle", label: "Ankle", colour: "#2A9D9A", groups: ["dorsiflexors", "plantarflexors"] },
];
const SIDEWAYS = { name: "hip_adduction", label: "Hip adduction", colour: "#117733" };
const OTHER_GROUPS = {
  hip_abductors: "#882255", hip_adductors: "#117733", hip_internal_rotators: "#999933", hip_external_rotators: "#666666",
};

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export class Graphs {
  constructor(parent, about, scene) {
    parent.replaceChildren();
    Object.assign(this, { parent, about, strips: [] });
    if (about.training) {
      const title = "Reward in training: mean, lowest and highest of the bodies";
      this.learning = new Chart(parent, title, [0, 1], Object.values(about.conditions), true);
    } else {
      const lines = [{ colour: scene.colour, read: (frame) => frame.reward }];
      this.add("Reward: this walker's, within the lowest and highest of its batch", [0, 1], lines, true);
    }
    this.addPair("joint angles (°; flexion and dorsiflexion up)", [-30, 70], (side) => [
      ...JOINTS.flatMap(({ name, label, colour }) => {
        const index = about.coordinates.indexOf(`${name}_${side}`);
        const desired = { colour, dashed: true, read: (frame) => frame.reference[index] };
        return index < 0 ? [] : [{ label, colour, read: (frame) => frame.angles[index] }, desired];
      }),
      { label: "Desired", colour: "#222222", dashed: true },
    ]);
    if (scene.motors.length) {
      this.addPair("device torque (Nm; flexion up)", [-scene.maxTorque, scene.maxTorque], (side) =>
        [...JOINTS, SIDEWAYS].flatMap(({ name, label, colour }) => {
          const index = scene.motors.indexOf(`${name}_${side}`);
          return index < 0 ? [] : [{ label, colour, read: (frame) => frame.torques[index] }];
        }),
      );
    }
    const activation = (group, side) => {
      const index = about.groups.indexOf(`${group}_${side}`);
      return { label: words(group), read: (frame) => frame.groups[index] };
    };
    this.addPair("activation, sagittal groups", [0, 0.5], (side) =>
      JOINTS.flatMap(({ colour, groups }) => groups.map((group, i) => ({ colour, dashed: !i, ...activation(group, side) }))),
    );
    this.addPair("activation, other hip groups", [0, 0.5], (side) =>
      Object.entries(OTHER_GROUPS).map(([group, colour]) => ({ colour, ...activation(group, side), label: words(group.slice(4)) })),
    );
    if (!scene.motors.length) element("p", parent, { textContent: "No device is worn, so there are no torques to show." });
  }

  add(title, range, lines, wide, pair) {
    this.strips.push([new Chart(this.parent, title, range, lines, wide), lines.filter((line) => line.read), pair]);
  }

  addPair(title, range, linesOf) {
    for (const [side, name] of Object.entries(SIDES)) this.add(`${name} ${title}`, range, linesOf(side), false, title);
  }

  // The last frame is the present.
  draw(frames) {
    const ago = (i) => (i + 1 - frames.length) * this.about.interval;
    const falls = frames.flatMap((frame, i) => (frame.fell ? [ago(i)] : []));
    const trace = (line) => ({ ...line, points: frames.map((frame, i) => [ago(i)].concat(line.read(frame))) });
    const traced = this.strips.map(([chart, lines, pair]) => ({ chart, pair, lines: lines.map(trace) }));
    for (const { chart, lines, pair } of traced) {
      const alike = traced.flatMap((other) => (other.pair === pair ? other.lines : []));
      chart.draw(lines, [-WINDOW_S, 0], (x) => (x ? `${x} s` : "now"), falls, alike);
    }
  }

  drawLearning(rewards) {
    const lines = Object.entries(rewards).map(([stage, points]) => ({ colour: this.about.conditions[stage].colour, points }));
    const most = Math.max(10, ...lines.map(({ points }) => points.at(-1)?.[0] ?? 0));
    this.learning.draw(lines, [0, most], (x) => (x ? x.toLocaleString("en", { notation: "compact", maximumFractionDigits: 2 }) : "0 samples"));
  }
}
