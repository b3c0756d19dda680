// Arrays as they come: views, shared memory, other frames, other float types and plain arrays.

import { TilemulError } from "../error.js";
import type { Values } from "../types.js";
import { invalid, kindOf } from "./arguments.js";

export type Floats = Exclude<Values, readonly number[]>;

const FLOAT_KINDS = ["Float32Array", "Float64Array", "Float16Array", "Uint8ClampedArray"];
const MAX_ELEMENTS = 2 ** 29;
/** Checking this many takes a few milliseconds. */
const NUMBERS_AT_ONCE = 1 << 19;

export function attached<T extends Floats | Int32Array | Uint8Array>(name: string, array: T): T {
  try {
    // A detached array looks empty, but its methods throw.
    if (array.length === 0) array.keys();
  } catch {
    throw invalid(name, "an attached array", array, "detached or out of its buffer's bounds");
  }
  return array;
}

export function checkValues(name: string, value: unknown): Values {
  if (ArrayBuffer.isView(value) && FLOAT_KINDS.includes(kindOf(value))) return attached(name, value as Floats);
  const isTensor = kindOf(value) === "Tensor";
  const came = isTensor ? "a tensor: use its own methods, such as a.matmul(b), or its values from read()" : undefined;
  if (!Array.isArray(value))
    throw invalid(name, "a Float32Array, Float64Array, Float16Array, Uint8ClampedArray or number[]", value, came);
  checkCount(name, value.length);
  return value;
}

export function checkCount(name: string, count: number): void {
  if (count > MAX_ELEMENTS) {
    throw new TilemulError("TOO_LARGE", `${name} has ${count} values, over the limit of 2^29 (${MAX_ELEMENTS})`);
  }
}

export function checkOut(value: unknown): Float32Array | undefined {
  if (value === undefined) return undefined;
  if (!ArrayBuffer.isView(value) || kindOf(value) !== "Float32Array") throw invalid("out", "a Float32Array", value);
  return attached("out", value as Float32Array);
}

export function allocate(length: number): Float32Array<ArrayBuffer> {
  try {
    return new Float32Array(length);
  } catch (cause) {
    throw new TilemulError("OUT_OF_MEMORY", `no memory for an array of ${length} values`, { cause });
  }
}

export function checkNumbers(
  name: string,
  values: readonly unknown[],
  start: number,
  end: number,
  copy?: Float32Array,
): void {
  for (let index = start; index < end; index++) {
    const value = values[index];
    if (typeof value !== "number") {
      const nested = Array.isArray(value) ? "a nested array: flatten the rows into one" : undefined;
      throw invalid(`${name}[${index}]`, "a number", value, index in values ? nested : "a hole");
    }
    if (copy) copy[index] = value;
  }
}

/** Typed arrays stay as they are, since they are converted part by part as they are copied. */
export async function toFloats(name: string, values: Values, nextTask: () => Promise<unknown>): Promise<Floats> {
  if (ArrayBuffer.isView(values)) return values;
  const copy = allocate(values.length);
  for (let start = 0; start < copy.length; start += NUMBERS_AT_ONCE) {
    if (start > 0) await nextTask();
    checkNumbers(name, values, start, Math.min(copy.length, start + NUMBERS_AT_ONCE), copy);
  }
  return copy;
}

export function mayOverlap(one: Floats, other: Floats): boolean {
  // Two SharedArrayBuffer objects can stand for the same memory.
  const bothShared = kindOf(one.buffer) === "SharedArrayBuffer" && kindOf(other.buffer) === "SharedArrayBuffer";
  return (
    (one.buffer === other.buffer || bothShared) &&
    one.byteOffset < other.byteOffset + other.byteLength &&
    other.byteOffset < one.byteOffset + one.byteLength
  );
}
