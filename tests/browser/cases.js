// Checks that several suites run under different conditions.

import { equal } from "./harness.js";
import {
  ACTIVATIONS,
  broadcastShape,
  close,
  count,
  expand,
  permute,
  product,
  roundToBf16,
  roundToHalf,
} from "./reference.js";

const label = (options) => JSON.stringify({ ...options, bias: options.bias?.length });
const poison = (length) => new Float32Array(length).fill(Number.NaN);

export function operands(random, { m, k, n, batch = 1 }, kind = "floats") {
  return [random[kind](batch * m * k), random[kind](batch * k * n)];
}

export async function checkArrays(context, random, options) {
  const [a, b] = operands(random, options);
  const expected = product(a, b, options);
  close(await context.matmul(a, b, { ...options, out: poison(expected.length) }), expected, label(options));
}

/** A tensor of random values, and those values as it holds them. Some are slices at an odd offset. */
export function randomTensor(context, random, shape, dtype = "f32", skipped = 0) {
  const values = random.floats(count(shape));
  const whole = context.tensor([...poison(skipped), ...values, ...poison(skipped)], [values.length + 2 * skipped], {
    dtype,
  });
  const tensor = whole.slice(skipped, skipped + values.length).reshape(shape);
  return [tensor, dtype === "f32" ? values : values.map(dtype === "f16" ? roundToHalf : roundToBf16)];
}

/** Multiplies tensors into an output that is first filled with NaN. */
export async function checkTensors(context, random, spec, tolerance) {
  const { m, k, n, batchA = [], batchB = [], biasShape, dtypes = [], skipped = 0, ...gemm } = spec;
  const batch = broadcastShape(batchA, batchB);
  const [matrixA, matrixB] = [gemm.transposeA ? [k, m] : [m, k], gemm.transposeB ? [n, k] : [k, n]];
  const shape = [...batch, m, n];
  const { read, expected } = context.scope(() => {
    const [a, aValues] = randomTensor(context, random, [...batchA, ...matrixA], dtypes[0], skipped);
    const [b, bValues] = randomTensor(context, random, [...batchB, ...matrixB], dtypes[1], skipped);
    const [bias, biasValues] = biasShape ? randomTensor(context, random, biasShape, dtypes[2], skipped) : [];
    const out = context.tensor(poison(count(shape)), shape);
    equal(a.matmul(b, { ...gemm, bias, out }) === out, true);
    const expected = product(
      expand(aValues, a.shape, [...batch, ...matrixA]),
      expand(bValues, b.shape, [...batch, ...matrixB]),
      {
        ...gemm,
        m,
        k,
        n,
        batch: count(batch),
        bias: bias && expand(biasValues, biasShape, shape),
      },
    );
    return { read: out.read(), expected };
  });
  close(await read, expected, JSON.stringify(spec), tolerance);
}

export function randomGemm(random) {
  return {
    transposeA: random.chance(),
    transposeB: random.chance(),
    alpha: random.pick([1, 1, -0.5, 0.25]),
    beta: random.pick([1, 1, 0, -2]),
    activation: random.chance(0.4) ? random.pick(Object.keys(ACTIVATIONS)) : undefined,
  };
}

export function randomSizes(random, most) {
  const size = () =>
    random.pick([1, random.int(1, 5), 4 * random.int(1, most / 4), random.int(1, most), random.int(1, most)]);
  return { m: size(), k: size(), n: size() };
}

/** A shape that broadcasts to `shape`. */
export function narrowed(random, shape) {
  return shape
    .slice(random.chance(0.6) ? 0 : random.int(0, shape.length))
    .map((size) => (random.chance(0.3) ? 1 : size));
}

export const randomDtype = (random) => (random.chance(0.2) ? random.pick(["f16", "bf16"]) : "f32");

export function checkRandomArrays(context, random, most) {
  const { m, k, n } = randomSizes(random, most);
  const batch = random.pick([1, 1, 2, 3]);
  const bias = random.chance() ? random.floats(random.pick([1, n, m * n, batch * m * n])) : undefined;
  const options = { m, k, n, batch, bias, ...randomGemm(random) };
  const [a, b] = [m * k, k * n].map((one) => random.floats(one * random.pick([1, batch])));
  return context.matmul(a, b, options).then((c) => close(c, product(a, b, options), label(options)));
}

export function checkRandomTensors(context, random, most) {
  const batch = Array.from({ length: random.pick([0, 0, 1, 2, 4, 6]) }, () => random.int(2, 3));
  const sizes = randomSizes(random, batch.length > 2 ? 8 : most);
  const [batchA, batchB] = [narrowed(random, batch), narrowed(random, batch)];
  const biasShape = random.chance()
    ? narrowed(random, [...broadcastShape(batchA, batchB), sizes.m, sizes.n])
    : undefined;
  const dtypes = [0, 1, 2].map(() => randomDtype(random));
  const skipped = random.pick([0, 0, 3, 68]);
  return checkTensors(context, random, { ...sizes, batchA, batchB, biasShape, dtypes, skipped, ...randomGemm(random) });
}

export async function checkRandomElementwise(context, random, most) {
  const rank = random.int(0, 8);
  const full = Array.from({ length: rank }, () => random.int(1, rank > 2 ? 3 : most));
  const [one, other] = [narrowed(random, full), narrowed(random, full)];
  const shape = broadcastShape(one, other);
  const axes = [...one.keys()].sort(() => (random.chance() ? 1 : -1));
  const checks = context.scope(() => {
    const [a, aValues] = randomTensor(context, random, one, randomDtype(random), random.pick([0, 1, 64]));
    const [b, bValues] = randomTensor(context, random, other, randomDtype(random), random.pick([0, 1, 64]));
    const [left, right] = [expand(aValues, one, shape), expand(bValues, other, shape)];
    equal(a.add(b).shape, shape);
    equal(a.transpose(axes).dtype, a.dtype);
    return [
      [a.add(b).read(), left.map((x, index) => x + right[index])],
      [a.mul(b).read(), left.map((x, index) => x * right[index])],
      [a.sub(b).read(), left.map((x, index) => x - right[index])],
      [a.div(b).read(), left.map((x, index) => x / right[index])],
      [a.sub(2).div(-4).read(), Float64Array.from(aValues, (x) => (x - 2) / -4)],
      [a.mul(-3).add(0.5).read(), Float64Array.from(aValues, (x) => x * -3 + 0.5)],
      [a.transpose(axes).read(), permute(aValues, one, axes)],
    ];
  });
  for (const [read, expected] of checks) close(await read, expected, JSON.stringify({ one, other, axes }), 3e-7);
}
