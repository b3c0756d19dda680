// Outputs as `{ data, shape }` and typed arrays, or as nested arrays.

import { countOf } from "../interface/shaped.js";
import { allocate } from "./failures.js";

export function copyOf(values: Float64Array, at: number, length: number): Float64Array<ArrayBuffer> {
  const copy = allocate(length);
  copy.set(values.subarray(at, at + length));
  return copy;
}

function listOf(values: Float64Array, at: number, length: number): number[] {
  const list = new Array<number>(length);
  for (let index = 0; index < length; index++) list[index] = values[at + index] as number;
  return list;
}

/** Copies the values from `at` on, for the axes from `axis` on. */
export function nestedOf(shape: readonly number[], values: Float64Array, at: number, axis = 0): unknown {
  if (axis === shape.length) return values[at];
  const length = shape[axis] as number;
  if (axis + 1 === shape.length) return listOf(values, at, length);
  // A matrix's rows are copied from here, since the engine does not inline a recursive call.
  const isMatrix = axis + 2 === shape.length;
  const step = isMatrix ? (shape[axis + 1] as number) : countOf(shape.slice(axis + 1));
  const lists = new Array<unknown>(length);
  for (let index = 0; index < length; index++, at += step)
    lists[index] = isMatrix ? listOf(values, at, step) : nestedOf(shape, values, at, axis + 1);
  return lists;
}

/** A dense result takes over the array. */
export function resultOf(isDense: boolean, shape: readonly number[], data: Float64Array): unknown {
  if (!isDense || shape.length === 0) return nestedOf(shape, data, 0);
  return shape.length === 1 ? data : { data, shape };
}

/** Copies the output that starts at `at`. */
export function outputOf(isDense: boolean, shape: readonly number[], values: Float64Array, at: number): unknown {
  if (!isDense || shape.length === 0) return nestedOf(shape, values, at);
  return resultOf(true, shape, copyOf(values, at, countOf(shape)));
}
