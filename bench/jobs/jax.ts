import { jit, nn, numpy as np } from "@jax-js/jax";
import type { Floats, Pair } from "../work.js";
import { GAMMA, type JobName, RATE, type Runner, STEPS } from "./job.js";

function standardise(data: np.Array): np.Array {
  const centred = data.ref.sub(data.mean(0));
  return centred.ref.div(np.sqrt(np.square(centred).mean(0)));
}

const descend = jit((data: np.Array, labels: np.Array, weights: np.Array, intercept: np.Array): Pair<np.Array> => {
  const rate = RATE / labels.size;
  const errors = nn.sigmoid(np.matmul(data.ref, weights.ref).add(intercept.ref)).sub(labels);
  return [weights.sub(np.matmul(errors.ref, data).mul(rate)), intercept.sub(errors.mean().mul(RATE))];
});

const JOBS: Record<JobName, (...inputs: Pair<np.Array>) => np.Array> = {
  kernel: jit((data: np.Array) => {
    const points = standardise(data);
    const squares = np.square(points.ref).sum(1);
    const distances = np
      .matmul(points.ref, points.transpose())
      .mul(-2)
      .add(squares.ref)
      .add(squares.reshape([-1, 1]));
    return np.exp(np.maximum(distances, 0).mul(-GAMMA));
  }),
  correlation: jit((data: np.Array) => {
    const [rows, scores] = [data.shape[0] as number, standardise(data)];
    return np.clip(np.matmul(scores.ref.transpose(), scores).div(rows), -1, 1);
  }),
  regression(data, labels) {
    let fit: Pair<np.Array> = [np.zeros(data.shape.slice(1)), np.zeros([1])];
    for (let step = 0; step < STEPS; step++) fit = descend(data.ref, labels.ref, ...fit);
    data.dispose();
    labels.dispose();
    return np.concatenate(fit);
  },
  colour: jit((pixels: np.Array, matrix: np.Array) => {
    const light = np.power(pixels.ref.slice([], [0, 3]).div(255), 2.2);
    const mixed = np.clip(np.matmul(light, matrix.transpose()), 0, 1);
    return np.concatenate([np.power(mixed, 1 / 2.2).mul(255), pixels.slice([], [3, 4])], 1);
  }),
};

export const run: Runner = (job, inputs) =>
  JOBS[job](
    ...(inputs.map(({ values, shape }) => np.array(values, { shape })) as Pair<np.Array>),
  ).data() as Promise<Floats>;
