// The module without tensors. These leave the tuner at work, so they run after the tests that count calls to WebGPU.

import { checkRandomArrays, operands } from "../cases.js";
import { disguiseAdapters, patch, spy, withFewTiles } from "../devices.js";
import { assert, equal, failureOf, freshModule, test } from "../harness.js";
import { closeAtSamples, generator } from "../reference.js";

test("a site that serves only the whole module still works", async () => {
  const { add } = await freshModule();
  patch(globalThis, "fetch", (original, url, ...rest) => original(/arrays/.test(url) ? "/missing" : url, ...rest));
  equal(await add([1], [2]), [3]);
});

test("the module without tensors serves every kind of call on arrays", async () => {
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
    downloads.map(([url]) => /-arrays/.test(url)),
    [true],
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
