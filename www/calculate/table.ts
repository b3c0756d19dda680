// Cuts delimited text into rows of cells.

import Papa from "papaparse";

export interface Row {
  /** Counted from 1, as an editor or a spreadsheet shows it. */
  number: number;
  cells: string[];
}

/** A space stands for any run of them, and a new line for a single column. */
export type Separator = "\t" | ";" | "|" | "," | " " | "\n";

export class InputError extends Error {
  /** The values that were read before it. */
  progress = 0;
}

/** Judged by the lines that hold numbers only, so that a title's punctuation has no say. */
export function findSeparator(text: string, numbersHaveCommas: boolean): Separator {
  const lines = text.split("\n").filter((line) => /\d/.test(line));
  const numeric = lines.filter((line) => !/[a-df-z]/i.test(line));
  const quoted = (numeric.length > 0 ? numeric : lines).slice(0, 200);
  const sample = quoted.map((line) => line.replace(/"[^"]*"/g, "0").trim());
  const found = (["\t", ";", "|"] as const).find((mark) => sample.some((line) => line.includes(mark)));
  if (found) return found;
  if (numbersHaveCommas && !quoted.some((line) => line.includes('"'))) return " ";
  const spacedOut = sample.some((line) => /[^\s,] +[^\s,]/.test(line));
  return !spacedOut && sample.some((line) => line.includes(",")) ? "," : " ";
}

export function toRows(text: string, separator: Separator): Row[] {
  const split = (line: string) =>
    (separator === " " ? line.trim().split(/ +/) : [line]).map((cell) => cell.replace(/^"(.*)"$/, "$1"));
  const lines =
    separator === " " || separator === "\n"
      ? text.split("\n").map(split)
      : Papa.parse<string[]>(text, { delimiter: separator, newline: "\n" }).data;
  const rows = lines.map((cells, index) => ({ number: index + 1, cells: cells.map((cell) => cell.trim()) }));
  return rows.filter(({ cells }) => cells.some(Boolean));
}
