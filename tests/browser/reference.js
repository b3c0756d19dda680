// Seeded data, and the operations in f64, written for plainness.

import { assert, equal } from "./harness.js";

export const count = (shape) => shape.reduce((product, size) => product * size, 1);

export function generator(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const fill = (length, value) => {
    const values = new Float32Array(length);
    for (let index = 0; index < length; index++) values[index] = value();
    return values;
  };
  const int = (low, high) => low + Math.floor(next() * (high - low + 1));
  return {
    int,
    chance: (odds = 0.5) => next() < odds,
    pick: (items) => items[int(0, items.length - 1)],
    floats: (length, scale = 1) => fill(length, () => (next() * 2 - 1) * scale),
    integers: (length) => fill(length, () => int(-4, 4)),
  };
}

/** By Simpson's rule, so that it shares nothing with the library's formulas. */
function normalCdf(x) {
  if (Math.abs(x) > 8) return x > 0 ? 1 : 0;
  const steps = 200;
  let sum = 0;
  for (let i = 0; i <= steps; i++)
    sum += (i % steps === 0 ? 1 : i % 2 ? 4 : 2) * Math.exp(-(((x * i) / steps) ** 2) / 2);
  return 0.5 + (sum * x) / steps / 3 / Math.sqrt(2 * Math.PI);
}

export const ACTIVATIONS = {
  relu: (x) => Math.max(x, 0),
  gelu: (x) => x * normalCdf(x),
  silu: (x) => x / (1 + Math.exp(-x)),
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  tanh: Math.tanh,
};

/** One element of a product of flat arrays. */
export function productAt(a, b, options, index) {
  const { m, k, n, transposeA, transposeB, alpha = 1, beta = 1, bias, activation } = options;
  const [layer, row, col] = [Math.floor(index / (m * n)), Math.floor(index / n) % m, index % n];
  const [aStart, bStart] = [(layer * m * k) % a.length, (layer * k * n) % b.length];
  let sum = 0;
  for (let i = 0; i < k; i++) {
    sum += a[aStart + (transposeA ? i * m + row : row * k + i)] * b[bStart + (transposeB ? col * k + i : i * n + col)];
  }
  const value = alpha * sum + (bias && beta !== 0 ? beta * bias[index % bias.length] : 0);
  return activation ? ACTIVATIONS[activation](value) : value;
}

export function product(a, b, options) {
  const length = (options.batch ?? 1) * options.m * options.n;
  return Float64Array.from({ length }, (_, index) => productAt(a, b, options, index));
}

export function broadcastShape(one, other) {
  const rank = Math.max(one.length, other.length);
  const sizeAt = (shape, axis) => shape[axis - rank + shape.length] ?? 1;
  return Array.from({ length: rank }, (_, axis) => (sizeAt(one, axis) === 1 ? sizeAt(other, axis) : sizeAt(one, axis)));
}

export const unravel = (index, shape) =>
  shape.map((size, axis) => Math.floor(index / count(shape.slice(axis + 1))) % size);
export const ravel = (place, shape) =>
  shape.reduce((index, size, axis) => index * size + (size === 1 ? 0 : place[axis]), 0);

export function expand(values, shape, to) {
  const at = (index) => ravel(unravel(index, to).slice(to.length - shape.length), shape);
  return Float64Array.from({ length: count(to) }, (_, index) => values[at(index)]);
}

export function permute(values, shape, axes) {
  const to = axes.map((axis) => shape[axis]);
  const original = (place) => shape.map((_, axis) => place[axes.indexOf(axis)]);
  return Float64Array.from(values, (_, index) => values[ravel(original(unravel(index, to)), shape)]);
}

export function mapRows(values, length, transform) {
  const rows = Array.from({ length: values.length / length }, (_, row) => [
    ...values.slice(row * length, (row + 1) * length),
  ]);
  return rows.flatMap(transform);
}

export function softmax(row) {
  const peak = row.reduce((peak, x) => Math.max(peak, x), -Number.MAX_VALUE);
  const total = row.reduce((sum, x) => sum + Math.exp(x - peak), 0);
  return row.map((x) => (total === 0 ? 0 : Math.exp(x - peak) / total));
}

export function normalize(row) {
  const length = Math.sqrt(row.reduce((sum, x) => sum + x * x, 0));
  return row.map((x) => (length === 0 ? 0 : x / length));
}

export function layerNorm(row, { weight, bias, epsilon = 1e-5 } = {}) {
  const mean = row.reduce((sum, x) => sum + x, 0) / row.length;
  const divisor = Math.sqrt(row.reduce((sum, x) => sum + (x - mean) ** 2, 0) / row.length + epsilon) || 1;
  return row.map((x, col) => ((x - mean) / divisor) * (weight?.[col] ?? 1) + (bias?.[col] ?? 0));
}

export function rmsNorm(row, { weight, epsilon = 1e-5 } = {}) {
  const divisor = Math.sqrt(row.reduce((sum, x) => sum + x * x, 0) / row.length + epsilon) || 1;
  return row.map((x, col) => (x / divisor) * (weight?.[col] ?? 1));
}

/** Indices from best to worst. */
export function ranked(row) {
  const isNan = (index) => Number(Number.isNaN(row[index]));
  return [...row.keys()].sort((i, j) => isNan(i) - isNan(j) || (row[j] > row[i]) - (row[j] < row[i]) || i - j);
}

/** Rounds to the nearest f16, ties to even. */
export function roundToHalf(x) {
  if (!Number.isFinite(x) || x === 0) return x;
  const step = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(x))), -14) - 10);
  const [steps, below] = [x / step, Math.floor(x / step)];
  return (steps - below > 0.5 || (steps - below === 0.5 && below % 2 !== 0) ? below + 1 : below) * step;
}

export function roundToBf16(x) {
  const [bits] = new Uint32Array(Float32Array.of(x).buffer);
  return new Float32Array(Uint32Array.of((bits + 0x7fff + ((bits >>> 16) & 1)) & 0xffff0000).buffer)[0];
}

export function relativeError(actual, expected) {
  let [error, norm] = [0, 0];
  for (let index = 0; index < expected.length; index++) {
    error += (actual[index] - expected[index]) ** 2;
    norm += expected[index] ** 2;
  }
  return error === 0 ? 0 : Math.sqrt(error / norm);
}

/** Each element is within `tolerance` of the largest expected value, or of `floor` if that is more. */
export function close(actual, expected, label = "", tolerance = 1e-5, floor = 1) {
  equal(actual.length, expected.length, `${label} length:`);
  const bound = tolerance * expected.reduce((peak, x) => Math.max(peak, Math.abs(x)), floor);
  for (let index = 0; index < expected.length; index++) {
    if (!(Math.abs(actual[index] - expected[index]) <= bound)) {
      assert(false, `${label} [${index}] is ${actual[index]}, not ${expected[index]}`);
    }
  }
}

export const exact = (actual, expected, label) => close(actual, expected, label, 0);

/** For results too large to check whole: the first and last elements, and a seeded sample. */
export function closeAtSamples(actual, a, b, options, samples = 500) {
  const random = generator(actual.length);
  equal(actual.length, (options.batch ?? 1) * options.m * options.n);
  const indices = [0, actual.length - 1, ...Array.from({ length: samples }, () => random.int(0, actual.length - 1))];
  const expected = indices.map((index) => productAt(a, b, options, index));
  close(
    indices.map((index) => actual[index]),
    expected,
    JSON.stringify([options.m, options.k, options.n]),
  );
}

export function sameBits(one, other, label = "the bits differ") {
  const [left, right] = [one, other].map((values) => new Uint32Array(values.buffer));
  assert(left.length === right.length && left.every((bits, index) => bits === right[index]), label);
}
