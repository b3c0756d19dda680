// How values from JavaScript become the bytes of each dtype.

import { keyOf, kindOf, options } from "./arguments.js";
import { encodeHalves } from "./half.js";
import type * as Public from "./types.js";
import { allocate, checkNumbers } from "./values.js";
import { type Dtype, wasm } from "./wasm.js";

interface Format {
  id: keyof typeof Dtype;
  /** The typed array that holds this dtype as it is. */
  kind: string;
  encode(values: Public.Values): ArrayBufferView;
}

function encodeFloats(values: Public.Values): Float32Array {
  const floats = allocate(values.length);
  floats.set(values);
  return floats;
}

const DTYPES: Record<Public.Dtype, Format> = {
  f32: { id: "F32", kind: "Float32Array", encode: encodeFloats },
  f16: { id: "F16", kind: "Float16Array", encode: (values) => encodeHalves("values", values) },
};

export const dtypeId = (dtype: Public.Dtype): Dtype => wasm.Dtype[DTYPES[dtype].id];

export function dtypeOf(given: unknown): Public.Dtype {
  return keyOf("dtype", options(given, ["dtype"]).dtype, DTYPES) ?? "f32";
}

/** The bytes of a tensor's storage, in whole words. */
export function toBytes(values: Public.Values, dtype: Public.Dtype): Uint8Array {
  if (!ArrayBuffer.isView(values)) checkNumbers("values", values, 0, values.length);
  const { kind, encode } = DTYPES[dtype];
  const stored = kindOf(values) === kind ? (values as ArrayBufferView) : encode(values);
  const bytes = new Uint8Array(stored.buffer, stored.byteOffset, stored.byteLength);
  if (bytes.length % 4 === 0) return bytes;
  const padded = new Uint8Array(Math.ceil(bytes.length / 4) * 4);
  padded.set(bytes);
  return padded;
}
