// A Gaussian process predicts a curve with its uncertainty. The kernel is factored once, for every prediction.

import { add, factor, identity, matmul, mul, slogdet, solve } from "tilemul/linalg";

const NOISE = 0.01;
export const xs = Array.from({ length: 600 }, (_, at) => 10 * ((at * 0.618034) % 1));
export const ys = xs.map((x, at) => Math.sin(x) + 0.1 * Math.sin(at * at));
export const queries = [0.5, 4, 9.9, 12];

const likeness = (point: number) => xs.map((x) => Math.exp(-((x - point) ** 2) / 2));
const kernel = add(xs.map(likeness), mul(identity(xs.length), NOISE));
const factors = await factor(kernel, { assume: "positive-definite" });
const weights = await solve(factors, ys);

const [fit = 0] = await matmul([ys], weights);
export const logLikelihood = -(fit + (await slogdet(factors)).log + xs.length * Math.log(2 * Math.PI)) / 2;

export const predictions: [mean: number, variance: number][] = [];
for (const query of queries) {
  const near = likeness(query);
  const [mean = 0, explained = 0] = await matmul([weights, await solve(factors, near)], near);
  predictions.push([mean, 1 - explained]);
}
console.log("log likelihood:", logLikelihood, "means and variances:", predictions);
