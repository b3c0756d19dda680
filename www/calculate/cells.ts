// Cuts text into rows of cells, whichever way it was written.

import Papa from "papaparse";

export interface Row {
  /** Counted from 1, as an editor or a spreadsheet shows it. */
  number: number;
  cells: string[];
}

export interface Table {
  rows: Row[];
  /** What divides the cells. "[" is brackets, as in JSON and NumPy. */
  separator: "[" | "\t" | ";" | "," | "|" | " ";
}

export class InputError extends Error {}

const NUMPY_WRAPPER = /^(?:[\w.]*(?:array|tensor|matrix)\()?\s*(\[.*\])(?:,\s*\w+=[^[\]]*)?\)?;?$/s;

/** Lines of words may stand above the brackets, and a name before them. */
function findBrackets(text: string): string | undefined {
  const opening = text.indexOf("[");
  const lineStart = text.lastIndexOf("\n", opening) + 1;
  if (opening < 0 || /^[ \t]*[\d.+-]/m.test(text.slice(0, lineStart))) return undefined;
  return NUMPY_WRAPPER.exec(
    text
      .slice(lineStart)
      .replace(/^\w+ *=/, "")
      .trim(),
  )?.[1];
}

function fromBrackets(text: string): Row[] {
  const [flat, nested] = [/^\[([^[\]]*)\]$/.exec(text), /^\[\s*(\[.*\])[\s,]*\]$/s.exec(text)];
  const bodies = flat ? (flat[1] as string).split(";") : (nested?.[1] ?? text).slice(1, -1).split(/\][\s,]*\[/);
  return bodies.map((body, index) => {
    if (/[[\]]/.test(body))
      throw new InputError(`Row ${index + 1}: the brackets do not match, or there are more than two dimensions.`);
    const cells = body
      .trim()
      .replace(/,$/, "")
      .split(body.includes(",") ? "," : /\s+/);
    return { number: index + 1, cells: cells.map((cell) => cell.trim().replace(/^"(.*)"$/, "$1")) };
  });
}

/** Judged by the lines that hold numbers only, so that a title's punctuation has no say. */
function findSeparator(text: string): Exclude<Table["separator"], "["> {
  const lines = text.split("\n").filter((line) => /\d/.test(line));
  const numeric = lines.filter((line) => !/[a-df-z]/i.test(line));
  const sample = (numeric.length > 0 ? numeric : lines)
    .slice(0, 200)
    .map((line) => line.replace(/"[^"]*"/g, "0").trim());
  const found = (["\t", ";", "|"] as const).find((mark) => sample.some((line) => line.includes(mark)));
  if (found) return found;
  const spacedOut = sample.some((line) => /[^\s,] +[^\s,]/.test(line));
  return !spacedOut && sample.some((line) => line.includes(",")) ? "," : " ";
}

export function toTable(given: string): Table {
  const text = given
    .replace(/^\uFEFF/, "")
    .replace(/\r\n?/g, "\n")
    .replace(/^```.*$/gm, "");
  const bracketed = findBrackets(text);
  if (bracketed) return { rows: fromBrackets(bracketed), separator: "[" };

  const separator = findSeparator(text);
  const lines =
    separator === " "
      ? text.split("\n").map((line) =>
          line
            .trim()
            .split(/ +/)
            .map((cell) => cell.replace(/^"(.*)"$/, "$1")),
        )
      : Papa.parse<string[]>(text, { delimiter: separator, newline: "\n" }).data;
  const rows = lines.map((cells, index) => ({ number: index + 1, cells: cells.map((cell) => cell.trim()) }));
  return { rows: rows.filter(({ cells }) => cells.some(Boolean)), separator };
}
