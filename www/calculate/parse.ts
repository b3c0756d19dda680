// Reads a matrix from text in one style of numbers, or says where and why it cannot.

import { transpose } from "tilemul/linalg";
import { isNumber, type Style, toNumber } from "./numbers.js";
import { fromBrackets, LEFT_OUT, withoutPrompts } from "./printouts.js";
import { findSeparator, InputError, type Row, type Separator, toRows } from "./table.js";

export interface Matrix {
  rows: number;
  cols: number;
  values: Float64Array | Float32Array;
}

export interface Reading extends Matrix {
  /** What was skipped or assumed, to be shown with the shape. */
  remarks: string[];
  /** There is none for a matrix in brackets. */
  separator?: Separator;
  /** There is none if the text does not show one. */
  decimalMark?: "." | ",";
}

export const MAX_MEGABYTES = 4;
/** These find leading zeros after a separator that may also stand inside a number. */
const LEADING_ZEROS: Partial<Record<Separator, RegExp>> = { ",": /^0\d+(?:\.\d*)?$/, " ": /^0\d\d(?:[.,]\d*)?$/ };
const MISSING = /^(?:[+-]?(?:nan|inf|infinity)|null|none|na|n\/a|#.*[!?]|#n\/a|\.\.\.|…|-+)$/i;

const isWords = (cell: string) => /^[^\d\s.,+−–-]/.test(cell) && /\p{L}/u.test(cell) && !MISSING.test(cell);

function fault(row: Row, col: number, problem: string): InputError {
  const cell = row.cells[col] ?? "";
  return new InputError(`Row ${row.number}, column ${col + 1}${cell ? ` ("${cell.slice(0, 30)}")` : ""}: ${problem}`);
}

/** A title or header starts with words. One that also has numbers in the shape of a row could be data with a slip. */
function isHeading({ cells }: Row, below: Row | undefined): boolean {
  const filled = cells.filter(Boolean);
  if (!filled.some(isNumber)) return filled.some(isWords);
  const first = filled[0] as string;
  return first.startsWith("#")
    ? !MISSING.test(first)
    : isWords(first) && filled.length !== below?.cells.length && !filled.slice(1).every(isNumber);
}

/** pandas and R print a column of row numbers that has no heading. */
function refuseRowNumbers(rows: Row[], header: Row | undefined, first: number): void {
  const top = rows[0] as Row;
  const from = Number(top.cells[first]);
  const countsUp =
    (from === 0 || from === 1) && rows.every(({ cells }, index) => cells[first] === String(from + index));
  if (countsUp && rows.length > 1 && header?.cells.filter(Boolean).length === top.cells.filter(Boolean).length - 1) {
    const isTitle = header.cells.length === top.cells.length ? header.cells[first] : header.cells.length === 1;
    if (!isTitle)
      throw fault(
        top,
        first,
        "this column counts up and has no heading, so it may be row numbers. Remove it, or the line above.",
      );
  }
}

/** Without a separator, the rows came in brackets. */
function toMatrix(all: Row[], style: Style, separator?: Separator): Reading {
  const start = separator ? all.findIndex((row, index) => !isHeading(row, all[index + 1])) : 0;
  const rows = start < 0 ? [] : all.slice(start);
  if (!rows.some(({ cells }) => cells.some(Boolean))) throw new InputError("There are no numbers here yet.");

  // Spreadsheets keep the empty columns around a range.
  const first = rows.reduce((least, { cells }) => Math.min(least, Math.max(0, cells.findIndex(Boolean))), Infinity);
  refuseRowNumbers(rows, all[start - 1], first);

  const cols = (rows[0] as Row).cells.findLastIndex(Boolean) + 1 - first;
  const [values, leadingZero] = [[] as number[], separator && LEADING_ZEROS[separator]];
  for (const row of rows) {
    const end = row.cells.findLastIndex(Boolean) + 1;
    for (let col = first; col < Math.max(end, first + cols); col++) {
      const cell = row.cells[col] ?? "";
      const refuse = (problem: string) => Object.assign(fault(row, col, problem), { progress: values.length });
      if (/^(\.\.\.?|…)$/.test(cell)) throw refuse(`some ${LEFT_OUT}`);
      if (col >= end || col >= first + cols)
        throw refuse(`this row has ${end - first} values, but the first has ${cols}.`);
      if (!cell) throw refuse("this cell is empty.");
      const value = toNumber(cell, style);
      if (Number.isNaN(value))
        throw refuse(
          isNumber(cell)
            ? "the numbers before this one are written another way. Use one decimal mark."
            : "this is not a plain number.",
        );
      if (col > first && leadingZero?.test(cell))
        throw refuse(
          "a leading zero suggests that this is part of the number before it. Divide cells with semicolons.",
        );
      if (!Number.isFinite(value)) throw refuse("this is too large. The limit is 1.8e308.");
      values.push(value);
    }
  }
  const remarks = start > 0 ? [`skipped ${start === 1 ? "a line" : `${start} lines`} of heading`] : [];
  // An empty row may be a missing value, or the gap between two tables.
  const beforeGap = rows.find(({ number }, index) => Number(rows[index + 1]?.number) > number + 1);
  if (beforeGap) remarks.push(`skipped empty rows, from row ${beforeGap.number + 1}`);
  const hasPoint = rows.some(({ cells }) => cells.some((cell) => cell.includes(".")));
  const decimalMark = style === "1.234,5" ? "," : hasPoint || style === "1,234.5" ? "." : undefined;
  if (style !== "1234.5") remarks.push(`numbers like ${style}`);
  return { rows: rows.length, cols, values: Float64Array.from(values), remarks, separator, decimalMark };
}

export function parseMatrix(given: string, style: Style): Reading {
  if (given.length > MAX_MEGABYTES * 1e6) throw new InputError(`This is over the limit of ${MAX_MEGABYTES} MB.`);
  // A fixed space is a plain one, unless it divides thousands.
  const text = withoutPrompts(
    given
      .replace(/^\uFEFF|^```.*$/gm, "")
      .replace(/\r\n?/g, "\n")
      .replace(/(?<!\d)\u00a0|\u00a0(?!\d{3}(?!\d))/g, " "),
  );
  const bracketed = fromBrackets(text);
  if (bracketed) {
    // Code has only one way to write a number.
    const matrix = toMatrix(bracketed.rows, "1234.5");
    if (!bracketed.isTransposed) return matrix;
    const { rows, cols, values } = matrix;
    const { data } = transpose({ data: values, shape: [rows, cols] });
    return { ...matrix, rows: cols, cols: rows, values: data, remarks: ["transposed"] };
  }
  const separator = findSeparator(text, style !== "1234.5");
  const rows = toRows(text, separator);
  // As in MATLAB, semicolons end rows if there are several numbers between them.
  const hasSeveral = ({ cells }: Row) => cells.some((cell) => /^[-+.\de]+,? +[-+.\d]/.test(cell));
  if (separator === ";" && style === "1234.5" && rows.some(hasSeveral))
    return parseMatrix(text.replace(/; *\n?/g, "\n"), style);
  // In a column, "3 000" is one number.
  const isColumn =
    separator === " " &&
    rows.some(({ cells }) => LEADING_ZEROS[" "]?.test(cells[1] ?? "")) &&
    rows.every(({ cells }) => isNumber(cells.join(" ")));
  return isColumn ? toMatrix(toRows(text, "\n"), style, "\n") : toMatrix(rows, style, separator);
}
