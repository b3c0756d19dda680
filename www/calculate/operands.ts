// The two text boxes, and the choice of how their numbers are written.

import { byId, messageOf, tell } from "../dom.js";
import { textBox } from "../text-box.js";
import { hasDecimalComma, STYLES, type Style } from "./numbers.js";
import { MAX_MEGABYTES, type Matrix, type Reading } from "./parse.js";
import { Question, Readings } from "./readings.js";
import { InputError } from "./table.js";

export class Operands {
  readonly #boxes;
  readonly #select = byId<HTMLSelectElement>("style");
  /** This keeps the readings of the two texts that are in the boxes. */
  #known = new Map<string, Readings>();
  /** This is the style that the visitor has chosen since the last edit. */
  #choice: Style | undefined;
  #separators: Reading["separator"][] = [];

  constructor(onChange: () => void) {
    const onEdit = () => {
      this.#choice = undefined;
      onChange();
    };
    this.#boxes = ["a", "b"].map((name) =>
      textBox(name, { megabytes: MAX_MEGABYTES, remedy: "Save it as CSV.", onChange: onEdit }),
    );
    this.#select.onchange = () => {
      this.#choice = this.style;
      for (const readings of this.#readings()) readings.choice = this.style;
      onChange();
    };
  }

  /** Results are written in it too. */
  get style(): Style {
    return STYLES.find((style) => style === this.#select.value) ?? STYLES[0];
  }

  /** A spreadsheet reads back the separator that it wrote, whatever its language. */
  get separator(): string {
    const given = this.#separators.find((mark) => mark === ";" || mark === "\t");
    return given ?? (hasDecimalComma(this.style) ? ";" : ",");
  }

  #readings(): Readings[] {
    const texts = this.#boxes.map(({ box }) => box.value);
    this.#known = new Map(texts.map((text) => [text, this.#known.get(text) ?? new Readings(text)]));
    return texts.map((text) => this.#known.get(text) as Readings);
  }

  /** Gives the first `count` matrices. It also says under each box what was read, or what is wrong. */
  read(count: number): Matrix[] {
    const readings = this.#readings();
    let [preset, asks] = [STYLES[0] as Style, false];
    const matrices = this.#boxes.map(({ box, note }, index) => {
      try {
        const [matrix, style] = (readings[index] as Readings).settle(readings[1 - index]?.evidence);
        if (STYLES.indexOf(style) > STYLES.indexOf(preset)) preset = style;
        box.ariaInvalid = "false";
        tell(note, [`${matrix.rows} × ${matrix.cols}`, ...matrix.remarks].join(", "));
        return matrix;
      } catch (error) {
        asks ||= index < count && error instanceof Question;
        box.ariaInvalid = "true";
        return void tell(note, messageOf(error), true);
      }
    });
    this.#select.value = asks ? "" : (this.#choice ?? preset);
    this.#select.ariaInvalid = String(asks);
    const used = matrices.slice(0, count);
    this.#separators = used.map((matrix) => matrix?.separator);
    if (used.every((matrix) => matrix !== undefined)) return used;
    throw new InputError(
      asks ? "Choose how the numbers are written." : `Matrix ${used[0] ? "B" : "A"} needs mending first.`,
    );
  }
}
