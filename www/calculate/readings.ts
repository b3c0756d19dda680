// Tries each style of numbers on a text. Where they disagree, the visitor chooses.

import { STYLES } from "./numbers.js";
import { parseMatrix, type Reading } from "./parse.js";
import { InputError } from "./table.js";

export interface Readings {
  /** No two of these are the same matrix. */
  all: Reading[];
  /** There is none if the visitor must choose. */
  usual: Reading | undefined;
}

const areEqual = (one: Reading, other: Reading) =>
  one.rows === other.rows && one.cols === other.cols && one.values.every((value, at) => value === other.values[at]);

/** A lone number such as 3.015 was typed with a decimal point, unless a spreadsheet wrote the cells around it. */
const mayBeGrouped = (text: string) => /[\t;]|\d,\d/.test(text) || text.split(/[1-9]\d{0,2}\.\d{3}(?!\d)/).length > 2;

/** It throws the fault of the style that read furthest, if none reads the whole text. */
export function readingsOf(text: string): Readings {
  const all: Reading[] = [];
  let failure: InputError | undefined;
  for (const style of STYLES) {
    if (all.length > 0 && !mayBeGrouped(text)) break;
    try {
      const reading = parseMatrix(text, style);
      if (!all.some((other) => areEqual(reading, other))) all.push(reading);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (error.progress > (failure?.progress ?? -1)) failure = error;
    }
  }
  const [first] = all;
  if (!first) throw failure;
  // Two columns of whole numbers always look like one of decimals, and are far more common.
  const arePairs =
    all.length === 2 && first.cols === 2 && first.separator === "," && first.values.every(Number.isInteger);
  return { all, usual: all.length === 1 || arePairs ? first : undefined };
}

/** Names a reading by its shape, and by the first value in which any reading differs. */
export function describe({ rows, cols, values }: Reading, all: Reading[]): string {
  const at = values.findIndex((value, at) => all.some((other) => other.values[at] !== value));
  return `${rows} × ${cols} containing ${values[Math.max(at, 0)]}`;
}
