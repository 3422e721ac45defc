// A line chart on a canvas, with a title and a legend above it. Its y axis widens to fit its data.

import { addElement } from "./elements.js";

/** The room round the plot for the numbers on its axes, in CSS pixels. */
const MARGIN = { left: 36, right: 18, top: 6, bottom: 20 };
/** The most intervals between the ticks of an axis. */
const MOST_INTERVALS = 5;
/** Ticks are spaced by one of these times a power of ten. */
const ROUND_STEPS = [1, 2, 2.5, 5, 10];
/** The colour of the grid's lines. */
const GRID_COLOUR = "#e6e9ec";
/** The colour of the grid's line at zero. */
const ZERO_COLOUR = "#b6bcc3";
/** The colour of the numbers on the axes. */
const TEXT_COLOUR = "#57606a";
/** The colour of the bar that marks a fall. */
const FALL_COLOUR = "#c62828";
/** The opacity of the band round a line, as the two hex digits that follow the line's colour. */
const BAND_OPACITY = "30";

/** Return round numbers from `low` to `high`, for the ticks of an axis. */
function ticks(low, high) {
  const roughStep = (high - low) / MOST_INTERVALS;
  const power = 10 ** Math.floor(Math.log10(roughStep));
  // The small allowances here keep a rounding error from losing a step or a tick.
  const step = power * ROUND_STEPS.find((multiple) => multiple * power >= roughStep * 0.999);
  const first = Math.ceil(low / step - 1e-9);
  const last = Math.floor(high / step + 1e-9);
  const values = [];
  for (let index = first; index <= last; index++) {
    values.push(Number((index * step).toPrecision(6)));
  }
  return values;
}

/**
 * A chart that is drawn afresh from its lines each time.
 *
 * A line is {colour, dashed, points}. A point is [x, y], or [x, y, low, high] to shade a band round the line.
 */
export class Chart {
  /**
   * Add an empty chart to the page.
   *
   * @param parent The element to add it to.
   * @param title The heading above it.
   * @param yRange The [low, high] that the y axis always covers.
   * @param legend The entries of its legend, each {label, colour, dashed}. One with no label is left out.
   * @param wide Whether it takes the whole width of its parent, instead of one column.
   */
  constructor(parent, title, yRange, legend, wide = false) {
    const figure = addElement("figure", parent, { className: wide ? "wide" : "" });
    const caption = addElement("figcaption", figure);
    addElement("b", caption, { textContent: title });
    for (const { label, colour, dashed } of legend) {
      if (!label) continue;
      const entry = addElement("span", caption, { textContent: label, className: dashed ? "dashed" : "" });
      entry.style.setProperty("--colour", colour);
    }
    this.canvas = addElement("canvas", figure, { role: "img", ariaLabel: title });
    this.yRange = yRange;
  }

  /**
   * Clear the chart and draw these lines.
   *
   * @param lines The lines to draw.
   * @param xRange The [first, last] of the x axis.
   * @param xLabel A function that gives the text for a tick of the x axis.
   * @param falls The x of each fall to mark.
   * @param linesOnSameScale The lines of another chart, which the y axis must fit too so that the two share a scale.
   */
  draw(lines, xRange, xLabel, falls = [], linesOnSameScale = []) {
    const values = [...lines, ...linesOnSameScale].flatMap((line) => line.points.map((point) => point[1]));
    const low = Math.min(this.yRange[0], ...values);
    const high = Math.max(this.yRange[1], ...values);
    const plot = new Plot(this.canvas, xRange, [low, high]);
    plot.drawAxes(xLabel);
    for (const x of falls) plot.markFall(x);
    for (const line of lines) plot.drawLine(line);
    // These attributes let a test read what the canvas shows.
    Object.assign(this.canvas.dataset, { low, high, falls: falls.length });
  }
}

/** One drawing of a chart, which turns the data's x and y into pixels. */
class Plot {
  /** Clear the canvas, and match its pixels to those of the screen. */
  constructor(canvas, xRange, yRange) {
    this.xRange = xRange;
    this.yRange = yRange;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = "11px system-ui, sans-serif";
    this.context.textBaseline = "middle";
    this.context.lineJoin = "round";
  }

  /** Return how far from the canvas's left edge an x lies, in CSS pixels. */
  pixelX(x) {
    const [first, last] = this.xRange;
    return MARGIN.left + ((x - first) / (last - first)) * (this.width - MARGIN.left - MARGIN.right);
  }

  /** Return how far from the canvas's top edge a y lies, in CSS pixels. */
  pixelY(y) {
    const [low, high] = this.yRange;
    return MARGIN.top + ((high - y) / (high - low)) * (this.height - MARGIN.top - MARGIN.bottom);
  }

  /** Draw a horizontal line at each tick of the y axis, and the numbers along both axes. */
  drawAxes(xLabel) {
    const { context } = this;
    const plotWidth = this.width - MARGIN.left - MARGIN.right;
    context.textAlign = "right";
    for (const y of ticks(...this.yRange)) {
      context.fillStyle = y === 0 ? ZERO_COLOUR : GRID_COLOUR;
      context.fillRect(MARGIN.left, Math.round(this.pixelY(y)), plotWidth, 1);
      context.fillStyle = TEXT_COLOUR;
      context.fillText(y, MARGIN.left - 5, this.pixelY(y));
    }
    context.textAlign = "center";
    for (const x of ticks(...this.xRange)) {
      context.fillText(xLabel(x), this.pixelX(x), this.height - 8);
    }
  }

  /** Draw a vertical bar with the word "fell" at this x. */
  markFall(x) {
    const { context } = this;
    context.fillStyle = FALL_COLOUR;
    context.textAlign = "right";
    context.fillRect(this.pixelX(x) - 1, MARGIN.top, 2, this.height - MARGIN.top - MARGIN.bottom);
    context.fillText("fell", this.pixelX(x) - 4, MARGIN.top + 6);
  }

  /** Draw one line, over its band if it has one. */
  drawLine({ colour, dashed, points }) {
    const { context } = this;
    const lineTo = (x, y) => context.lineTo(this.pixelX(x), this.pixelY(y));
    const hasBand = points[0]?.length > 2;
    if (hasBand) {
      context.beginPath();
      for (const [x, , low] of points) lineTo(x, low);
      for (const [x, , , high] of points.toReversed()) lineTo(x, high);
      context.fillStyle = colour + BAND_OPACITY;
      context.fill();
    }
    context.beginPath();
    for (const [x, y] of points) lineTo(x, y);
    context.setLineDash(dashed ? [3, 3] : []);
    context.strokeStyle = colour;
    context.lineWidth = dashed ? 1.2 : 1.7;
    context.stroke();
  }
}
