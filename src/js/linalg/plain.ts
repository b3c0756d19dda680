// The functions that take no more steps than they have values. They return at once, and need no wasm.

import { TilemulError } from "../error.js";
import { size as checkCount, invalid, noMore } from "../interface/arguments.js";
import { allocate } from "./failures.js";
import {
  type Allowed,
  checkRead,
  checkSize,
  copyBlock,
  isDense,
  MATRIX,
  MATRIX_OR_VECTOR,
  type Operand,
  operandOf,
  sizeOf,
} from "./operand.js";
import { nestedOf, resultOf } from "./results.js";
import type { Broadcast, DenseResult, Diagonal, Matrix, MatrixResult, Vector, VectorResult } from "./types.js";

/** A transposition goes by strips of this many rows, which keeps both sides in the cache. */
const STRIP = 32;

/** The values are not to be changed, since they may be the user's own. */
function read(name: string, value: unknown, allowed: Allowed): [Operand, Float64Array] {
  const operand = operandOf(name, value, allowed);
  checkRead(operand);
  const { rows, columns, lists, isFlat, readView } = operand;
  if (isFlat && !readView && lists[0] instanceof Float64Array) return [operand, lists[0]];
  const values = allocate(rows * columns);
  copyBlock(operand, 0, rows, 0, columns, values, 0);
  return [operand, values];
}

function diagonalMatrix(size: number, valueAt: (index: number) => number): Float64Array<ArrayBuffer> {
  checkSize("the result", size, size);
  const data = allocate(size * size);
  for (let index = 0; index < size; index++) data[index * (size + 1)] = valueAt(index);
  return data;
}

/** The identity matrix, as `{ data, shape }`. */
export function identity(size: number, ...extra: never[]): DenseResult {
  noMore("identity", 1, extra);
  return { data: diagonalMatrix(checkCount("size", size), () => 1), shape: [size, size] };
}

export function transpose<A extends Matrix>(a: A, ...extra: never[]): MatrixResult<A> {
  noMore("transpose", 1, extra);
  const [operand, values] = read("a", a, MATRIX);
  const { rows, columns } = operand;
  const data = allocate(values.length);
  for (let top = 0; top < rows; top += STRIP) {
    const bottom = Math.min(rows, top + STRIP);
    for (let column = 0; column < columns; column++)
      for (let row = top; row < bottom; row++) data[column * rows + row] = values[row * columns + column] as number;
  }
  return resultOf(isDense(operand), [columns, rows], data) as MatrixResult<A>;
}

/** A vector is one row. */
const sidesOf = ({ axes, rows, columns }: Operand): [number, number] => (axes === 1 ? [1, rows] : [rows, columns]);

function combine(name: "add" | "sub" | "mul", first: unknown, second: unknown, extra: unknown[]): unknown {
  noMore(name, 2, extra);
  const [a, left] = read("a", first, MATRIX_OR_VECTOR);
  const [b, right] = read("b", typeof second === "number" ? [second] : second, MATRIX_OR_VECTOR);
  const [aRows, aColumns] = sidesOf(a);
  const [bRows, bColumns] = sidesOf(b);
  const rows = aRows === 1 ? bRows : aRows;
  const columns = aColumns === 1 ? bColumns : aColumns;
  if ((bRows !== rows && bRows !== 1) || (bColumns !== columns && bColumns !== 1)) {
    const came = `a is ${sizeOf(a)} and b is ${sizeOf(b)}`;
    throw new TilemulError(
      "SHAPE_MISMATCH",
      `${name}: sizes must be equal or 1, and a vector goes with each row, but ${came}`,
    );
  }
  checkSize("the result", rows, columns);
  const data = allocate(rows * columns);
  const aStep = Number(aColumns > 1);
  const bStep = Number(bColumns > 1);
  const sign = name === "sub" ? -1 : 1;
  const multiplies = name === "mul";
  for (let row = 0, at = 0; row < rows; row++) {
    const aStart = aRows > 1 ? row * aColumns : 0;
    const bStart = bRows > 1 ? row * bColumns : 0;
    for (let column = 0; column < columns; column++) {
      const x = left[aStart + column * aStep] as number;
      const y = right[bStart + column * bStep] as number;
      data[at++] = multiplies ? x * y : x + sign * y;
    }
  }
  return resultOf(isDense(a), a.axes + b.axes === 2 ? [columns] : [rows, columns], data);
}

/**
 * A + B. `b` is a number, a vector that goes with every row, or a matrix that broadcasts as in NumPy.
 *
 * @example
 * add([[1, 2], [3, 4]], [10, 20]); // [[11, 22], [13, 24]]
 */
export function add<A extends Matrix | Vector, B extends Matrix | Vector | number>(
  a: A,
  b: B,
  ...extra: never[]
): Broadcast<A, B> {
  return combine("add", a, b, extra) as Broadcast<A, B>;
}

/** A − B, with `b` as for {@link add}. */
export function sub<A extends Matrix | Vector, B extends Matrix | Vector | number>(
  a: A,
  b: B,
  ...extra: never[]
): Broadcast<A, B> {
  return combine("sub", a, b, extra) as Broadcast<A, B>;
}

/** The product element by element, with `b` as for {@link add}. */
export function mul<A extends Matrix | Vector, B extends Matrix | Vector | number>(
  a: A,
  b: B,
  ...extra: never[]
): Broadcast<A, B> {
  return combine("mul", a, b, extra) as Broadcast<A, B>;
}

/** A vector's diagonal matrix, or a matrix's diagonal. */
export function diag<A extends Matrix | Vector>(a: A, ...extra: never[]): Diagonal<A> {
  noMore("diag", 1, extra);
  const [operand, values] = read("a", a, MATRIX_OR_VECTOR);
  const { axes, rows, columns } = operand;
  const data =
    axes === 1
      ? diagonalMatrix(rows, (index) => values[index] as number)
      : allocate(Math.min(rows, columns)).map((_, index) => values[index * (columns + 1)] as number);
  return resultOf(isDense(operand), axes === 1 ? [rows, rows] : [data.length], data) as Diagonal<A>;
}

/** Gives the mean of each line. What rounding drops is summed too, so that a mean of timestamps keeps its digits. */
function meansOf(values: Float64Array, rows: number, columns: number, axis: number, scale: number): Float64Array {
  const sums = allocate(axis === 0 ? columns : rows);
  const errors = allocate(sums.length);
  for (let row = 0, at = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const line = axis === 0 ? column : row;
      const earlier = sums[line] as number;
      const value = (values[at++] as number) * scale;
      const sum = earlier + value;
      const part = sum - earlier;
      (errors[line] as number) += earlier - (sum - part) + (value - part);
      sums[line] = sum;
    }
  }
  return sums.map((sum, line) => (sum + (errors[line] || 0)) / (axis === 0 ? rows : columns) / scale);
}

/** The mean of each column, for axis 0, or of each row, for axis 1. */
export function mean<A extends Matrix>(a: A, axis: 0 | 1, ...extra: never[]): VectorResult<A> {
  noMore("mean", 2, extra);
  const [operand, values] = read("a", a, MATRIX);
  const { rows, columns } = operand;
  if (axis !== 0 && axis !== 1) throw invalid("axis", "0 for the mean of each column, or 1 for each row", axis);
  if ((axis === 0 ? rows : columns) === 0) {
    throw new TilemulError("SHAPE_MISMATCH", `mean: a must have a value along axis ${axis}, but is ${sizeOf(operand)}`);
  }
  let means = meansOf(values, rows, columns, axis, 1);
  if (!means.every(Number.isFinite)) {
    // A sum may overflow where its mean does not.
    const careful = meansOf(values, rows, columns, axis, 2 ** -32);
    means = means.map((quick, line) => (Number.isFinite(quick) ? quick : (careful[line] as number)));
  }
  return resultOf(isDense(operand), [means.length], means) as VectorResult<A>;
}

function sumOfSquares(values: Float64Array, start: number, end: number, divisor: number): number {
  // Halving keeps the error from growing with the length.
  const middle = (start + end) >>> 1;
  if (end - start > 256)
    return sumOfSquares(values, start, middle, divisor) + sumOfSquares(values, middle, end, divisor);
  let sum = 0;
  for (let at = start; at < end; at++) sum += ((values[at] as number) / divisor) ** 2;
  return sum;
}

/** The root of the sum of squares, which neither overflows nor underflows on the way. */
export function norm(a: Matrix | Vector, ...extra: never[]): number {
  noMore("norm", 1, extra);
  const [, values] = read("a", a, MATRIX_OR_VECTOR);
  let peak = 0;
  for (let at = 0; at < values.length; at++) peak = Math.max(peak, Math.abs(values[at] as number));
  const unit = peak > 1e100 ? 2 ** 600 : peak < 1e-100 ? 2 ** -600 : 1;
  return unit * Math.sqrt(sumOfSquares(values, 0, values.length, unit));
}

/** A matrix of any form as an array of rows. */
export function toRows(a: Matrix, ...extra: never[]): number[][] {
  noMore("toRows", 1, extra);
  const [{ rows, columns }, values] = read("a", a, MATRIX);
  return nestedOf([rows, columns], values, 0) as number[][];
}
