// sentence-transformers/all-MiniLM-L6-v2, by Sentence Transformers (Apache-2.0).

import { openSafetensors } from "./safetensors.js";

export const HUB = "https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2/resolve/main/";
export const EMBEDDINGS = "embeddings.word_embeddings.weight";
export const WIDTH = 384;

/** `npm run examples` serves a cached copy of the model's files at /model/. */
export async function openModel(folder = "/model/") {
  const [weights, response] = await Promise.all([
    openSafetensors(`${folder}model.safetensors`),
    fetch(`${folder}vocab.txt`),
  ]);
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
  return { weights, vocabulary: (await response.text()).trimEnd().split("\n") };
}

export function rowsOf(table: Float32Array, rows: number[]): Float32Array {
  return Float32Array.from(rows.flatMap((row) => [...table.subarray(row * WIDTH, (row + 1) * WIDTH)]));
}
