// The sliders, the push and the motors' switch. They show the server's state, which another tab may change.

import { element } from "./chart.js";
import { SIDES, words } from "./graphs.js";

const HANDS_OFF_MS = 1000;

export class Controls {
  // `send` takes a condition, a name and a value.
  constructor(form, send) {
    Object.assign(this, { form, fields: form.querySelector("fieldset") });
    let sent = Promise.resolve();
    const unsent = new Map();
    // One request at a time, so that the last position of a drag is the one that stays.
    const queue = (name, value) => {
      const { condition } = this, key = `${condition} ${name}`;
      unsent.set(key, value);
      sent = sent.then(async () => {
        const latest = unsent.get(key);
        if (unsent.delete(key)) await send(condition, name, latest).catch(() => {});
      });
    };
    form.oninput = ({ target }) => {
      this.touched = performance.now();
      this.label(target);
      if (!("local" in target.dataset)) queue(target.name, target.type === "checkbox" ? target.checked : target.valueAsNumber);
    };
    form.elements.push.onclick = () => queue("push", form.elements.force.valueAsNumber);
    form.elements.restore.onclick = () => {
      this.touched = -Infinity;
      queue("reset", true);
    };
    this.label(form.elements.force);
  }

  // They are of no use until they show that condition's state.
  turnTo(condition) {
    Object.assign(this, { condition, touched: -Infinity });
    this.disable();
  }

  disable() {
    this.fields.disabled = true;
  }

  show(state) {
    this.form.hidden = !state;
    this.fields.disabled = false;
    if (!state || performance.now() - this.touched < HANDS_OFF_MS) return;
    if (!this.form.querySelector("tbody output")) this.build(Object.keys(state.strength));
    this.form.querySelector("#switch").hidden = state.motors === null;
    this.form.elements.motors.checked = state.motors;
    this.form.querySelector("#speed").hidden = state.speed === null;
    for (const [name, value] of Object.entries({ ...state.strength, speed: state.speed ?? 0, slope: state.slope })) {
      const slider = this.form.elements[name];
      [slider.min, slider.max] = [Math.min(slider.min, value), Math.max(slider.max, value)];
      slider.value = value;
      this.label(slider);
    }
  }

  build(groups) {
    for (const group of new Set(groups.map((name) => name.slice(0, -2)))) {
      const row = element("tr", this.form.querySelector("tbody"));
      element("th", row, { textContent: words(group), scope: "row" });
      for (const [side, word] of Object.entries(SIDES)) {
        const name = `${group}_${side}`, ariaLabel = `${words(group)}, ${word}`, disabled = !groups.includes(name);
        element("input", element("td", row), { type: "range", min: 0, max: 1, step: 0.01, name, ariaLabel, disabled });
        element("output", element("td", row), { id: `${name}-value` });
      }
    }
  }

  label(input) {
    if (input.type !== "range") return;
    const { unit } = input.dataset;
    document.getElementById(`${input.name}-value`).value = unit ? input.value + unit : `${Math.round(100 * input.value)}%`;
  }
}
