// What each module serves, and what they share. These leave the tuner at work, so they run after the tests that count calls to WebGPU.

import { checkRandomArrays, operands } from "../cases.js";
import { disguiseAdapters, spy, withFewTiles } from "../devices.js";
import { after, assert, equal, failureOf, freshCopy, freshModule, test } from "../harness.js";
import { dense, identity, rowsOf, uniform } from "../matrices.js";
import { close, closeAtSamples, generator } from "../reference.js";
import { A, B, countJobs, LARGE, spyOnWorkers } from "../workers.js";

test("products and linear algebra at once open one device, and start no more workers than threads", async () => {
  const threads = 3;
  Object.defineProperty(navigator, "hardwareConcurrency", { value: threads, configurable: true });
  after(() => delete navigator.hardwareConcurrency);
  const devices = spy(GPUAdapter.prototype, "requestDevice");
  const workers = spyOnWorkers();
  const sent = countJobs();
  const folder = freshCopy();
  const { createContext, matmul } = await import(`${folder}/index.js`);
  const linalg = await import(`${folder}/linalg.js`);
  const a = dense(uniform(generator(1), 400, 400));
  const all = async () => {
    const [product, square, solution, ...inverses] = await Promise.all([
      matmul(A, B, { ...LARGE, backend: "cpu" }),
      matmul([3], [3], { m: 1, k: 1, n: 1, backend: "webgpu" }),
      linalg.solve([[4]], [2], { backend: "webgpu" }),
      ...[0, 1, 2, 3].map(() => linalg.inverse(a)),
    ]);
    closeAtSamples(product, A, B, LARGE);
    equal([square, solution], [[9], [0.5]]);
    close(rowsOf(await linalg.matmul(a, inverses[3])).flat(), identity(400).flat(), "A A⁻¹", 1e-9);
  };
  await all();
  const context = await createContext({ backend: "cpu" });
  after(() => context.dispose());
  const [onContext] = await Promise.all([context.matmul(A, B, LARGE), all()]);
  closeAtSamples(onContext, A, B, LARGE);
  equal([devices.length, workers.length, sent.jobs > 8], [1, threads, true]);
});

test("linear algebra fetches the GPU's script and module only for a call that goes there", async () => {
  const folder = freshCopy();
  const downloads = spy(globalThis, "fetch");
  const names = () => downloads.map(([url]) => /([\w-]+?)(-relaxed)?\.wasm/.exec(url)[1]);
  const { solve } = await import(`${folder}/linalg.js`);
  equal([await solve([[4]], [2]), names()], [[0.5], ["tilemul-linalg"]]);
  equal([await solve([[4]], [2], { backend: "webgpu" }), names()], [[0.5], ["tilemul-linalg", "tilemul"]]);
});

test("the modules without tensors serve every kind of call on arrays", async () => {
  const [downloads, { add, matmul }, random] = [spy(globalThis, "fetch"), await freshModule(), generator(1)];
  disguiseAdapters();
  withFewTiles();
  for (const backend of ["cpu", "webgpu", "auto"]) {
    const context = { matmul: (a, b, options) => matmul(a, b, { ...options, backend }) };
    for (let turn = 0; turn < (backend === "cpu" ? 100 : 4); turn++) await checkRandomArrays(context, random, 70);
    // These are large enough for workers, the router, split sums and the tuner.
    for (const sizes of [
      { m: 1100, k: 500, n: 1030 },
      { m: 2, k: 40_000, n: 50 },
      { m: 2, k: 900, n: 50, transposeB: true },
    ]) {
      const [a, b] = operands(random, sizes);
      closeAtSamples(await context.matmul(a, b, { ...sizes, precision: "low" }), a, b, sizes);
    }
    const out = Float32Array.of(1, 2);
    equal(await add(out, [1, 1], { backend, out, onProgress() {} }), [2, 3]);
    assert(/^SHAPE_MISMATCH/.test(await failureOf(add([1], [], { backend }))));
  }
  equal(
    downloads.map(([url]) => /tilemul-(cpu|gpu)/.exec(url)?.[1]),
    ["cpu", "gpu"],
  );
});

test("calls under way go on when a context brings in the whole module", async () => {
  const [{ createContext, matmul }, sizes] = [await freshModule(), { m: 700, k: 900, n: 800 }];
  const [a, b] = operands(generator(2), sizes);
  await matmul([1], [1], { m: 1, k: 1, n: 1, backend: "webgpu" });
  let [context, calls] = [undefined, 0];
  const keepBusy = async (backend) => {
    for (; !context; calls++) closeAtSamples(await matmul(a, b, { ...sizes, backend }), a, b, sizes, 20);
  };
  const busy = Promise.all(["cpu", "webgpu"].map(keepBusy));
  context = await createContext({ backend: "cpu" });
  equal(await context.tensor([1, 3], [2], { dtype: "f16" }).mean(0).read(), [2]);
  await busy;
  assert(calls >= 2);
  closeAtSamples(await matmul(a, b, { ...sizes, backend: "cpu" }), a, b, sizes, 20);
  context = await createContext({ backend: "webgpu" });
  equal(await context.tensor([1, 3], [2], { dtype: "f16" }).mean(0).read(), [2]);
  context.dispose();
});
