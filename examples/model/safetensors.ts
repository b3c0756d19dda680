// A model's weights as tensors, straight from the bytes of its .safetensors file.

import { parseSafetensorsMetadata, type TensorInfo } from "@huggingface/hub";
import type { Context, Dtype, Tensor } from "tilemul";

export type Weights = (context: Context, name: string) => Tensor;

export async function readWeights(file: Blob): Promise<Weights> {
  // The library reads the header by range requests, which are answered from the file at hand.
  const fetch = async (_: unknown, request?: RequestInit) => {
    const [start = 0, end = 0] = (new Headers(request?.headers).get("range")?.match(/\d+/g) ?? []).map(Number);
    const headers = { etag: "local", "content-range": `bytes ${start}-${end}/${file.size}` };
    return new Response(file.slice(start, end + 1), { status: 206, headers });
  };
  const parsed = await parseSafetensorsMetadata({ repo: "local/model", path: "model.safetensors", fetch });
  const entries: Record<string, TensorInfo> = parsed.sharded ? {} : parsed.header;
  const bytes = new Uint8Array(await file.arrayBuffer());
  const data = bytes.subarray(8 + new DataView(bytes.buffer).getUint32(0, true));
  if (Object.values(entries).some((entry) => entry.data_offsets?.[1] > data.length))
    throw new Error("the file of weights is cut short");
  return (context, name) => {
    const entry = entries[name];
    if (!entry) throw new Error(`the model has no tensor named ${name}`);
    return context.fromBytes(data.subarray(...entry.data_offsets), entry.shape, {
      dtype: entry.dtype.toLowerCase() as Dtype,
    });
  };
}
