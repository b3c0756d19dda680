import type { Context, Tensor } from "tilemul";

/** Fits labels of 0 and 1 by gradient descent, and gives the weights followed by the intercept. */
export function logisticRegression(
  context: Context,
  data: Tensor,
  labels: Tensor,
  steps: number,
  rate: number,
): Tensor {
  let weights = context.zeros(data.shape.slice(1));
  let intercept = context.zeros([1]);
  for (let step = 0; step < steps; step++) {
    const errors = data.matmul(weights).add(intercept).activate("sigmoid").sub(labels);
    weights = weights.sub(errors.matmul(data).mul(rate / labels.size));
    intercept = intercept.sub(errors.mean().mul(rate));
  }
  return context.concat([weights, intercept]);
}
