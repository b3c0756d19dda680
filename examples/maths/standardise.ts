import type { Tensor } from "tilemul";

/** Gives each column of [samples, features] a mean of 0 and a variance of 1. */
export function standardise(data: Tensor): Tensor {
  return data.sub(data.mean(0)).div(data.variance(0).sqrt());
}
