// A first result waits neither for the GPU nor for its large shaders.

import { operands, randomTensor } from "../cases.js";
import { patch, patchOnce, spy, spyOnSubmits, useDisguisedDevices } from "../devices.js";
import { assert, equal, eventually, failureOf, fresh, freshModule, test } from "../harness.js";
import { closeAtSamples, generator, sameBits } from "../reference.js";

const cube = (size) => ({ m: size, k: size, n: size });
const LARGE = cube(1400);
const never = () => new Promise(() => {});

function spyOnModules() {
  const calls = spy(globalThis, "fetch");
  return () => calls.flatMap(([url]) => /tilemul-(cpu|gpu)/.exec(url)?.[1] ?? []);
}

async function multiplyOnes(matmul, sizes, options) {
  const ones = new Float32Array(sizes.m * sizes.k).fill(1);
  equal((await matmul(ones, ones, { ...sizes, ...options })).at(-1), sizes.k);
}

/** Shaders that match do not finish compiling until `release`. `used` has the code of each that has run. */
function holdShaders(pattern) {
  const codes = new WeakMap();
  const held = { used: new Set(), count: 0 };
  const released = new Promise((resolve) => {
    held.release = resolve;
  });
  patch(GPUDevice.prototype, "createShaderModule", (original, descriptor) => {
    const module = original(descriptor);
    codes.set(module, descriptor.code);
    return module;
  });
  patch(GPUDevice.prototype, "createComputePipelineAsync", async (original, descriptor) => {
    const code = codes.get(descriptor.compute.module);
    if (pattern.test(code)) {
      held.count++;
      await released;
    }
    const pipeline = await original(descriptor);
    codes.set(pipeline, code);
    return pipeline;
  });
  patch(GPUComputePassEncoder.prototype, "setPipeline", (original, pipeline) => {
    held.used.add(codes.get(pipeline));
    original(pipeline);
  });
  held.hasRun = () => [...held.used].some((code) => pattern.test(code));
  return held;
}

test("small products and adds fetch only the CPU's module, and ask for no adapter", async () => {
  const modules = spyOnModules();
  const adapters = spy(GPU.prototype, "requestAdapter");
  const { add, matmul } = await freshModule();
  for (const size of [64, 256]) await multiplyOnes(matmul, cube(size));
  equal((await add(new Float32Array(5e6), new Float32Array(5e6).fill(2))).at(-1), 2);
  equal([modules(), adapters.length], [["cpu"], 0]);
});

test("a large product waits for no adapter, and fetches the GPU's module only if there is one", async () => {
  const modules = spyOnModules();
  for (const answer of [never, async () => null]) {
    patch(GPU.prototype, "requestAdapter", answer);
    await multiplyOnes((await freshModule()).matmul, LARGE);
  }
  equal(modules(), ["cpu", "cpu"]);
});

test("a missing module for the GPU leaves the work to the CPU, and is asked for again", async () => {
  useDisguisedDevices();
  const { matmul } = await freshModule();
  const isOfGpu = (url) => /tilemul-gpu/.test(url);
  const restore = patch(globalThis, "fetch", async (original, url, ...rest) =>
    isOfGpu(url) ? new Response("", { status: 404 }) : original(url, ...rest),
  );
  for (let call = 0; call < 5; call++) await multiplyOnes(matmul, cube(1024));
  const failure = await failureOf(multiplyOnes(matmul, cube(4), { backend: "webgpu" }));
  assert(/^UNAVAILABLE .*tilemul-gpu\.wasm/.test(failure), failure);
  restore();
  await multiplyOnes(matmul, cube(4), { backend: "webgpu" });
});

test("a call waits for no shader, and a later one finds it compiled", async () => {
  useDisguisedDevices();
  const held = holdShaders(/TILE_M/);
  const context = await fresh({ threads: 1 });
  await multiplyOnes(context.matmul, cube(400));
  assert(held.count > 0 && !held.hasRun());
  held.release();
  await eventually(held.hasRun, () => multiplyOnes(context.matmul, cube(400)));
  equal(context.info.fallbacks, []);
});

/** The CPU dawdles over each part of the product, until the GPU has been given work. */
async function slowCall(context, a, b, options) {
  const submits = spyOnSubmits();
  const heard = [];
  const onProgress = (done) => {
    heard.push(done);
    if (submits() > 0) return;
    for (const end = performance.now() + 300; performance.now() < end; );
  };
  const result = await context.matmul(a, b, { ...options, onProgress });
  assert(submits() > 0, "the GPU did not take over");
  assert(heard.at(-1) === 1 && heard.every((done, at) => at === 0 || done > heard[at - 1]), `${heard}`);
  return result;
}

const DEEP = { m: 256, k: 8000, n: 256 };

test("the GPU takes over a slow call, whose result then has only its rounding", async () => {
  useDisguisedDevices();
  const context = await fresh({ threads: 1 });
  const [a, b] = operands(generator(1), DEEP);
  const [left, right] = [a.slice(), b.slice()];
  const running = slowCall(context, left, right, DEEP);
  left.fill(Number.NaN);
  structuredClone(right.buffer, { transfer: [right.buffer] });
  const result = await running;
  closeAtSamples(result, a, b, DEEP);
  sameBits(result, await (await fresh({ backend: "webgpu" })).matmul(a, b, DEEP));
  equal(context.info.fallbacks, []);
});

test("a GPU that fails after taking over hands the call back", async () => {
  useDisguisedDevices();
  const context = await fresh({ threads: 1 });
  const [a, b] = operands(generator(2), DEEP);
  patchOnce(GPUQueue.prototype, "submit", () => context.device.destroy());
  closeAtSamples(await slowCall(context, a, b, DEEP), a, b, DEEP);
  equal(context.info.fallbacks[0].from, "webgpu");
});

test("a signal stops a call that waits to be taken over", async () => {
  patch(GPU.prototype, "requestAdapter", never);
  const stop = new AbortController();
  const onProgress = (done) => done > 0 && stop.abort("enough");
  const call = multiplyOnes((await freshModule()).matmul, LARGE, { signal: stop.signal, onProgress });
  equal(await call.catch((reason) => reason), "enough");
});

test("a first product of tensors runs on a small tile, and keeps its bits on the large one", async () => {
  useDisguisedDevices();
  const held = holdShaders(/a_panel/);
  const context = await fresh({ backend: "webgpu" });
  const random = generator(3);
  const [a, b] = [0, 1].map(() => randomTensor(context, random, [520, 520])[0]);
  const product = () => context.scope(() => a.matmul(b).read());
  const first = await product();
  assert(!held.hasRun());
  held.release();
  await eventually(held.hasRun, product);
  sameBits(await product(), first);
});

test("attention runs on the plain kernel while its tiles compile, with the same bits", async () => {
  useDisguisedDevices();
  const held = holdShaders(/add_special_values/);
  const context = await fresh({ backend: "webgpu" });
  const cases = [
    { tokens: 70, positions: 70, size: 32, valueSize: 32, isMasked: true },
    { tokens: 33, positions: 1100, size: 32, valueSize: 32, isMasked: true, causal: true },
    { tokens: 21, positions: 150, size: 21, valueSize: 70, causal: true, scale: 3 },
  ];
  const attend = ({ tokens, positions, size, valueSize, isMasked, ...options }) =>
    context.scope(() => {
      const random = generator(tokens);
      const tensor = (...shape) => randomTensor(context, random, shape)[0];
      const hidden = random.floats(tokens * positions, 3).map((x, at) => (x < -1 || at < positions ? -Infinity : x));
      const mask = isMasked ? context.tensor(hidden, [tokens, positions]) : undefined;
      const [keys, values] = [size, valueSize].map((last) => tensor(2, positions, 2, last));
      return tensor(2, tokens, 4, size)
        .attention(keys, values, { ...options, mask })
        .read();
    });
  const plain = await Promise.all(cases.map(attend));
  assert(!held.hasRun());
  held.release();
  for (const [index, spec] of cases.entries()) {
    held.used.clear();
    await eventually(held.hasRun, () => attend(spec));
    sameBits(await attend(spec), plain[index], `case ${index}`);
  }
});
