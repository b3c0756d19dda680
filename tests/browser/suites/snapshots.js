// A call sees its inputs as they were when it was made.

import * as linalg from "/package/dist/linalg.js";
import { operands } from "../cases.js";
import { disguiseAdapters, dropSubmit, spyOnMemory } from "../devices.js";
import {
  assert,
  BACKENDS,
  equal,
  fresh,
  freshModule,
  needs,
  onEachBackend,
  rejects,
  test,
  traits,
  tune,
} from "../harness.js";
import { dense, uniform } from "../matrices.js";
import { closeAtSamples, generator } from "../reference.js";

const ONE = { m: 1, k: 1, n: 1 };
const CHANGED = /^a must stay as it was until the call settles/;
const detach = (array) => structuredClone(array, { transfer: [array.buffer] });

/** Makes three calls without waiting, each after `fill`. */
function refilled(fill, call) {
  const calls = [1, 2, 3].map((turn) => {
    fill(turn);
    return call();
  });
  fill(Number.NaN);
  return Promise.all(calls);
}

for (const backend of ["auto", ...BACKENDS]) {
  test(`the first calls of a page each see their own fill (${backend})`, async () => {
    const { add, matmul } = await freshModule();
    const a = new Float32Array(1);
    const both = () => Promise.all([matmul(a, [1], { ...ONE, backend }), add(a, a, { backend })]);
    equal((await refilled((turn) => a.fill(turn), both)).flat(), [[1], [2], [2], [4], [3], [6]]);
  });
}

onEachBackend("each call sees its own fill, at any size and in any kind of array", async (context) => {
  for (const length of [1, 3000, 70_000, 3_000_000]) {
    for (const a of [new Float32Array(length), new Float64Array(length), Array(Math.min(length, 70_000))]) {
      for (const options of [{}, { onProgress() {} }]) {
        const sums = await refilled(
          (turn) => a.fill(turn),
          () => context.add(a, a, options),
        );
        assert(
          sums.every((sum, turn) => sum.every((x) => x === 2 * turn + 2)),
          `${length}`,
        );
      }
    }
  }
  const sizes = { m: 300, k: 700, n: 280 };
  const [a, b] = operands(generator(1), sizes);
  const bias = new Float32Array(sizes.n);
  const fill = (turn) => [a, b, bias].map((array) => array.fill(turn));
  const products = await refilled(fill, () => context.matmul(a, b, { ...sizes, bias }));
  assert(products.every((c, turn) => c.every((x) => x === sizes.k * (turn + 1) ** 2 + turn + 1)));
});

onEachBackend("an input may be transferred or emptied once the call has returned", async (context) => {
  for (const length of [2, 400_000]) {
    const a = new Float32Array(length).fill(1);
    const b = Array(length).fill(2);
    const sum = context.add(a, b);
    detach(a);
    b.length = 0;
    equal(await sum, new Float32Array(length).fill(3));
  }
});

onEachBackend("an upload that outlasts its call's start goes on from a copy", async (context, backend) => {
  // On a GPU, this is more than the staging buffers take at once.
  const sizes = backend === "webgpu" ? { m: 4100, k: 4100, n: 1 } : { m: 1000, k: 5000, n: 5 };
  const [a, b] = operands(generator(2), sizes);
  const expected = await context.matmul(a, b, sizes);
  const copies = [a.slice(), b.slice()];
  const product = context.matmul(...copies, sizes);
  copies.map(detach);
  equal(await product, expected);
});

test("past the bound on copies, a call gives its result or says that its input has changed", async () => {
  const context = await fresh({ backend: "cpu", threads: 1 });
  const sizes = { m: 1000, k: 1000, n: 5 };
  const [a, b] = [new Float32Array(1e6).fill(1), new Float32Array(5000)];
  const calls = () => Array.from({ length: 70 }, (_, turn) => context.matmul(a, b.fill(turn), sizes));
  // The small input still finds room when the large one does not.
  assert((await Promise.all(calls())).every((c, turn) => c.every((x) => x === 1000 * turn)));
  const changed = calls();
  a[0] = 2;
  const outcomes = await Promise.allSettled(changed);
  assert(outcomes.every(({ value }, turn) => !value || value[0] === 1000 * turn));
  assert(outcomes.filter(({ value }) => value).length > 30);
  await rejects(changed.at(-1), "INVALID_ARGUMENT", CHANGED);
});

needs("WebGPU", BACKENDS.includes("webgpu"), () => {
  test("a failed GPU call runs again on its inputs as they were, or says that it cannot", async () => {
    disguiseAdapters();
    const context = await fresh({ backend: "auto" });
    tune(context, { gpuFirst: true });
    const small = Float32Array.of(3);
    await context.matmul(small, small, ONE);
    dropSubmit();
    const square = context.matmul(small, small, ONE);
    small[0] = 0;
    equal(await square, [9]);

    const sizes = { m: 90, k: 90, n: 90 };
    const [a, b] = operands(generator(3), sizes);
    await context.matmul(a, b, sizes);
    dropSubmit();
    closeAtSamples(await context.matmul(a, b, sizes), a, b, sizes);
    dropSubmit();
    const product = context.matmul(a, b, sizes);
    a.fill(0);
    await rejects(product, "INVALID_ARGUMENT", CHANGED);
  });
});

needs("a real GPU", traits.has("real-gpu"), () => {
  test("a thousand calls at once stay within the bound on the GPU's memory", async () => {
    const memory = spyOnMemory();
    const context = await fresh({ backend: "webgpu" });
    tune(context, {});
    const sizes = { m: 2, k: 1_000_000, n: 1 };
    const [a, b] = [new Float32Array(2 * sizes.k).fill(1), new Float32Array(sizes.k).fill(1)];
    const products = await Promise.all(Array.from({ length: 1000 }, () => context.matmul(a, b, sizes)));
    assert(products.every((c) => c[1] === sizes.k) && memory.peak < 2 ** 30, `${memory.peak} bytes`);
  });
});

test("each function of linear algebra sees its own fill", async () => {
  const now = await linalg.synchronous();
  for (const n of [2, 210]) {
    const half = uniform(generator(n), n, n);
    const definite = now.matmul(half, half, { transposeA: true });
    const [rows, flat, b] = [structuredClone(definite), dense(definite), Array(n)];
    const fill = (turn) => {
      rows[1][1] = flat.data[n + 1] = definite[1][1] + turn;
      b.fill(turn);
    };
    for (const [index, [name, call]] of Object.entries(linalg).entries()) {
      if (!now[name]) continue;
      const rest = { matmul: [b], solve: [b], lstsq: [b], pca: [1] }[name] ?? [];
      const a = index % 2 ? rows : flat;
      if (name === "det" && n > 2) continue;
      const results = await refilled(fill, () => call(a, ...rest));
      fill(2);
      equal(results[1], now[name](a, ...rest), name);
    }
  }
  const rows = [[2]];
  const determinant = linalg.det(rows);
  rows.length = 0;
  equal(await determinant, 2);
});

test("a matrix that is too large to copy is watched", async () => {
  const n = 5000;
  const a = { data: new Float64Array(n * n).fill(1), shape: [n, n] };
  const ones = Array(n).fill(1);
  equal((await linalg.matmul(a, ones))[7], n);
  const product = linalg.matmul(a, ones);
  a.data[0] = 2;
  await rejects(product, "INVALID_ARGUMENT", CHANGED);
});
