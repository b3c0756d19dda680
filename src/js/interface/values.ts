// Arrays as they come: views, shared memory, other frames, other float types and plain arrays.

import { TilemulError } from "../error.js";
import type { Dtype, Values } from "../types.js";
import { invalid } from "./arguments.js";
import { describeNumber, describeValues, kindOf } from "./describe.js";

export type Floats = Exclude<Values, readonly number[]>;

const FLOAT_KINDS = ["Float32Array", "Float64Array", "Float16Array", "Uint8ClampedArray"];
const MAX_ELEMENTS = 2 ** 29;

export function attached<T extends Floats | Int32Array | Uint32Array | Int8Array | Uint8Array>(
  name: string,
  array: T,
): T {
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
  if (!Array.isArray(value))
    throw invalid(name, `a ${FLOAT_KINDS.join(", ")} or number[]`, value, describeValues(name, value));
  checkCount(name, value.length);
  return value;
}

export const isBytes = (value: unknown): value is Int8Array =>
  ArrayBuffer.isView(value) && kindOf(value) === "Int8Array";

/** Checks the values for a tensor of this dtype. */
export function checkValuesFor(dtype: Dtype, name: string, value: unknown): Values | Int8Array {
  if (dtype === "i8" && isBytes(value)) return attached(name, value);
  if (dtype === "bit" && kindOf(value) === "Uint8Array") {
    const came = 'a Uint8Array. If it holds packed bits, use fromBytes(bytes, shape, { dtype: "bit" }) or writeBytes';
    throw invalid(name, "numbers, one for each bit", value, came);
  }
  return checkValues(name, value);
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

export function checkNumbers(name: string, values: readonly unknown[], start = 0, end = values.length): void {
  for (let index = start; index < end; index++) {
    const value = values[index];
    if (typeof value === "number") continue;
    const isRow = Array.isArray(value) || ArrayBuffer.isView(value);
    const came = isRow
      ? `a nested array. Join the rows with ${name}.flatMap((row) => [...row])`
      : describeNumber(value);
    throw invalid(`${name}[${index}]`, "a number", value, index in values ? came : "a hole");
  }
}

export const tooLarge = (name: string, value: unknown): TilemulError =>
  invalid(name, "at most 3.4e38 in size to fit f32", value);

export const mayBeTooLarge = (values: Values): boolean => Array.isArray(values) || kindOf(values) === "Float64Array";

/** Fills `target` with the values from `start` on. One that is finite must stay so. */
export function narrow(name: string, values: Values, start: number, target: Float32Array): void {
  const end = start + target.length;
  if (ArrayBuffer.isView(values)) {
    target.set(target.length === values.length ? values : values.subarray(start, end));
  } else {
    checkNumbers(name, values, start, end);
    for (let index = start; index < end; index++) target[index - start] = values[index] as number;
  }
  for (const infinity of mayBeTooLarge(values) ? [Infinity, -Infinity] : []) {
    for (let at = target.indexOf(infinity); at >= 0; at = target.indexOf(infinity, at + 1)) {
      const value = values[start + at];
      if (value !== infinity) throw tooLarge(`${name}[${start + at}]`, value);
    }
  }
}

export function toSingles(name: string, values: Values): Float32Array {
  if (kindOf(values) === "Float32Array") return values as Float32Array;
  const floats = allocate(values.length);
  narrow(name, values, 0, floats);
  return floats;
}

export function mayOverlap(one: Values, other: Floats): boolean {
  if (!ArrayBuffer.isView(one)) return false;
  // Two SharedArrayBuffer objects can stand for the same memory.
  const bothShared = kindOf(one.buffer) === "SharedArrayBuffer" && kindOf(other.buffer) === "SharedArrayBuffer";
  return (
    (one.buffer === other.buffer || bothShared) &&
    one.byteOffset < other.byteOffset + other.byteLength &&
    other.byteOffset < one.byteOffset + one.byteLength
  );
}
