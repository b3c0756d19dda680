// What the tuner may and may not do. How good its choices are is for the benchmark.

import { operands } from "../cases.js";
import { applicationDevice, patch, spy, spyOnMemory, spyOnSubmits, withFewTiles } from "../devices.js";
import {
  assert,
  equal,
  fresh,
  freshModule,
  isThorough,
  needs,
  onEachBackend,
  rejects,
  shared,
  test,
  traits,
  tune,
  tunerIdle,
} from "../harness.js";
import { closeAtSamples, generator, sameBits } from "../reference.js";

/** As an ordinary page in Safari or Firefox has. The library reads the clock's step once, hence the new module. */
async function withCoarseClock(options) {
  patch(performance, "now", (original) => Math.floor(original()));
  const { createContext } = await freshModule();
  return createContext(options);
}

test("every tile gives the same bits, with edges, a split, a bias and an activation", async () => {
  const context = await shared("webgpu");
  const random = generator(1);
  const sizes = { m: 70, k: 203, n: 132, transposeB: true, bias: random.floats(132), alpha: 0.3, activation: "silu" };
  const [a, b] = operands(random, sizes);
  // These products underflow to −0, which padding with zeros must not turn to 0.
  const tiny = [a.map(() => 1e-30), b.map(() => -1e-30)];
  let first;
  const tiles = tune(context, {}).filter((name) => name.startsWith("tiled"));
  // An emulated GPU takes seconds to compile each large one.
  const isSmall = (name) =>
    name
      .slice(6)
      .split("x", 2)
      .reduce((rows, cols) => rows * cols) <= 1024;
  for (const kernel of tiles.filter((name, index) => isThorough || index === 0 || isSmall(name))) {
    tune(context, { kernel, splits: 2 });
    const results = [await context.matmul(a, b, sizes)];
    results.push(await context.matmul(...tiny, { m: 70, k: 203, n: 132, transposeB: true }));
    first ??= results;
    for (const [index, result] of results.entries()) sameBits(result, first[index], `${kernel}, case ${index}`);
  }
});

test("unasked tuning keeps the bits, makes no call compile, and stops, on a clock of whole milliseconds", async () => {
  const memory = spyOnMemory();
  const context = await withCoarseClock({ device: await applicationDevice(), backend: "webgpu" });
  const sizes = { m: 200, k: 3000, n: 248 };
  const [a, b] = operands(generator(2), sizes);
  const [left, right] = [context.tensor(a, [200, 3000]), context.tensor(b, [3000, 248])];
  const both = () => Promise.all([context.matmul(a, b, sizes), context.scope(() => left.matmul(right).read())]);
  const first = await both();
  closeAtSamples(first[0], a, b, sizes);
  const compiled = spy(GPUDevice.prototype, "createComputePipelineAsync");
  const check = async () => {
    for (const [index, result] of (await both()).entries()) sameBits(result, first[index], "the bits changed");
  };
  // A software GPU is tuned only for a product that has cost it some time.
  for (let call = 0; call < 4; call++) await check();
  await tunerIdle(context);
  assert(compiled.length >= 3, `${compiled.length} candidates`);

  await check();
  await tunerIdle(context);
  const [modules, submits] = [spy(GPUDevice.prototype, "createShaderModule"), spyOnSubmits()];
  for (let call = 0; call < 4; call++) await check();
  const before = submits();
  await tunerIdle(context);
  equal([modules.length, submits()], [0, before]);
  context.dispose();
  equal(memory.bytes, 0);
});

// A software GPU is tuned only for costly products.
needs("a real GPU", traits.has("real-gpu"), () => {
  test("small products are tuned in a loop that never leaves the GPU idle, and keep their bits", async () => {
    const [context, random] = [await fresh({ backend: "webgpu" }), generator(4)];
    const shapes = [256, 1024].map((n) => ({ m: 16, k: 256, n }));
    const [x, ...weights] = [[16, 256], ...shapes.map(({ k, n }) => [k, n])].map((shape) =>
      context.tensor(random.floats(shape[0] * shape[1]), shape),
    );
    const step = () => Promise.all(context.scope(() => weights.map((matrix) => x.matmul(matrix).read())));
    const isUntuned = (sizes) => context.explain(sizes).kernel.includes("plain");
    assert(shapes.every(isUntuned));
    const first = await step();
    for (let count = 0; shapes.some(isUntuned); count++) {
      assert(count < 50_000, "a product is still on its default tile");
      await step();
    }
    for (const [index, result] of (await step()).entries()) sameBits(result, first[index], "the bits changed");
  });
});

test("calls on arrays compile nothing on the queue", async () => {
  const context = await fresh({ backend: "webgpu" });
  const blocking = spy(GPUDevice.prototype, "createComputePipeline");
  equal(await context.matmul([1, 2], [3, 4], { m: 1, k: 2, n: 1 }), [11]);
  equal(await context.add([1], [2]), [3]);
  equal(blocking.length, 0);
});

test("tune gives a profile that another context starts from, unless it is damaged or foreign", async () => {
  withFewTiles();
  const context = await fresh({ backend: "webgpu" });
  const heard = [];
  const profile = JSON.parse(JSON.stringify(await context.tune({ onProgress: (done) => heard.push(done) })));
  assert(
    heard.length > 2 && heard.at(-1) === 1 && heard.every((done, at) => at === 0 || done > heard[at - 1]),
    `${heard}`,
  );

  const shapes = [
    [64, 64, 64],
    [300, 300, 300],
    [2000, 2000, 2000],
    [40, 30_000, 40],
    [100, 900, 500],
    [30, 100, 3000],
  ];
  const kernels = (context) => shapes.map(([m, k, n]) => context.explain({ m, k, n }).kernel);
  const restored = await fresh({ backend: "webgpu", profile });
  equal(kernels(restored), kernels(context));
  const sizes = { m: 40, k: 3000, n: 40 };
  const [a, b] = operands(generator(3), sizes);
  const result = await restored.matmul(a, b, sizes);
  closeAtSamples(result, a, b, sizes);
  sameBits(result, await context.matmul(a, b, sizes), "the restored context adds in another order");

  const untuned = kernels(await fresh({ backend: "webgpu" }));
  assert(`${untuned}` !== `${kernels(context)}`, "tune changed nothing");
  const { measurements } = profile;
  for (const damaged of [
    { ...profile, measurements: measurements.with(1, 2 * measurements[1]) },
    { ...profile, measurements: measurements.slice(0, -1) },
    { ...profile, measurements: [null, {}] },
    { ...profile, release: "0" },
    { ...profile, device: "another" },
    {},
    null,
  ]) {
    equal(kernels(await fresh({ backend: "webgpu", profile: damaged })), untuned);
  }
});

onEachBackend("tune checks its options, and a signal stops it", async (_, backend) => {
  const context = await fresh({ backend });
  await rejects(context.tune({ budget: 1 }), "INVALID_ARGUMENT", /"budget"/);
  const controller = new AbortController();
  const stopped = context.tune({ signal: controller.signal, onProgress: () => controller.abort("enough") });
  equal(await stopped.catch((reason) => reason), "enough");
  equal(await context.add([1], [2]), [3]);
});

test("a loss of the device ends tune", async () => {
  const context = await fresh({ backend: "webgpu" });
  await rejects(context.tune({ onProgress: () => context.device.destroy() }), "DEVICE_LOST");
});
