// Reads f32 tensors from a .safetensors file by HTTP range requests, so that only they are downloaded.

export interface Weights {
  values: Float32Array<ArrayBuffer>;
  shape: number[];
}

interface Entry {
  dtype: string;
  shape: number[];
  data_offsets: [number, number];
}

type OnProgress = (done: number) => void;

async function fetchRange(url: string, start: number, length: number, onProgress?: OnProgress): Promise<ArrayBuffer> {
  const response = await fetch(url, { headers: { range: `bytes=${start}-${start + length - 1}` } });
  if (!response.ok || !response.body) throw new Error(`${url} answered ${response.status}`);
  const [bytes, reader] = [new Uint8Array(length), response.body.getReader()];
  // A server may ignore the range and send the file from its start.
  let at = response.status === 206 ? 0 : -start;
  while (at < length) {
    const { value } = await reader.read();
    if (!value) throw new Error(`${url} ended early`);
    if (at + value.length > 0) bytes.set(value.subarray(Math.max(0, -at), length - at), Math.max(0, at));
    at += value.length;
    onProgress?.(Math.min(1, Math.max(0, at / length)));
  }
  await reader.cancel();
  return bytes.buffer;
}

export async function openSafetensors(
  url: string,
): Promise<(name: string, onProgress?: OnProgress) => Promise<Weights>> {
  const headerLength = new DataView(await fetchRange(url, 0, 8)).getUint32(0, true);
  const header: Record<string, Entry> = JSON.parse(new TextDecoder().decode(await fetchRange(url, 8, headerLength)));
  return async (name, onProgress) => {
    const entry = header[name];
    if (entry?.dtype !== "F32") throw new Error(`${url} has no f32 tensor named ${name}`);
    const [start, end] = entry.data_offsets;
    const bytes = await fetchRange(url, 8 + headerLength + start, end - start, onProgress);
    return { values: new Float32Array(bytes), shape: entry.shape };
  };
}
