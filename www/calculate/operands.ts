// The two text boxes, and the choice of how their numbers are written.

import { byId, messageOf, tell } from "../dom.js";
import { textBox } from "../text-box.js";
import { STYLES, type Style } from "./numbers.js";
import { MAX_MEGABYTES, type Matrix } from "./parse.js";
import { Question, Readings } from "./readings.js";
import { InputError } from "./table.js";

export class Operands {
  readonly #boxes;
  readonly #select = byId<HTMLSelectElement>("style");
  /** By text, for the two that are in the boxes. */
  #known = new Map<string, Readings>();
  #choice: Style | undefined;

  constructor(onChange: () => void) {
    this.#boxes = ["a", "b"].map((name) =>
      textBox(name, { megabytes: MAX_MEGABYTES, remedy: "Save it as CSV.", onChange }),
    );
    this.#select.onchange = () => {
      this.#choice = this.style;
      onChange();
    };
  }

  /** Results are written in it too. */
  get style(): Style {
    return STYLES.find((style) => style === this.#select.value) ?? STYLES[0];
  }

  /** Also says under each box what was read, or what is wrong. */
  read(): [Matrix, Matrix] {
    const texts = this.#boxes.map(({ box }) => box.value);
    this.#known = new Map(texts.map((text) => [text, this.#known.get(text) ?? new Readings(text)]));
    const readings = texts.map((text) => this.#known.get(text) as Readings);
    let [preset, asks] = [STYLES[0] as Style, false];
    const [a, b] = this.#boxes.map(({ box, note }, index) => {
      try {
        const [matrix, style] = (readings[index] as Readings).settle(this.#choice, readings[1 - index]?.evidence);
        if (STYLES.indexOf(style) > STYLES.indexOf(preset)) preset = style;
        box.ariaInvalid = "false";
        tell(note, [`${matrix.rows} × ${matrix.cols}`, ...matrix.remarks].join(", "));
        return matrix;
      } catch (error) {
        asks ||= error instanceof Question;
        box.ariaInvalid = "true";
        return void tell(note, messageOf(error), true);
      }
    });
    this.#select.value = asks ? "" : (this.#choice ?? preset);
    this.#select.ariaInvalid = String(asks);
    if (a && b) return [a, b];
    throw new InputError(asks ? "Choose how the numbers are written." : `Matrix ${a ? "B" : "A"} needs mending first.`);
  }
}
