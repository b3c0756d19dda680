// How work reaches the device, and what it leaves behind there.

import { applicationDevice, patch, spy, spyOnMemory, spyOnSubmits } from "../devices.js";
import {
  assert,
  createContext,
  equal,
  eventually,
  fresh,
  isFirefox,
  needs,
  nextTask,
  onEachBackend,
  rejects,
  shared,
  test,
  throws,
  tune,
} from "../harness.js";
import { close, generator, product } from "../reference.js";

test("a three-layer MLP is one upload, one submit and one read, and its memory stays flat", async () => {
  const context = await fresh({ backend: "webgpu" });
  const random = generator(1);
  const input = random.floats(2 * 12);
  let expected = input;
  const layers = [
    [12, 16, "relu"],
    [16, 16, "tanh"],
    [16, 4],
  ].map(([k, n, activation]) => {
    const [weights, bias] = [random.floats(k * n), random.floats(n)];
    expected = product(expected, weights, { m: 2, k, n, bias, activation });
    return [context.tensor(weights, [k, n]), { bias: context.tensor(bias, [n]), activation }];
  });
  const round = () =>
    context.scope(() => layers.reduce((x, layer) => x.matmul(...layer), context.tensor(input, [2, 12])).read());
  close(await round(), expected);
  await round();

  const before = context.memory();
  const [submits, maps, writes] = [
    spyOnSubmits(),
    spy(GPUBuffer.prototype, "mapAsync"),
    spy(GPUQueue.prototype, "writeBuffer"),
  ];
  const made = spy(GPUDevice.prototype, "createBuffer");
  for (let count = 0; count < 1000; count++) close(await round(), expected);
  const uploads = writes.filter(([buffer]) => !(buffer.usage & GPUBufferUsage.UNIFORM));
  equal([uploads.length, submits(), maps.length, made.length], [1000, 1000, 1000, 0]);
  equal(context.memory(), before);
});

test("a call on arrays computes and reads back in one submit, and compiles once", async () => {
  const context = await shared("webgpu");
  const call = (m) => context.matmul(new Float32Array(m * 8), new Float32Array(64), { m, k: 8, n: 8 });
  await call(8);
  const [submits, compiled] = [spyOnSubmits(), spy(GPUDevice.prototype, "createShaderModule")];
  await call(12);
  equal([submits(), compiled.length], [1, 0]);
});

test("queued work is submitted at the end of the task, or when enough has gathered", async () => {
  const context = await shared("webgpu");
  const sum = context.tensor([0], [1]);
  // A submit waits for its shaders, so they are compiled first.
  await sum.add(1).add(1).read();
  const submits = spyOnSubmits();
  sum.add(1).add(1);
  equal(submits(), 0);
  await nextTask();
  equal(submits(), 1);
  for (let count = 0; count < 3000; count++) context.scope(() => sum.add(context.tensor([1], [1]), { out: sum }));
  assert(submits() > 2 && submits() < 100, `${submits()} submits`);
  await context.sync();
  equal(await sum.read(), [3000]);
});

test("memory stays bounded over 2,000 sizes, and nothing is left after dispose", async () => {
  const device = await applicationDevice();
  const memory = spyOnMemory();
  const context = await fresh({ device, backend: "webgpu" });
  const values = generator(2).floats(100_000);
  for (let call = 1; call <= 2000; call++) {
    const part = values.subarray(0, call * 44);
    equal((await context.add(part, part)).at(-1), 2 * part.at(-1));
  }
  assert(memory.peak < 64 << 20, `${memory.peak} bytes`);
  context.zeros([1000]);
  context.dispose();
  equal(memory.bytes, 0);
});

test("the pool has a cap, and empties when idle", async () => {
  const memory = spyOnMemory();
  const context = await fresh({ backend: "webgpu" });
  const tensors = Array.from({ length: 5 }, () => context.zeros([25_000_000]));
  for (const tensor of tensors) tensor.dispose();
  const { pooledBytes } = context.memory();
  assert(pooledBytes > 0 && pooledBytes <= 384 << 20, `${pooledBytes} bytes`);
  await eventually(() => context.memory().pooledBytes === 0 && memory.bytes === 0);
});

// Only Chromium can be told to collect garbage.
needs("gc()", !isFirefox, () => {
  // A collection from a task of its own finds no stale pointer on the stack.
  const collectGarbage = () => globalThis.gc({ type: "major", execution: "async" });

  test("contexts on the application's device are collected once disposed of", async () => {
    const device = await applicationDevice();
    const make = async () => {
      const context = await createContext({ device, backend: "webgpu" });
      await context.zeros([1]).read();
      context.dispose();
      return new WeakRef(context);
    };
    const contexts = [];
    for (let count = 0; count < 50; count++) contexts.push(await make());
    await eventually(() => contexts.filter((context) => context.deref()).length <= 1, collectGarbage);
  });

  onEachBackend("a forgotten tensor is freed", async (_, backend) => {
    const context = await fresh({ backend });
    (() => context.zeros([1000]).slice(1))();
    equal(context.memory().tensors, 2);
    await eventually(() => context.memory().liveBytes === 0, collectGarbage);
  });
});

test("buffers pass both ways on the application's device, which outlives the context", async () => {
  const device = await applicationDevice();
  const handler = device.onuncapturederror;
  const context = await fresh({ device });
  equal([context.device === device, context.info.backend], [true, "webgpu"]);
  const { COPY_SRC, COPY_DST, STORAGE, VERTEX, MAP_READ } = GPUBufferUsage;
  const source = device.createBuffer({ size: 20, usage: COPY_SRC | COPY_DST });
  const sink = device.createBuffer({ size: 8, usage: COPY_DST | MAP_READ });
  device.queue.writeBuffer(source, 0, Float32Array.of(0, 1, 2, 3, 4));
  throws(() => context.fromBuffer(source, [6]), "SHAPE_MISMATCH", /24 bytes/);
  throws(() => context.fromBuffer(source, [1], { offset: 2 }), "INVALID_ARGUMENT", /^offset/);
  throws(() => context.fromBuffer(source, [1], { offset: 1e20 }), "INVALID_ARGUMENT", /^offset/);
  throws(() => context.fromBuffer(source, [1], { offset: 2 ** 32 }), "SHAPE_MISMATCH");
  throws(() => context.fromBuffer(sink, [1]), "INVALID_ARGUMENT", /COPY_SRC/);
  const tensor = context.fromBuffer(source, [2, 2], { offset: 4 });
  source.destroy();
  await rejects(context.fromBuffer(source, [1]).read(), "GPU_ERROR");

  const whole = tensor.gpuBuffer();
  const { buffer, offset, size } = tensor.matmul(tensor, { out: tensor }).slice(1).gpuBuffer();
  equal([buffer === whole.buffer, whole.offset, buffer.usage], [true, 0, STORAGE | COPY_SRC | COPY_DST | VERTEX]);
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, offset, sink, 0, size);
  device.queue.submit([encoder.finish()]);
  context.dispose();
  await sink.mapAsync(GPUMapMode.READ);
  equal(new Float32Array(sink.getMappedRange()), [15, 22]);
  assert(device.onuncapturederror === handler);
});

test("submits in flight are bounded, and work that is held back keeps its order", async () => {
  const context = await fresh({ backend: "webgpu" });
  const [sum, step] = [context.zeros([1]), context.zeros([1])];
  await sum.add(step, { out: sum }).read();
  // The GPU seems to finish nothing until it is let.
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  patch(GPUQueue.prototype, "onSubmittedWorkDone", (original) => released.then(original));
  const submits = spyOnSubmits();
  for (let count = 1; count <= 200; count++) {
    step.write([count]);
    sum.add(step, { out: sum });
    await null;
    await null;
  }
  const read = sum.read();
  await eventually(() => submits() > 8);
  assert(submits() <= 40, `${submits()} submits`);
  release();
  equal(await read, [20_100]);
});

test("calls on arrays keep to 256 MiB on a phone, however many run and whatever ran before", async () => {
  Object.defineProperty(navigator, "userAgent", { value: `${navigator.userAgent} Android`, configurable: true });
  const device = await applicationDevice();
  Object.defineProperty(device, "adapterInfo", { value: { vendor: "disguised" } });
  const context = await fresh({ device, backend: "webgpu" }).finally(() => delete navigator.userAgent);
  tune(context, {});
  const [memory, values] = [spyOnMemory(), generator(3).floats(4100 * 1024)];
  for (const [count, m] of [
    [14, 4100],
    [120, 257],
  ]) {
    const [a, b, sizes] = [values.subarray(0, m * 1024), values.subarray(0, 1024), { m, k: 1024, n: 1 }];
    const results = await Promise.all(Array.from({ length: count }, () => context.matmul(a, b, sizes)));
    close(results.at(-1), product(a, b, sizes));
  }
  assert(memory.peak <= 256 << 20, `${memory.peak} bytes`);
});

test("each mapping is asked for its range once, since Safari copies the buffer each time", async () => {
  const [context, asked] = [await fresh({ backend: "webgpu" }), new Set()];
  tune(context, {});
  patch(GPUBuffer.prototype, "getMappedRange", function (original, ...range) {
    assert(!asked.has(this), "asked twice");
    asked.add(this);
    return original(...range);
  });
  patch(GPUBuffer.prototype, "unmap", function (original) {
    asked.delete(this);
    original();
  });
  const ones = new Float32Array(600_000).fill(1);
  equal([(await context.add(ones, ones)).at(-1), await context.tensor([3], [1]).read()], [2, [3]]);
});
