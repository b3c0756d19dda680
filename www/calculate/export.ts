// A result as text that a spreadsheet with the same decimal mark reads back.

import { inTurns, type Job, make } from "../dom.js";
import { type Style, toCell } from "./numbers.js";
import type { Part } from "./result.js";

/** More would outlast the browser's permission to write the clipboard. */
export const MOST_COPIED = 512 ** 2;
const CELLS_AT_ONCE = 4096;

export async function toText({ cols, values, digits }: Part, style: Style, separator: string, job: Job): Promise<Blob> {
  const parts: (Blob | string)[] = [];
  await inTurns(
    Math.ceil(values.length / CELLS_AT_ONCE),
    (part) => {
      const start = part * CELLS_AT_ONCE;
      const cells = Array.from(
        values.subarray(start, start + CELLS_AT_ONCE),
        (value, at) => toCell(value, style, digits) + ((start + at + 1) % cols ? separator : "\n"),
      );
      parts.push(cells.join(""));
      // Encoding all of it at the end would hold the page up.
      if (part % 32 === 31) parts.push(new Blob(parts.splice(-32)));
    },
    job,
  );
  return new Blob(parts, { type: separator === "\t" ? "text/tab-separated-values" : "text/csv" });
}

/** Gives the file's name. */
export async function download(part: Part, style: Style, separator: string, job: Job): Promise<string> {
  const [href, name] = [
    URL.createObjectURL(await toText(part, style, separator, job)),
    separator === "\t" ? "result.tsv" : "result.csv",
  ];
  Object.assign(make("a", ""), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return name;
}
