// A browser that drops work, and a driver that miscompiles, with no error from either.

import { FORMATS } from "../blocks.js";
import { checkArrays, checkTensors, operands } from "../cases.js";
import { applicationDevice, dropSubmit, patch } from "../devices.js";
import { assert, equal, fresh, rejects, shared, test, tune, tunerIdle } from "../harness.js";
import { close, generator, product } from "../reference.js";

test("a dropped submit does not give the result of the call before", async () => {
  const device = await applicationDevice();
  const [strict, lenient] = [await fresh({ device, backend: "webgpu" }), await fresh({ device })];
  tune(lenient, { gpuFirst: true });
  for (const context of [strict, lenient]) equal(await context.add([1, 2], [10, 20]), [11, 22]);
  const restore = patch(GPUQueue.prototype, "submit", (original) => original([]));
  await rejects(strict.add([5, 5], [5, 5]), "GPU_ERROR", /dropped/);
  equal(await lenient.add([5, 5], [5, 5]), [10, 10]);
  restore();
  equal(await strict.add([5, 5], [5, 5]), [10, 10]);
});

test("a dropped submit fails what rests on it, however far back, and nothing else", async () => {
  const context = await fresh({ backend: "webgpu" });
  const start = context.tensor([1], [1]);
  const earlier = start.add(1);
  earlier.gpuBuffer();
  dropSubmit();
  let [bad, good] = [start.add(2), start];
  bad.gpuBuffer();
  // More submits than the ring of breadcrumbs has slots.
  for (let step = 0; step < 600; step++) {
    [bad, good] = [bad.add(1), good.add(1)];
    bad.gpuBuffer();
  }
  equal([await good.read(), await earlier.read()], [[601], [2]]);
  await rejects(bad.read(), "GPU_ERROR", /dropped/);
});

test("a dropped read-back leaves its tensor whole", async () => {
  const context = await fresh({ backend: "webgpu" });
  const x = context.tensor([1], [1]).add(1);
  x.gpuBuffer();
  dropSubmit();
  await rejects(x.read(), "GPU_ERROR", /dropped/);
  equal(await x.read(), [2]);
});

test("an upload that is dropped with the writes around it is noticed", async () => {
  const context = await fresh({ backend: "webgpu" });
  const restore = patch(GPUQueue.prototype, "writeBuffer", () => {});
  const x = context.tensor([1], [1]);
  restore();
  await rejects(x.read(), "GPU_ERROR", /dropped/);
});

/** Makes the product kernels that hold `mark` wrong in the last column only. */
function miscompile(mark) {
  patch(GPUDevice.prototype, "createShaderModule", (original, { code }) => {
    const wrong = "var value = sums + select(vec4f(), vec4f(1.0), cols == vec4u(params.extent.n - 1u));";
    return original({ code: mark.test(code) ? code.replace("var value = sums;", wrong) : code });
  });
}

const KERNELS = [
  ["the simple kernel", /var sums = vec4f\(\);\nfor \(var depth/, { m: 5, k: 3, n: 7 }],
  ["GEMV", /const ROWS =/, { m: 1, k: 100, n: 70 }],
  ["the plain tile", /var sum = vec4f/, { m: 30, k: 30, n: 30 }],
  ["the tiles in registers", /fn multiply\(steps/, { m: 330, k: 330, n: 330 }],
  ["the sum of a split k", /partials/, { m: 12, k: 5000, n: 12 }],
];

for (const [name, mark, sizes] of KERNELS) {
  test(`when ${name} is miscompiled, another answers, and info says so`, async () => {
    miscompile(mark);
    const context = await fresh({ backend: "webgpu" });
    tune(context, {});
    const before = context.explain(sizes).kernel;
    await checkArrays(context, generator(1), sizes);
    assert(context.explain(sizes).kernel !== before, before);
    assert(/wrong answer/.test(context.info.fallbacks[0].reason));
    await checkTensors(context, generator(2), sizes);
  });
}

test("tensors that rest on a miscompiled kernel fail, and later ones are right", async () => {
  miscompile(/const ROWS =/);
  const context = await fresh({ backend: "webgpu" });
  const sizes = { m: 1, k: 100, n: 70 };
  const [a, b] = operands(generator(1), sizes);
  const [left, right] = [context.tensor(a, [1, 100]), context.tensor(b, [100, 70])];
  const [first, second, other] = [left.matmul(right), left.matmul(right).add(1), left.add(1)];
  for (const tensor of [second, first]) await rejects(tensor.read(), "GPU_ERROR", /wrong answer/);
  close(
    await other.read(),
    a.map((x) => x + 1),
  );
  close(await left.matmul(right).read(), product(a, b, sizes));
});

test('when every kernel is miscompiled, "auto" answers on the CPU and "webgpu" rejects', async () => {
  miscompile(/./);
  const [device, sizes] = [await applicationDevice(), { m: 12, k: 12, n: 12 }];
  const [strict, lenient] = [await fresh({ device, backend: "webgpu" }), await fresh({ device })];
  tune(lenient, { gpuFirst: true });
  for (let call = 0; call < 2; call++)
    await rejects(checkArrays(strict, generator(1), sizes), "GPU_ERROR", /wrong answer/);
  await checkArrays(lenient, generator(1), sizes);
  equal(lenient.info.fallbacks.at(-1).from, "webgpu");
});

test("the tuner does not switch to a miscompiled tile", async () => {
  // This also makes them the fastest.
  patch(GPUDevice.prototype, "createShaderModule", (original, { code }) => {
    const isSound = /const TILE_N = 32u/.test(code) && /fn multiply\(steps/.test(code);
    return original({
      code: isSound ? code : code.replaceAll(/multiply\(step\);|multiply\(k \+ QUAD, vec4\(true\)\);/g, ""),
    });
  });
  const context = await fresh({ backend: "webgpu" });
  const [a, b] = [context.zeros([400, 300]), context.zeros([300, 400])];
  for (let call = 0; call < 24; call++) a.matmul(b).dispose();
  await context.sync();
  await tunerIdle(context);
  assert(context.info.fallbacks.length >= 2);
  const { kernel } = context.explain({ m: 400, k: 300, n: 400 });
  assert(/^tiled-\d+x32x4-.*-registers$/.test(kernel), kernel);
});

test("a driver that flushes subnormal f16 changes no value", async () => {
  const flushing = `fn flushing(pair: u32) -> vec2f {
    let values = unpack2x16float(pair); return select(values, vec2f(), abs(values) < vec2f(0x1p-14f)); }`;
  patch(GPUDevice.prototype, "createShaderModule", (original, { code }) =>
    original({ code: code.replaceAll("unpack2x16float", "flushing") + flushing }),
  );
  const [gpu, cpu] = [await fresh({ backend: "webgpu" }), await shared("cpu")];
  const halves = Uint16Array.from({ length: 1 << 16 }, (_, bits) => bits);
  const [actual, expected] = await Promise.all(
    [gpu, cpu].map((it) => it.fromBytes(halves, [1 << 16], { dtype: "f16" }).read()),
  );
  assert(
    actual.every((value, bits) => Object.is(value, expected[bits])),
    "some f16 is read wrongly",
  );

  const [sizes, random] = [{ m: 1, k: 256, n: 8, transposeB: true }, generator(1)];
  for (const [dtype, blockBytes, scalesAt] of [
    ["q8_0", 34, [0]],
    ["q4_k", 144, [0, 2]],
    ["q6_k", 210, [208]],
  ]) {
    const bytes = Uint8Array.from({ length: (2048 / FORMATS[dtype].block) * blockBytes }, () => random.int(0, 255));
    for (let start = 0; start < bytes.length; start += blockBytes)
      for (const at of scalesAt) bytes[start + at + 1] &= 3;
    const [x, weights] = [random.floats(256), await cpu.fromBytes(bytes, [8, 256], { dtype }).read()];
    const y = gpu.tensor(x, [1, 256]).matmul(gpu.fromBytes(bytes, [8, 256], { dtype }), { transposeB: true });
    close(await y.read(), product(x, weights, sizes), dtype);
  }
  equal(gpu.info.fallbacks, []);
});
