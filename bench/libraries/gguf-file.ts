// Just enough of the GGUF encoding to hand llama.cpp some tensors.

import type { Tensor } from "tilemul";

/** A number that is not whole is stored as f32. */
type Value = string | number | boolean | string[] | Int32Array<ArrayBuffer>;

const ALIGNMENT = 32;
const TYPES: Record<string, number> = { f32: 0, f16: 1, q8_0: 8 };
const [UINT32, INT32, FLOAT32, BOOL, STRING, ARRAY] = [4, 5, 6, 7, 8, 9];

const u32 = (...values: number[]) => Uint32Array.from(values);
const u64 = (...values: number[]) => BigUint64Array.from(values, BigInt);
const text = (value: string) => [u64(value.length), value];
const padded = (blob: Blob) => new Blob([blob, new Uint8Array(-blob.size & (ALIGNMENT - 1))]);

function encode(value: Value): BlobPart[] {
  if (typeof value === "string") return [u32(STRING), ...text(value)];
  if (typeof value === "boolean") return [u32(BOOL), Uint8Array.of(Number(value))];
  if (value instanceof Int32Array) return [u32(ARRAY, INT32), u64(value.length), value];
  if (Array.isArray(value)) return [u32(ARRAY, STRING), u64(value.length), ...value.flatMap(text)];
  return Number.isInteger(value) ? [u32(UINT32, value)] : [u32(FLOAT32), Float32Array.of(value)];
}

/** All text must be ASCII. */
export async function ggufFile(metadata: Record<string, Value>, tensors: Map<string, Tensor>): Promise<Blob> {
  const entries = Object.entries(metadata).flatMap(([key, value]) => [...text(key), ...encode(value)]);
  const header = ["GGUF", u32(3), u64(tensors.size, Object.keys(metadata).length), ...entries];
  let data = new Blob();
  for (const [name, tensor] of tensors) {
    const { shape, dtype } = tensor;
    header.push(
      ...text(name),
      u32(shape.length),
      u64(...shape.toReversed()),
      u32(Number(TYPES[dtype])),
      u64(data.size),
    );
    data = padded(new Blob([data, await tensor.readBytes()]));
  }
  return new Blob([padded(new Blob(header)), data]);
}
