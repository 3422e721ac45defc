// The form with which the user changes a walker that is being played: its muscles' strength, its speed, the slope, a
// push, and whether the motors are on.
//
// The server holds the true values, which another tab may change too. The form sends each change that the user makes,
// and otherwise shows what the server reports.

import { SIDES, addElement, inWords } from "./elements.js";

/** For this long after the user's last input, the server's values are not shown, so that no slider jumps back. */
const HANDS_OFF_MS = 1000;

/** The form of controls, which acts on one condition at a time. */
export class Controls {
  /**
   * Start listening to the form.
   *
   * @param form The form of page.html.
   * @param send An async function that sends a change to the server. It takes a condition, a name and a value.
   */
  constructor(form, send) {
    this.form = form;
    this.fieldset = form.querySelector("fieldset");
    this.send = send;
    this.condition = null;
    this.lastInputAt = -Infinity;
    // The latest value that waits to be sent for each condition and control.
    this.unsent = new Map();
    // The promise that settles when every queued change has been sent.
    this.sending = Promise.resolve();

    form.oninput = (event) => this.handleInput(event.target);
    form.elements.push.onclick = () => this.queueChange("push", form.elements.force.valueAsNumber);
    form.elements.restore.onclick = () => {
      this.lastInputAt = -Infinity;
      this.queueChange("reset", true);
    };
    this.showValue(form.elements.force);
  }

  /** Make the form act on another condition. It is disabled until `show` is given that condition's values. */
  switchTo(condition) {
    this.condition = condition;
    this.lastInputAt = -Infinity;
    this.disable();
  }

  /** Grey the form out until the next call of `show`. */
  disable() {
    this.fieldset.disabled = true;
  }

  /**
   * Show the server's values in the form.
   *
   * @param state {strength, motors, speed, slope}, or null to hide the form. `strength` has each muscle group's share
   *   of its healthy force. `motors`, `speed` or `slope` is null if this walker has no such control.
   */
  show(state) {
    const { form } = this;
    form.hidden = !state;
    this.fieldset.disabled = false;
    if (!state || performance.now() - this.lastInputAt < HANDS_OFF_MS) return;
    if (!form.querySelector("tbody output")) this.addStrengthSliders(Object.keys(state.strength));
    form.querySelector("#switch").hidden = state.motors === null;
    form.elements.motors.checked = state.motors;
    form.querySelector("#speed").hidden = state.speed === null;
    form.querySelector("#slope").hidden = state.slope === null;
    const values = { ...state.strength, speed: state.speed ?? 0, slope: state.slope ?? 0 };
    for (const [name, value] of Object.entries(values)) {
      const slider = form.elements[name];
      // A run may start with a value that is outside the slider's usual range.
      slider.min = Math.min(slider.min, value);
      slider.max = Math.max(slider.max, value);
      slider.value = value;
      this.showValue(slider);
    }
  }

  /** Respond to the user's change of one input. One that is marked `data-local` is not sent to the server. */
  handleInput(input) {
    this.lastInputAt = performance.now();
    this.showValue(input);
    if ("local" in input.dataset) return;
    this.queueChange(input.name, input.type === "checkbox" ? input.checked : input.valueAsNumber);
  }

  /**
   * Send a change once the earlier ones have been answered, so that the last position of a drag is the one that stays.
   * If the control changes again while it waits, only its latest value is sent.
   */
  queueChange(name, value) {
    const { condition } = this;
    const key = `${condition} ${name}`;
    this.unsent.set(key, value);
    this.sending = this.sending.then(async () => {
      if (!this.unsent.has(key)) return;
      const latest = this.unsent.get(key);
      this.unsent.delete(key);
      try {
        await this.send(condition, name, latest);
      } catch {
        // The form goes back to the server's value, and the page's banner tells of a server that does not answer.
      }
    });
  }

  /** Add a row with a left and a right slider for each muscle group, given names such as "hip_flexors_l". */
  addStrengthSliders(groupNames) {
    const sidelessGroups = new Set(groupNames.map((name) => name.slice(0, -2)));
    for (const group of sidelessGroups) {
      const row = addElement("tr", this.form.querySelector("tbody"));
      addElement("th", row, { textContent: inWords(group), scope: "row" });
      for (const [side, sideWord] of Object.entries(SIDES)) {
        const name = `${group}_${side}`;
        addElement("input", addElement("td", row), {
          type: "range",
          min: 0,
          max: 1,
          step: 0.01,
          name,
          ariaLabel: `${inWords(group)}, ${sideWord}`,
          disabled: !groupNames.includes(name),
        });
        addElement("output", addElement("td", row), { id: `${name}-value` });
      }
    }
  }

  /** Write a slider's value beside it, in its `data-unit`, or in per cent if it has none. */
  showValue(input) {
    if (input.type !== "range") return;
    const { unit } = input.dataset;
    const output = document.getElementById(`${input.name}-value`);
    output.value = unit ? input.value + unit : `${Math.round(100 * input.value)}%`;
  }
}
