// The options and the results of `Tensor.search`.

import type { Tensor } from "./types.js";
import type { Metric } from "./wasm.js";

export const METRICS: Record<"dot" | "cosine" | "l2", keyof typeof Metric> = { dot: "Dot", cosine: "Cosine", l2: "L2" };

/** Fills the ranks for which a filter leaves no row. */
const NO_ROW = 0xffffffff;

type Found = Awaited<ReturnType<Tensor["search"]>>;

/** From `k` scores and the bits of as many indices for each query. Only the first `queries` are kept. */
export function found(
  [scores, indexBits]: [Float32Array<ArrayBuffer>, Float32Array<ArrayBuffer>],
  queries: number,
  k: number,
  areDistances: boolean,
): Found {
  let [values, indices] = [scores, new Uint32Array(indexBits.buffer)];
  const missing = indices.subarray(0, k).indexOf(NO_ROW);
  const count = missing < 0 ? k : missing;
  if (values.length > queries * count) {
    for (let query = 1; query < queries; query++) {
      for (const array of [values, indices]) array.copyWithin(query * count, query * k, query * k + count);
    }
    [values, indices] = [values.slice(0, queries * count), indices.slice(0, queries * count)];
  }
  for (let at = 0; areDistances && at < values.length; at++) values[at] = Math.sqrt(Math.abs(values[at] as number));
  return { values, indices, count };
}
