// How values from JavaScript become the bytes of each dtype.

import { TilemulError } from "../error.js";
import { type Dtype, wasm } from "../loading/wasm.js";
import type * as Public from "../types.js";
import { invalid, keyOf, options } from "./arguments.js";
import { describe, kindOf } from "./describe.js";
import { encodeHalves } from "./half.js";
import { pathTo } from "./nested.js";
import { allocate, checkNumbers, isBytes, mayBeTooLarge, toSingles } from "./values.js";

const DTYPES: Record<Public.Dtype, keyof typeof Dtype> = {
  f32: "F32",
  f16: "F16",
  bf16: "Bf16",
  q8_0: "Q8_0",
  q5_0: "Q5_0",
  q5_1: "Q5_1",
  q4_0: "Q4_0",
  q4_1: "Q4_1",
  q4_k: "Q4K",
  q5_k: "Q5K",
  q6_k: "Q6K",
  i8: "I8",
  bit: "Bit",
};

export const dtypeId = (dtype: Public.Dtype): Dtype => wasm.Dtype[DTYPES[dtype]];

export function dtypeName(id: Dtype): Public.Dtype {
  return (Object.keys(DTYPES) as Public.Dtype[]).find((dtype) => dtypeId(dtype) === id) as Public.Dtype;
}

export function dtypeOf(given: unknown, fallback?: Public.Dtype): Public.Dtype {
  const dtype = keyOf("dtype", options(given, ["dtype"]).dtype, DTYPES) ?? fallback;
  if (!dtype) throw invalid("dtype", `one of "${Object.keys(DTYPES).join('", "')}"`, dtype);
  return dtype;
}

/** Gives a tensor's storage, in whole words. `method` is who asks, and `nesting` is the shape that the values came in. */
export function toBytes(
  method: string,
  values: Public.Values | Int8Array,
  dtype: Public.Dtype,
  nesting?: Public.Shape,
): Uint8Array {
  try {
    return encode(method, values, dtype);
  } catch (error) {
    if (!nesting || !(error instanceof TilemulError)) throw error;
    const message = error.message.replace(/^values\[(\d+)\]/, (_, index) => `values${pathTo(Number(index), nesting)}`);
    throw new TilemulError(error.code, message);
  }
}

function padded(bytes: Uint8Array): Uint8Array {
  if (bytes.length % 4 === 0) return bytes;
  const words = bytesOf(allocate(Math.ceil(bytes.length / 4)));
  words.set(bytes);
  return words;
}

function signsOf(values: Public.Values): Float32Array {
  if (Array.isArray(values)) checkNumbers("values", values);
  return allocate(values.length).map((_, at) => Math.sign(values[at] as number));
}

function encode(method: string, given: Public.Values | Int8Array, dtype: Public.Dtype): Uint8Array {
  if (isBytes(given)) return padded(bytesOf(given));
  // As f32, a tiny value would lose its sign and a huge one would be refused.
  const values = dtype === "bit" && mayBeTooLarge(given) ? signsOf(given) : given;
  if (dtype === "f16") {
    if (Array.isArray(values)) checkNumbers("values", values);
    const isStored = kindOf(values) === "Float16Array" && values.length % 2 === 0;
    return bytesOf(isStored ? (values as ArrayBufferView) : encodeHalves("values", values));
  }
  const floats = toSingles("values", values);
  return dtype === "f32" ? bytesOf(floats) : wasm.encode(method, floats, dtypeId(dtype));
}

export function bytesOf(bytes: unknown): Uint8Array {
  const isView = ArrayBuffer.isView(bytes);
  if (!isView && !kindOf(bytes).endsWith("ArrayBuffer")) {
    const advice = ["Blob", "File", "Response"].includes(kindOf(bytes)) && "Pass await bytes.arrayBuffer()";
    throw invalid("bytes", "an ArrayBuffer or a view of one", bytes, describe(bytes, advice));
  }
  try {
    return isView
      ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)
      : new Uint8Array(bytes as ArrayBuffer);
  } catch {
    throw invalid("bytes", "attached", bytes, "detached or out of its buffer's bounds");
  }
}
