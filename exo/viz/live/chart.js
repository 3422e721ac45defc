// A line chart whose vertical range widens to fit its data.

const MARGIN = { left: 36, right: 18, top: 6, bottom: 20 };

export function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function ticks(low, high, most) {
  const rough = (high - low) / most, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((multiple) => multiple * power >= rough * 0.999);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(6)));
}

export class Chart {
  // A key is {label, colour, dashed}.
  constructor(parent, title, range, keys, wide = false) {
    const figure = element("figure", parent, { className: wide ? "wide" : "" });
    const caption = element("figcaption", figure);
    element("b", caption, { textContent: title });
    for (const { label, colour, dashed } of keys.filter((key) => key.label)) {
      element("span", caption, { textContent: label, className: dashed ? "dashed" : "" }).style.setProperty("--colour", colour);
    }
    this.canvas = element("canvas", figure, { role: "img", ariaLabel: title });
    this.range = range;
  }

  // A line is {colour, dashed, points}. A point is [x, y], or [x, y, low, high] for a band round the line.
  // `marks` are the x of falls. The range fits the `alike` lines too.
  draw(lines, [first, last], labelOf, marks = [], alike = []) {
    const { canvas } = this, width = canvas.clientWidth, height = canvas.clientHeight;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const values = [...lines, ...alike].flatMap((line) => line.points.map((point) => point[1]));
    const low = Math.min(this.range[0], ...values), high = Math.max(this.range[1], ...values);
    const across = (x) => MARGIN.left + ((x - first) / (last - first)) * (width - MARGIN.left - MARGIN.right);
    const up = (y) => MARGIN.top + ((high - y) / (high - low)) * (height - MARGIN.top - MARGIN.bottom);

    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "right", textBaseline: "middle", lineJoin: "round" });
    for (const y of ticks(low, high, 5)) {
      pen.fillStyle = y ? "#e6e9ec" : "#b6bcc3";
      pen.fillRect(across(first), Math.round(up(y)), across(last) - across(first), 1);
      pen.fillStyle = "#57606a";
      pen.fillText(y, MARGIN.left - 5, up(y));
    }
    pen.textAlign = "center";
    for (const x of ticks(first, last, 5)) pen.fillText(labelOf(x), across(x), height - 8);

    Object.assign(pen, { fillStyle: "#c62828", textAlign: "right" });
    for (const x of marks) {
      pen.fillRect(across(x) - 1, MARGIN.top, 2, up(low) - MARGIN.top);
      pen.fillText("fell", across(x) - 4, MARGIN.top + 6);
    }
    Object.assign(canvas.dataset, { low, high, falls: marks.length });

    const trace = (points, column) => points.forEach((point) => pen.lineTo(across(point[0]), up(point[column])));
    for (const { colour, dashed, points } of lines) {
      if (points[0]?.length > 2) {
        pen.beginPath();
        trace(points, 2);
        trace(points.toReversed(), 3);
        pen.fillStyle = `${colour}30`;
        pen.fill();
      }
      pen.beginPath();
      trace(points, 1);
      pen.setLineDash(dashed ? [3, 3] : []);
      Object.assign(pen, { strokeStyle: colour, lineWidth: dashed ? 1.2 : 1.7 }).stroke();
    }
  }
}
