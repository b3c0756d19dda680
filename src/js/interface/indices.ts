// Indices for `gather` that come from the host.

import { invalid, invalidNumber } from "./arguments.js";
import { kindOf } from "./describe.js";
import { allocate, attached } from "./values.js";

/** crates/ops/src/lookup.rs has the same constant, and says why. */
const INTEGER_BIAS = 2 ** 23;

/** Checks indices against the size of the table's axis, and gives them in the form that the kernels take. */
export function encodeIndices(indices: unknown, rows: number): Float32Array {
  if (!["Array", "Uint32Array", "Int32Array"].includes(kindOf(indices))) {
    throw invalid("indices", "a tensor, a Uint32Array, an Int32Array or a number[]", indices);
  }
  const given = ArrayBuffer.isView(indices) ? attached("indices", indices as Int32Array) : (indices as number[]);
  const bits = new Uint32Array(allocate(given.length).buffer);
  for (let at = 0; at < bits.length; at++) {
    const index = given[at] as number;
    if (!Number.isInteger(index) || index < 0 || index >= rows) {
      throw invalidNumber(
        `indices[${at}]`,
        `a whole number that is 0 or more and under ${rows}, the size of the axis`,
        index,
      );
    }
    bits[at] = index + INTEGER_BIAS;
  }
  return new Float32Array(bits.buffer);
}
