// Outputs in the form of a call's first argument.

import { allocate } from "./failures.js";
import type { Operand } from "./operand.js";
import type { Shape } from "./plans.js";

function listOf(values: Float64Array, at: number, length: number): number[] {
  const list = new Array<number>(length);
  for (let index = 0; index < length; index++) list[index] = values[at + index] as number;
  return list;
}

/** Appends some rows of the matrix that starts at `at`. */
export function addRows(
  rows: number[][],
  count: number,
  columns: number,
  values: Float64Array,
  at: number,
): number[][] {
  for (const end = rows.length + count; rows.length < end; )
    rows.push(listOf(values, at + rows.length * columns, columns));
  return rows;
}

export function copyOf(values: Float64Array, at: number, length: number): Float64Array<ArrayBuffer> {
  const copy = allocate(length);
  copy.set(values.subarray(at, at + length));
  return copy;
}

/** Copies the output that starts at `at`. */
export function outputOf({ form }: Operand, shape: Shape, values: Float64Array, at: number): unknown {
  if (shape.length === 0) return values[at];
  if (shape.length === 1) return (form === "rows" ? listOf : copyOf)(values, at, shape[0]);
  return form === "rows"
    ? addRows([], shape[0], shape[1], values, at)
    : { data: copyOf(values, at, shape[0] * shape[1]), shape };
}
