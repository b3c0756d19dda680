// A matrix or vector as the user gave it: its checks, and copies of its blocks.

import { TilemulError } from "../error.js";
import { invalid, kindOf, size } from "../interface/arguments.js";

type List = ArrayLike<number>;

/** With these, the copies that a factorisation makes fit wasm's memory, and a result's rows fit JavaScript's. */
const MAX_VALUES = 2 ** 26;
const MAX_SIDE = 2 ** 24;
const FORMS = "an array of rows, or { data, shape }";

export interface Operand {
  name: string;
  /** A vector is one column. */
  form: "rows" | "dense" | "vector";
  rows: number;
  columns: number;
  /** These are the rows, or else one list of all the values. */
  lists: readonly List[];
  isFlat: boolean;
  /** Another library's view is read through this, since its values are in some other order. */
  readView?: ((row: number, column: number) => unknown) | undefined;
}

/** These are what other libraries' arrays have. numpy-ts keeps its offset to itself. */
interface View {
  data?: unknown;
  shape?: unknown;
  strides?: unknown;
  stride?: unknown;
  offset?: unknown;
  get?: unknown;
}

const isList = (value: unknown): value is ArrayLike<unknown> =>
  typeof value === "object" && value !== null && Number.isInteger((value as List).length);

export function checkSize(name: string, rows: number, columns: number): void {
  if (rows * columns <= MAX_VALUES && rows <= MAX_SIDE && columns <= MAX_SIDE) return;
  const limit = "over the limit of 2^26 values (8192 × 8192), and of 2^24 on a side";
  throw new TilemulError("TOO_LARGE", `${name} is ${rows} × ${columns}, which is ${limit}`);
}

function ofRows(name: string, lists: readonly unknown[]): Operand {
  const columns = isList(lists[0]) ? lists[0].length : 0;
  checkSize(name, lists.length, columns);
  for (let row = 0; row < lists.length; row++) {
    const list = lists[row];
    if (!isList(list)) throw invalid(`${name}[${row}]`, "a row of numbers", list);
    if (list.length === columns) continue;
    const ragged = `${name}[${row}] must have ${columns} values, as the first row does, but has ${list.length}`;
    throw new TilemulError("SHAPE_MISMATCH", ragged);
  }
  return { name, form: "rows", rows: lists.length, columns, lists: lists as List[], isFlat: false };
}

/** Gives nothing if the values are all of `data`, row by row. */
function readerOf(name: string, view: View, data: List, rows: number, columns: number): Operand["readView"] {
  const { offset, get, strides = view.stride ?? [columns, 1] } = view;
  if (!Array.isArray(strides) || strides.length !== 2 || !strides.every(Number.isInteger)) {
    throw invalid(`${name}.strides`, "two integers that count values", strides);
  }
  const [down, across] = strides as [number, number];
  const isRowMajor = (down === columns || rows < 2) && (across === 1 || columns < 2) && !offset;
  if (isRowMajor && (data.length === rows * columns || !(view.strides ?? view.stride))) return undefined;
  if (typeof offset === "number") return (row, column) => data[offset + row * down + column * across];
  if (typeof get === "function") return (row, column) => get.call(view, [row, column]);
  throw invalid(`${name}.offset`, "a number beside strides that are not row-major", offset);
}

function ofDense(name: string, view: View): Operand {
  const { data, shape } = view;
  if (!isList(data)) throw invalid(`${name}.data`, "a Float64Array, a Float32Array or number[]", data);
  if (!Array.isArray(shape) || shape.length !== 2) {
    throw invalid(
      `${name}.shape`,
      "[rows, columns]",
      shape,
      Array.isArray(shape) ? `[${shape.slice(0, 9)}]` : undefined,
    );
  }
  const rows = size(`${name}.shape[0]`, shape[0]);
  const columns = size(`${name}.shape[1]`, shape[1]);
  checkSize(name, rows, columns);
  const readView = readerOf(name, view, data as List, rows, columns);
  if (readView || data.length === rows * columns) {
    return { name, form: "dense", rows, columns, lists: [data as List], isFlat: true, readView };
  }
  const expected = `${rows * columns} values for ${rows} × ${columns}`;
  throw new TilemulError("SHAPE_MISMATCH", `${name}.data must have ${expected}, but has ${data.length}`);
}

export function matrixOf(name: string, value: unknown): Operand {
  if (Array.isArray(value)) return ofRows(name, value);
  if (kindOf(value) === "Object" && "shape" in (value as object)) return ofDense(name, value as object);
  throw invalid(name, FORMS, value);
}

export function matrixOrVectorOf(name: string, value: unknown): Operand {
  if (!isList(value) || isList(value[0])) return matrixOf(name, value);
  checkSize(name, value.length, 1);
  return { name, form: "vector", rows: value.length, columns: 1, lists: [value as List], isFlat: true };
}

export const denseOf = (values: Float64Array, rows: number, columns: number): Operand => ({
  name: "a temporary",
  form: "dense",
  rows,
  columns,
  lists: [values],
  isFlat: true,
});

export function isSinglePrecision({ lists }: Operand): boolean {
  return lists.length > 0 && lists.every((list) => ArrayBuffer.isView(list) && kindOf(list) === "Float32Array");
}

export function pathTo({ name, form, columns, readView }: Operand, row: number, column: number): string {
  if (readView) return `${name} at row ${row}, column ${column}`;
  if (form === "dense") return `${name}.data[${row * columns + column}] (row ${row}, column ${column})`;
  return form === "vector" ? `${name}[${row}]` : `${name}[${row}][${column}]`;
}

export function valueAt({ lists, isFlat, columns, readView }: Operand, row: number, column: number): unknown {
  if (readView) return readView(row, column);
  return isFlat ? lists[0]?.[row * columns + column] : lists[row]?.[column];
}

/** A run goes on into the next rows only in a flat list. */
function copyRun(
  operand: Operand,
  row: number,
  column: number,
  count: number,
  target: Float64Array | Float32Array,
  at: number,
): void {
  const { isFlat, columns, readView } = operand;
  const list = operand.lists[isFlat ? 0 : row] ?? [];
  const start = isFlat ? row * columns + column : column;
  // The last value shows a BigInt array, and one that has been detached since it was checked.
  if (!readView && ArrayBuffer.isView(list) && typeof list[start + count - 1] === "number") {
    target.set(count === list.length ? list : (list as unknown as Float64Array).subarray(start, start + count), at);
    return;
  }
  for (let index = 0; index < count; index++) {
    const value = readView ? readView(row, column + index) : list[start + index];
    if (typeof value !== "number") {
      const place = column + index;
      throw invalid(pathTo(operand, row + Math.floor(place / columns), place % columns), "a number", value);
    }
    target[at + index] = value;
  }
}

/** Writes a dense copy of a block to `target`, from `at` on. */
export function copyBlock(
  operand: Operand,
  top: number,
  rows: number,
  left: number,
  columns: number,
  target: Float64Array | Float32Array,
  at: number,
): void {
  if (operand.isFlat && !operand.readView && columns === operand.columns) {
    copyRun(operand, top, 0, rows * columns, target, at);
    return;
  }
  for (let row = 0; row < rows; row++) copyRun(operand, top + row, left, columns, target, at + row * columns);
}
