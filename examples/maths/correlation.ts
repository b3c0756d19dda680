import type { Tensor } from "tilemul";
import { standardise } from "./standardise.js";

/** Gives Pearson's correlation of each pair of columns. */
export function correlation(data: Tensor): Tensor {
  const scores = standardise(data);
  return scores
    .matmul(scores, { transposeA: true })
    .div(data.shape[0] as number)
    .clamp(-1, 1);
}
