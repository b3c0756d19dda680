// Reads a matrix from text, or says where and why it cannot. It never guesses between two readings.

import { InputError, type Row, type Table, toTable } from "./cells.js";

export interface Matrix {
  rows: number;
  cols: number;
  values: Float64Array;
}

export interface Reading extends Matrix {
  /** What was skipped or assumed, to be shown with the shape. */
  remarks: string[];
}

export const MAX_CHARACTERS = 4_000_000;
export const TOO_LONG = "This is over the limit of 4 MB.";

const NUMBER = /^[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?$/i;
/** 1,234 could be a thousand or so, or one and a bit. */
const MAYBE_THOUSANDS = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
const MISSING = /^(?:[+-]?(?:nan|inf|infinity)|null|none|na|n\/a|#.*[!?]|#n\/a|\.\.\.|…|-+)$/i;

const tidy = (cell: string) => cell.replace(/[−–]/g, "-");
const isNumber = (cell: string) => NUMBER.test(tidy(cell));
const isWords = (cell: string) => /^[^\d\s.,+-]/.test(tidy(cell)) && /\p{L}/u.test(cell) && !MISSING.test(cell);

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

function findCell(rows: Row[], test: (cell: string) => boolean): [Row, number] | undefined {
  for (const row of rows) {
    const col = row.cells.findIndex(test);
    if (col >= 0) return [row, col];
  }
  return undefined;
}

/** Returns whether commas are decimal marks. */
function checkDecimalMark({ rows, separator }: Table): boolean {
  const withMark = (mark: string) => (cell: string) => cell.includes(mark) && isNumber(cell);
  const plainly = (mark: string) => findCell(rows, (cell) => withMark(mark)(cell) && !MAYBE_THOUSANDS.test(tidy(cell)));
  const [comma, point] = [findCell(rows, withMark(",")), findCell(rows, withMark("."))];
  const unclear = "this could be a decimal or a thousands separator. Remove thousands separators, or write";
  if (comma && point)
    throw fault(
      ...comma,
      "both commas and points appear in numbers. Use one as the decimal mark, and no thousands separators.",
    );
  if (comma && separator !== ";" && !plainly(",")) throw fault(...comma, `${unclear} decimals with a point.`);
  if (point && separator === ";" && !plainly(".")) throw fault(...point, `${unclear} decimals with a comma.`);
  const zeroLed = separator === "," && findCell(rows, (cell) => /^0\d+(?:\.\d*)?$/.test(cell));
  if (zeroLed)
    throw fault(
      ...zeroLed,
      "a leading zero suggests that the comma before it is part of a number. Divide cells with semicolons.",
    );
  return Boolean(comma);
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

export function parseMatrix(text: string): Reading {
  if (text.length > MAX_CHARACTERS) throw new InputError(TOO_LONG);
  const table = toTable(text);
  const remarks: string[] = [];
  const start =
    table.separator === "[" ? 0 : table.rows.findIndex((row, index) => !isHeading(row, table.rows[index + 1]));
  const rows = start < 0 ? [] : table.rows.slice(start);
  if (!rows.some(({ cells }) => cells.some(Boolean))) throw new InputError("There are no numbers here yet.");
  if (start > 0) remarks.push(`skipped ${start === 1 ? "a line" : `${start} lines`} of heading`);

  // Spreadsheets keep the empty columns around a range.

  const first = rows.reduce((least, { cells }) => Math.min(least, Math.max(0, cells.findIndex(Boolean))), Infinity);
  refuseRowNumbers(rows, table.rows[start - 1], first);
  if (checkDecimalMark({ rows, separator: table.separator })) remarks.push("decimal commas");

  const cols = (rows[0] as Row).cells.findLastIndex(Boolean) + 1 - first;
  const values: number[] = [];
  for (const row of rows) {
    const end = row.cells.findLastIndex(Boolean) + 1;
    for (let col = first; col < Math.max(end, first + cols); col++) {
      const cell = tidy(row.cells[col] ?? "");
      if (col >= end || col >= first + cols)
        throw fault(row, col, `this row has ${end - first} values, but the first has ${cols}.`);
      if (!cell) throw fault(row, col, "this cell is empty.");
      if (cell === "...")
        throw fault(row, col, "NumPy left values out. Print with np.set_printoptions(threshold=sys.maxsize).");
      if (!NUMBER.test(cell)) throw fault(row, col, "this is not a plain number.");
      const value = Number(cell.replace(",", "."));
      if (!Number.isFinite(Math.fround(value))) throw fault(row, col, "this is too large for a 32-bit float.");
      values.push(value);
    }
  }
  return { rows: rows.length, cols, values: Float64Array.from(values), remarks };
}

/** Excel's "Unicode text" is UTF-16, which its byte order mark tells. */
export function decode(bytes: Uint8Array): string {
  const mark = `${bytes[0]} ${bytes[1]}`;
  return new TextDecoder(mark === "255 254" ? "utf-16le" : mark === "254 255" ? "utf-16be" : "utf-8").decode(bytes);
}
