// What the planner saves, counted in calls to WebGPU.

import { dropSubmit, spy, spyOnMemory, spyOnSubmits } from "../devices.js";
import { assert, equal, fresh, onEachBackend, rejects, shared, test, tune } from "../harness.js";
import { close, generator } from "../reference.js";

test("a chain is one dispatch, and changing its constants compiles nothing", async () => {
  const [context, values] = [await shared("webgpu"), generator(1).floats(24)];
  using x = context.tensor(values, [4, 6]);
  const run = (rate) => context.scope(() => x.mul(rate).add(x).div(3).activate("tanh").sub(rate).read());
  await run(0.5);
  const [dispatches, shaders] = [
    spy(GPUComputePassEncoder.prototype, "dispatchWorkgroups"),
    spy(GPUDevice.prototype, "createShaderModule"),
  ];
  for (const rate of [0, 1, -2.5]) {
    close(
      await run(rate),
      Float64Array.from(values, (value) => Math.tanh((value * rate + value) / 3) - rate),
    );
  }
  equal([dispatches.length, shaders.length], [3, 0]);
});

test("the temporaries of a scope share a few buffers, whatever its sizes", async () => {
  const context = await fresh({ backend: "webgpu" });
  const table = context.zeros([64, 256]);
  const run = (rows) =>
    context.scope(() => {
      let x = table.slice(0, rows);
      for (let layer = 0; layer < 12; layer++) x = x.softmax();
      return x.slice(0, 1).read();
    });
  await run(1);
  const [memory, buffers] = [spyOnMemory(), spy(GPUDevice.prototype, "createBuffer")];
  for (let rows = 64; rows > 56; rows--) close(await run(rows), Array(256).fill(1 / 256));
  assert(memory.peak < 4 * 64 * 256 * 4 && buffers.length <= 4, `${memory.peak} bytes in ${buffers.length} buffers`);
});

test("a step over a growing cache makes no new bind group, and submits once", async () => {
  const context = await fresh({ backend: "webgpu" });
  tune(context, {});
  const [cache, x] = [context.zeros([64, 8]), context.tensor(generator(1).floats(8), [1, 8])];
  const step = (row) =>
    context.scope(() => {
      cache.write(x.mul(2).add(row), { row });
      return cache
        .slice(0, row + 1)
        .softmax()
        .slice(row)
        .read();
    });
  for (const row of [0, 1, 2]) await step(row);
  const [groups, submits] = [spy(GPUDevice.prototype, "createBindGroup"), spyOnSubmits()];
  for (let row = 3; row < 8; row++) await step(row);
  equal([groups.length, submits()], [0, 5]);
});

test("a failure reaches what was computed from it, through steps that were fused away", async () => {
  const context = await fresh({ backend: "webgpu" });
  const good = context.tensor([1], [1]);
  await good.add(1).read();
  dropSubmit();
  const bad = good.add(1);
  bad.gpuBuffer();
  const [spoilt, sound] = context.scope(() => [bad, good].map((x) => good.mul(x.add(1)).add(1).read()));
  await rejects(spoilt, "GPU_ERROR", /dropped/);
  equal(await sound, [3]);
});

onEachBackend("a step that is fused into a later one reads its input as it was", async (context) => {
  using x = context.tensor([1, 2], [2]);
  const read = context.scope(() => {
    const doubled = x.mul(2);
    x.write([10, 20]);
    return doubled.add(x).read();
  });
  equal(await read, [12, 24]);
});

test("a scope of very many operations stores no more results than a short one", async () => {
  const context = await shared("webgpu");
  const created = spy(GPUDevice.prototype, "createBuffer");
  const sum = context.scope(() => {
    let x = context.zeros([4]);
    for (let step = 0; step < 12_000; step++) x = x.add(1);
    return x.read();
  });
  equal(await sum, Array(4).fill(12_000));
  assert(created.length < 20, `${created.length} buffers`);
});
