// A matrix's text box, with the choice among the ways to read its text.

import { byId, make, messageOf, tell } from "../dom.js";
import { textBox } from "../text-box.js";
import { MAX_MEGABYTES, type Reading } from "./parse.js";
import { describe, type Readings, readingsOf } from "./readings.js";

export class Operand {
  readonly #field;
  readonly #choice: HTMLSelectElement;
  /** The visitor's choice lasts as long as the text. */
  #known: (Readings & { text: string }) | undefined;

  constructor(name: string, onChange: () => void) {
    this.#field = textBox(name, { megabytes: MAX_MEGABYTES, remedy: "Save it as CSV.", onChange });
    this.#choice = byId(`reading-${name}`);
    this.#choice.onchange = onChange;
  }

  #settle(text: string): Reading {
    if (this.#known?.text !== text) {
      this.#known = undefined;
      this.#choice.hidden = true;
      const { all, usual } = readingsOf(text);
      const options = all.map((reading) => make("option", "", `Read as ${describe(reading, all)}`));
      this.#choice.replaceChildren(Object.assign(make("option", "", "Choose…"), { hidden: true }), ...options);
      this.#choice.selectedIndex = usual ? 1 : 0;
      this.#choice.hidden = all.length < 2;
      this.#known = { text, all, usual };
    }
    const { all } = this.#known;
    const chosen = all[this.#choice.selectedIndex - 1];
    if (!chosen) throw new Error(`Is this ${all.map((it) => describe(it, all)).join(", or ")}? Choose below.`);
    return chosen;
  }

  /** It says under the box what was read, or else what is wrong. */
  read(): Reading | undefined {
    const { box, note } = this.#field;
    try {
      const reading = this.#settle(box.value);
      box.ariaInvalid = "false";
      tell(note, [`${reading.rows} × ${reading.cols}`, ...reading.remarks].join(", "));
      return reading;
    } catch (error) {
      box.ariaInvalid = "true";
      return void tell(note, messageOf(error), true);
    }
  }
}
