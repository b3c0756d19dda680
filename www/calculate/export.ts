// A result as text that a spreadsheet with the same decimal mark reads back.

import { inTurns, type Job, make } from "../dom.js";
import type { Reading } from "./parse.js";
import { type Part, toCell } from "./result.js";

/** More would outlast the browser's permission to write the clipboard. */
export const MOST_COPIED = 512 ** 2;
const CELLS_AT_ONCE = 4096;

/** Where the text shows no decimal mark, a spreadsheet that writes semicolons most likely wants a comma. */
export function decimalMarkFor(inputs: Reading[]): string {
  const ofBrowser = (0.5).toLocaleString().includes(",") ? "," : ".";
  const markOf = ({ decimalMark, separator }: Reading) =>
    decimalMark ?? (separator === ";" ? "," : separator === "\t" ? ofBrowser : ".");
  return inputs.map(markOf).includes(",") ? "," : ".";
}

/** A spreadsheet reads back the separator that it wrote, whatever its language. */
export function separatorFor(inputs: Reading[], decimalMark: string): string {
  const given = inputs.find(({ separator }) => separator === ";" || separator === "\t")?.separator;
  return given ?? (decimalMark === "," ? ";" : ",");
}

export async function toText(part: Part, decimalMark: string, separator: string, job: Job): Promise<Blob> {
  const { cols, values, digits, headings } = part;
  const parts: (Blob | string)[] = [];
  await inTurns(
    Math.ceil(values.length / CELLS_AT_ONCE),
    (piece) => {
      const start = piece * CELLS_AT_ONCE;
      const cells = Array.from(
        values.subarray(start, start + CELLS_AT_ONCE),
        (value, at) => toCell(value, decimalMark, digits) + ((start + at + 1) % cols ? separator : "\n"),
      );
      parts.push(cells.join(""));
      // Encoding all of it at the end would hold the page up.
      if (piece % 32 === 31) parts.push(new Blob(parts.splice(-32)));
    },
    job,
  );
  if (headings) parts.unshift(`${headings.join(separator)}\n`);
  return new Blob(parts, { type: separator === "\t" ? "text/tab-separated-values" : "text/csv" });
}

/** Gives the file's name. */
export async function download(part: Part, decimalMark: string, separator: string, job: Job): Promise<string> {
  const [href, name] = [
    URL.createObjectURL(await toText(part, decimalMark, separator, job)),
    separator === "\t" ? "result.tsv" : "result.csv",
  ];
  Object.assign(make("a", ""), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return name;
}
