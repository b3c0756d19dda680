// A vector, a matrix or a batch as the user gave it: its checks, and copies of its blocks.

import { TilemulError } from "../error.js";
import { invalid, invalidNumber } from "../interface/arguments.js";
import { kindOf } from "../interface/describe.js";
import { isList, type List, shapedOf, unwrapped } from "../interface/shaped.js";
import type { Tensor } from "../types.js";

/** With these, the copies that a factorisation makes fit wasm's memory, and a result's rows fit JavaScript's. */
export const MAX_VALUES = 2 ** 26;
const MAX_SIDE = 2 ** 24;
/** A batch, or data that is taken a block at a time, is never in wasm's memory all at once. */
const MAX_BATCH_VALUES = 2 ** 28;
const MAX_STREAMED_VALUES = 2 ** 29;
const SHAPES = ["", "[length]", "[rows, columns]", "[count, rows, columns]"];
const FORMS = ["", "a vector", "a matrix (an array of rows, or { data, shape })", "a batch of matrices"];

export interface Operand {
  name: string;
  /** A `"list"` is a vector in a plain or a typed array. */
  form: "rows" | "dense" | "list";
  /** A vector has one, and is one column. A batch has three, and its matrices lie one below another. */
  axes: number;
  count: number;
  rows: number;
  columns: number;
  /** These are the rows, or else one list of all the values. */
  lists: readonly List[];
  isFlat: boolean;
  /** Another library's view is read through this, by row-major index. */
  readView?: ((index: number) => unknown) | undefined;
  /** Its values have yet to be read. */
  tensor?: Tensor | undefined;
}

/** An argument may have these numbers of axes. One that `isStreamed` may be larger if it is f32. */
export interface Allowed {
  axes: number[];
  isStreamed?: boolean;
}

export const MATRIX: Allowed = { axes: [2] };
export const MATRIX_OR_VECTOR: Allowed = { axes: [2, 1] };

export const shapeOf = ({ axes, count, rows, columns }: Operand): number[] =>
  axes === 1 ? [rows] : axes === 2 ? [rows, columns] : [count, rows, columns];

export const sizeOf = (operand: Operand): string =>
  operand.axes === 1 ? `a vector of ${operand.rows}` : shapeOf(operand).join(" × ");

const tooLarge = (name: string, shape: number[], limit: string) =>
  new TilemulError("TOO_LARGE", `${name} is ${shape.join(" × ")}, which is over the limit of ${limit}`);

export function checkSize(name: string, rows: number, columns: number): void {
  if (rows * columns <= MAX_VALUES && rows <= MAX_SIDE && columns <= MAX_SIDE) return;
  throw tooLarge(name, [rows, columns], "2^26 values (8192 × 8192), and of 2^24 on a side");
}

/** Nested arrays take several times the memory of their values, and a page that runs out of that ends. */
export function checkBatchSize(name: string, count: number, rows: number, columns: number, isNested: boolean): void {
  const values = count * Math.max(rows, 1) * Math.max(columns, 1);
  if (isNested ? values <= MAX_VALUES && count * rows <= MAX_SIDE : values <= MAX_BATCH_VALUES) return;
  const limit = isNested
    ? "2^26 values and 2^24 rows for nested arrays. Use { data, shape }"
    : "2^28 values for a batch";
  throw tooLarge(name, [count, rows, columns], limit);
}

function described(
  name: string,
  form: Operand["form"],
  shape: readonly number[],
  lists: readonly List[],
  isFlat: boolean,
): Operand {
  const axes = shape.length;
  const count = axes === 3 ? (shape[0] as number) : 1;
  const rows = shape[axes === 3 ? 1 : 0] as number;
  const columns = axes === 1 ? 1 : (shape[axes - 1] as number);
  return { name, form, axes, count, rows, columns, lists, isFlat, readView: undefined, tensor: undefined };
}

function checkLimits(operand: Operand, { isStreamed }: Allowed): Operand {
  const { name, form, axes, count, rows, columns } = operand;
  if (!isStreamed || !isSinglePrecision(operand)) checkSize(name, rows, columns);
  else if (rows * columns > MAX_STREAMED_VALUES) throw tooLarge(name, [rows, columns], "2^29 values");
  if (axes === 3) checkBatchSize(name, count, rows, columns, form === "rows");
  return operand;
}

function checkItems(lists: ArrayLike<unknown>, length: number, items: string, path: (at: number) => string): void {
  for (let at = 0; at < lists.length; at++) {
    const list = lists[at];
    if (!isList(list)) throw invalid(path(at), items === "rows" ? "an array of rows" : "an array of numbers", list);
    if (list.length === length) continue;
    const first = `as the first ${items === "rows" ? "matrix" : "row"} does`;
    throw new TilemulError(
      "SHAPE_MISMATCH",
      `${path(at)} must have ${length} ${items}, ${first}, but has ${list.length}`,
    );
  }
}

function ofRows(name: string, lists: readonly List[], allowed: Allowed): Operand {
  const columns = isList(lists[0]) ? lists[0].length : 0;
  const operand = checkLimits(described(name, "rows", [lists.length, columns], lists, false), allowed);
  checkItems(lists, columns, "values", (row) => `${name}[${row}]`);
  return operand;
}

function ofNestedBatch(name: string, matrices: readonly (readonly List[])[], allowed: Allowed): Operand {
  const rows = matrices[0]?.length as number;
  const columns = matrices[0]?.[0]?.length as number;
  const lists: List[] = [];
  const operand = checkLimits(described(name, "rows", [matrices.length, rows, columns], lists, false), allowed);
  checkItems(matrices, rows, "rows", (index) => `${name}[${index}]`);
  for (const matrix of matrices) for (let row = 0; row < rows; row++) lists.push(matrix[row] as List);
  checkItems(lists, columns, "values", (row) => `${name}[${Math.floor(row / rows)}][${row % rows}]`);
  return operand;
}

export function operandOf(name: string, given: unknown, allowed: Allowed): Operand {
  const value = unwrapped(given);
  const { axes } = allowed;
  if (isList(value) && !("shape" in value)) {
    const first = value[0];
    if (axes.includes(1) && !isList(first))
      return checkLimits(described(name, "list", [value.length], [value as List], true), allowed);
    if (typeof first === "number") {
      const came = `a flat array. Pass { data: ${name}, shape: [rows, columns] }`;
      throw invalid(name, "a matrix", value, came);
    }
    if (Array.isArray(value)) {
      if (!isList(first) || !isList(first[0])) return ofRows(name, value, allowed);
      if (axes.includes(3)) return ofNestedBatch(name, value, allowed);
      throw invalid(name, "one matrix", value, "nested three deep. This function takes no batch");
    }
  }
  const checkShape = (shape: readonly number[], key: string) => {
    if (!axes.includes(shape.length))
      throw invalid(name + key, axes.map((count) => SHAPES[count]).join(" or "), shape, `[${shape}]`);
  };
  if ((value as Tensor | undefined)?.read && kindOf(value) === "Tensor") {
    const tensor = value as Tensor;
    checkShape(tensor.shape, ".shape");
    return checkLimits({ ...described(name, "dense", tensor.shape, [], true), tensor }, allowed);
  }
  const shaped = shapedOf(name, value, checkShape);
  if (!shaped) throw invalid(name, axes.map((count) => FORMS[count]).join(" or "), value);
  const { shape, data, read } = shaped;
  const operand = described(name, data ? "dense" : "rows", shape, data ? [data] : [], true);
  operand.readView = read;
  return checkLimits(operand, allowed);
}

export const denseOf = (values: Float64Array, rows: number, columns: number): Operand =>
  described("a temporary", "dense", [rows, columns], [values], true);

/** Whether results take the form `{ data, shape }`, and vectors that of a `Float64Array`. */
export const isDense = ({ form, lists }: Operand): boolean =>
  form === "dense" || (form === "list" && ArrayBuffer.isView(lists[0]));

export function isSinglePrecision({ lists, tensor }: Operand): boolean {
  if (tensor) return true;
  return lists.length > 0 && lists.every((list) => ArrayBuffer.isView(list) && kindOf(list) === "Float32Array");
}

/** In a batch, `row` counts on through the matrices. */
export function pathTo(
  { name, form, axes, rows, columns, readView, tensor }: Operand,
  row: number,
  column: number,
): string {
  const matrix = Math.floor(row / rows);
  const place =
    axes === 1 ? `index ${row}` : `${axes === 3 ? `matrix ${matrix}, ` : ""}row ${row % rows}, column ${column}`;
  if (readView || tensor) return `${name} at ${place}`;
  if (form === "dense") return `${name}.data[${row * columns + column}]${axes === 1 ? "" : ` (${place})`}`;
  return axes === 1 ? `${name}[${row}]` : `${name}${axes === 3 ? `[${matrix}]` : ""}[${row % rows}][${column}]`;
}

export function valueAt({ lists, isFlat, columns, readView }: Operand, row: number, column: number): unknown {
  if (readView) return readView(row * columns + column);
  return isFlat ? lists[0]?.[row * columns + column] : lists[row]?.[column];
}

/** A function that returns at once cannot wait for a tensor's values. */
export function checkRead({ name, tensor }: Operand): void {
  if (tensor)
    throw invalid(name, "in memory", tensor, "a tensor. Pass { data: await tensor.read(), shape: tensor.shape }");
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
    const value = readView ? readView(start + index) : list[start + index];
    if (typeof value !== "number") {
      const place = column + index;
      throw invalidNumber(pathTo(operand, row + Math.floor(place / columns), place % columns), "a number", value);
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
  if (operand.isFlat && columns === operand.columns) {
    copyRun(operand, top, 0, rows * columns, target, at);
    return;
  }
  for (let row = 0; row < rows; row++) copyRun(operand, top + row, left, columns, target, at + row * columns);
}
