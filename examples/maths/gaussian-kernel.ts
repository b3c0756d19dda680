import type { Tensor } from "tilemul";
import { standardise } from "./standardise.js";

/** Gives exp(−gamma · ‖a − b‖²) for each pair of standardised rows. */
export function gaussianKernel(data: Tensor, gamma: number): Tensor {
  const points = standardise(data);
  const squares = points.mul(points).sum(1);
  const products = points.matmul(points, { transposeB: true });
  const distances = products
    .mul(-2)
    .add(squares)
    .add(squares.reshape([-1, 1]));
  // Rounding can take a point's distance from itself below 0.
  return distances.maximum(0).mul(-gamma).exp();
}
