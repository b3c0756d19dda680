// On a busy machine a worker may still be at a part that it was late with, so these try until one takes part.

import { FORMATS, randomBlocks } from "../blocks.js";
import { operands } from "../cases.js";
import { after, assert, equal, eventually, fresh, needs, test, traits } from "../harness.js";
import { closeAtSamples, exact, generator } from "../reference.js";
import { countJobs, fail, onJobs, withWorkers } from "../workers.js";

const WIDTH = 256;
const DTYPES = ["f32", "f16", "bf16", ...Object.keys(FORMATS)];

function weights(context, random, shape, dtype) {
  if (FORMATS[dtype]) return randomBlocks(context, random, shape, dtype).tensor;
  return context.tensor(random.floats(shape[0] * shape[1]), shape, { dtype });
}

/** Each step takes rows of `WIDTH` to as many others, and is large enough for workers. */
const STEPS = {
  layer(x, { random, up, down }) {
    const precision = random.pick(["highest", "low"]);
    const wide = x.matmul(up, { transposeB: true, precision }).activate(random.pick(["gelu", "silu"]));
    return wide.matmul(down, { transposeB: true, alpha: 1 / 32 }).add(x);
  },
  plain: (x, { square, row }) => x.matmul(square, { bias: row }).mul(row).add(0.5),
  flipped: (x, { square }) => square.matmul(x, { transposeB: true, transposeA: true }).transpose(),
  functions: (x, { row }) => x.abs().add(1).pow(0.7).sin().mul(row).exp(),
  softmax: (x) => x.add(x).softmax().mul(50),
  attention(x, { random, cache }) {
    const keys = cache.slice(0, random.int(x.shape[0], cache.shape[0]));
    const mask = random.chance() ? keys.sum([1, 2]) : undefined;
    return x.reshape([-1, 8, 32]).attention(keys, keys, { mask, causal: random.chance() }).reshape(x.shape);
  },
  update(x, { random, square }) {
    square.write(random.floats(WIDTH), { row: random.int(0, WIDTH - 1) });
    return x;
  },
};

async function program(context, seed) {
  const [random, results] = [generator(seed), []];
  const hidden = WIDTH * random.int(2, 9);
  const state = {
    up: weights(context, random, [hidden, WIDTH], random.pick(DTYPES)),
    down: weights(context, random, [WIDTH, hidden], random.pick(DTYPES)),
    square: weights(context, random, [WIDTH, WIDTH], random.pick(DTYPES.slice(0, 3))),
    row: context.tensor(random.floats(WIDTH), [WIDTH]),
    cache: context
      .tensor(random.floats(9000 * 64), [9000, 2, 32], { dtype: random.pick(["f32", "f16", "q8_0"]) })
      .slice(0, random.pick([700, 700, 9000])),
  };
  for (let round = 0; round < 5; round++) {
    const rows = random.pick([1, 1, 3, 9, 17, 40, 130, 300]);
    const read = context.scope(() => {
      let x = context.tensor(random.floats(rows * WIDTH), [rows, WIDTH]);
      for (let step = 0; step < 5; step++)
        x = random
          .pick(Object.values(STEPS))(x, { random, ...state })
          .rmsNorm();
      return x.read();
    });
    results.push(await read);
  }
  for (const tensor of Object.values(state)) tensor.dispose();
  return results;
}

test("random programs give the same bits on 1, 3 and 8 threads, with workers killed at random", async () => {
  const seeds = [...Array(traits.has("long") ? 40 : 5).keys()];
  const [alone, expected, random] = [await fresh({ backend: "cpu", threads: 1 }), [], generator(0)];
  for (const seed of seeds) expected.push(await program(alone, seed));
  assert(expected.flat().every((values) => values.every(Number.isFinite)));
  const sent = countJobs();
  let kills = 0;
  onJobs((worker) => {
    if (!random.chance(0.06)) return;
    if (++kills % 4 === 0) worker.terminate();
    else fail(worker);
  });
  for (const threads of [3, 8]) {
    const { context } = await withWorkers(threads);
    for (const seed of seeds) {
      for (const [round, values] of (await program(context, seed)).entries())
        exact(values, expected[seed][round], `program ${seed} on ${threads} threads`);
    }
  }
  assert(kills >= 4, `only ${sent.jobs} jobs and ${kills} kills`);
});

needs("shared memory", crossOriginIsolated, () => {
  test("inputs that several workers need are broadcast while there is room, by one call at a time", async () => {
    const [{ context, workers }, random] = [await withWorkers(4), generator(4)];
    const { broadcast } = workers[0];
    async function multiply(m, k, n) {
      const [a, b] = [random.floats(m * k), random.floats(k * n)];
      closeAtSamples(await context.matmul(a, b, { m, k, n }), a, b, { m, k, n }, 2000);
    }
    broadcast.fill(NaN);
    await eventually(() => multiply(256, 256, 256).then(() => !Number.isNaN(broadcast[256 ** 2 - 1])));
    assert(Number.isNaN(broadcast[256 ** 2]), "an input was copied twice");
    // The first has more than there is room for.
    const atOnce = () => Promise.all([multiply(800, 3000, 800), multiply(300, 700, 500), multiply(256, 256, 256)]);
    await eventually(() => atOnce().then(() => !Number.isNaN(broadcast[broadcast.length * 0.75])));
  });
});

test("attention, softmax and costly functions are shared, and copies are not", async () => {
  const [{ context }, sent] = [await withWorkers(3), countJobs()];
  const x = context.tensor(generator(1).floats(1 << 19), [512, 16, 64]);
  const isShared = async (operation) => {
    const before = sent.jobs;
    await operation().read();
    return sent.jobs > before;
  };
  for (const operation of [() => x.attention(x, x), () => x.softmax(), () => x.activate("gelu")])
    await eventually(() => isShared(operation));
  for (const operation of [() => x.transpose(), () => x.add(x)]) assert(!(await isShared(operation)), `${operation}`);
});

test("workers keep weights that are used again, for any few rows, until those are written", async () => {
  const [{ context }, sent, random] = [await withWorkers(3), countJobs(), generator(2)];
  const [k, n] = [2048, 3072];
  const values = random.floats(n * k);
  const matrix = context.tensor(values, [n, k]);
  /** Gives the share of the weights that a product sends. */
  async function multiply(m) {
    const [x, before] = [random.floats(m * k), sent.words];
    const result = await context.tensor(x, [m, k]).matmul(matrix, { transposeB: true }).read();
    closeAtSamples(result, x, values, { m, k, n, transposeB: true });
    return (sent.words - before) / values.length;
  }
  for (let edition = 0; edition < 2; edition++) {
    equal(await multiply(1), 0);
    const before = sent.words;
    // The calling thread takes over what a slow worker has not been sent, so only its first tiles are certain.
    await eventually(() => multiply(1).then(() => sent.words - before > values.length / 8));
    for (const m of [1, 3, 24, 1, 1, 1]) await eventually(async () => (await multiply(m)) > 0);
    // The workers' share is at most two thirds. Part of it may have come late, but none of it twice.
    const share = (sent.words - before) / values.length;
    assert(share < 0.8, `${share} of the weights were sent`);
    values.set(random.floats(n * k));
    matrix.write(values);
  }
});

for (const [device, agent, n] of [
  ["a computer", "", 3500],
  ["a phone", "Android", 875],
]) {
  test(`what workers keep is bounded on ${device}, and a tensor that is disposed of makes room`, async () => {
    Object.defineProperty(navigator, "userAgent", { value: `${navigator.userAgent} ${agent}`, configurable: true });
    after(() => delete navigator.userAgent);
    const { context } = await withWorkers(2);
    const sent = countJobs();
    const k = 4096;
    const x = context.tensor(generator(3).floats(k), [k]);
    // One worker keeps 64 MiB, or 16 on a phone, which has room for its half of two of these.
    const matrices = [0, 1, 2].map(() => context.zeros([n, k]));
    async function isKept(matrix) {
      await matrix.matmul(x).read();
      const before = sent.jobs;
      await matrix.matmul(x).read();
      return sent.jobs > before;
    }
    for (const matrix of matrices.slice(0, 2)) await eventually(() => isKept(matrix));
    assert(!(await isKept(matrices[2])));
    matrices[0].dispose();
    await eventually(() => isKept(matrices[2]));
  });
}

test("contexts that share workers each find their own weights there", async () => {
  const { context, createContext, workers } = await withWorkers(2);
  const other = await createContext({ backend: "cpu", threads: 2 });
  after(() => other.dispose());
  const sent = countJobs();
  const sizes = { m: 1, k: 2048, n: 3072, transposeB: true };
  const steps = [context, other].map((own, seed) => {
    const [x, values] = operands(generator(seed), sizes);
    const matrix = own.tensor(values, [sizes.n, sizes.k]);
    return async () => closeAtSamples(await matrix.matmul(own.tensor(x)).read(), x, values, sizes);
  });
  await eventually(() => Promise.all(steps.map((step) => step())).then(() => sent.jobs > 30));
  equal(workers.length, 2);
});
