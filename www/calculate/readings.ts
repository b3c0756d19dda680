// Tries each style of numbers on a text. Where they disagree, the visitor's choice decides.

import { hasDecimalComma, STYLES, type Style } from "./numbers.js";
import { parseMatrix, type Reading } from "./parse.js";
import { InputError } from "./table.js";

const areEqual = (one: Reading, other: Reading) =>
  one.rows === other.rows && one.cols === other.cols && one.values.every((value, at) => value === other.values[at]);

export class Readings {
  readonly #byStyle = new Map<Style, Reading>();
  #failure: InputError | undefined;
  /** This is the visitor's answer for this text. It says nothing of the next. */
  choice: Style | undefined;

  constructor(text: string) {
    // With no comma, and no point before exactly three digits, the other styles have nothing to add.
    for (const style of /,|[1-9]\d{0,2}\.\d{3}(?!\d)/.test(text) ? STYLES : [STYLES[0]]) {
      try {
        this.#byStyle.set(style, parseMatrix(text, style));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        if (error.progress > (this.#failure?.progress ?? -1)) this.#failure = error;
      }
    }
  }

  /** The style that the text must be in, if that is not the plain one. */
  get evidence(): Style | undefined {
    return this.#byStyle.size === 1 ? [...this.#byStyle.keys()].find((style) => style !== "1234.5") : undefined;
  }

  /** `neighbour` is the other matrix's evidence. Gives the style too, or throws the fault or the question. */
  settle(neighbour?: Style): [Reading, Style] {
    const { choice } = this;
    const [first, ...others] = this.#byStyle;
    if (!first) throw this.#failure;
    const take = (style: Style, remark?: string): [Reading, Style] => {
      const reading = this.#byStyle.get(style) as Reading;
      return [{ ...reading, remarks: remark ? [...reading.remarks, remark] : reading.remarks }, style];
    };
    const named = (style: Style) => take(style, hasDecimalComma(style) ? "decimal commas" : `numbers like ${style}`);
    if (others.every(([, reading]) => areEqual(reading, first[1])))
      return first[0] === "1234.5" ? take(first[0]) : named(first[0]);
    if (choice && this.#byStyle.has(choice)) return named(choice);
    // Two columns of whole numbers always look like one of decimals, and are far more common.
    if (
      first[0] === "1234.5" &&
      first[1].cols === 2 &&
      !this.#byStyle.has("1,234.5") &&
      first[1].values.every(Number.isInteger) &&
      others[0]?.[1].cols === 1
    ) {
      return neighbour === "1.234,5"
        ? named(neighbour)
        : take(first[0], "with commas between cells. If they are decimal marks, choose 1.234,5 below");
    }
    const at = Math.max(
      0,
      first[1].values.findIndex((value, at) => others.some(([, { values }]) => values[at] !== value)),
    );
    const meanings = new Set(
      [...this.#byStyle.values()].map(
        ({ values, cols }) => `${values[at]}${cols > (others.at(-1)?.[1].cols ?? 0) ? " in a cell of its own" : ""}`,
      ),
    );
    throw new Question(`Does this have ${[...meanings].join(", or ")}? Choose below how its numbers are written.`);
  }
}

export class Question extends InputError {}
