import { operands } from "../cases.js";
import { applicationDevice, disguiseAdapters, patch, patchOnce, spy } from "../devices.js";
import { assert, equal, eventually, fresh, rejects, test, throws, tune } from "../harness.js";
import { close, generator, product } from "../reference.js";

const SIZES = { m: 9, k: 9, n: 9 };

function loseAtSubmit(context) {
  patchOnce(GPUQueue.prototype, "submit", (original, commands) => {
    context.device.destroy();
    original(commands);
  });
}

async function lose({ device }) {
  device.destroy();
  await device.lost;
}

test("every pending call settles, and later ones get a new device", async () => {
  const context = await fresh({ backend: "webgpu" });
  const [first, old] = [context.device, context.tensor([1], [1])];
  loseAtSubmit(context);
  const pending = [old.add(1).read(), old.topk(1), context.add([1], [2])];
  await Promise.all(pending.map((call) => rejects(call, "DEVICE_LOST")));
  equal(await context.add([1], [2]), [3]);
  await context.sync();
  assert(context.device !== first);

  await rejects(old.read(), "DEVICE_LOST");
  await rejects(old.mul(2).read(), "DEVICE_LOST");
  const replacement = context.tensor([4], [1]);
  throws(() => replacement.add(old), "DEVICE_LOST");
  equal(await replacement.add(1).read(), [5]);
});

test("a call whose map never settles ends with the loss", async () => {
  const context = await fresh({ backend: "webgpu" });
  patch(GPUBuffer.prototype, "mapAsync", () => new Promise(() => context.device.destroy()));
  await rejects(context.add([1], [2]), "DEVICE_LOST");
});

test('"auto" finishes on the CPU, also into an input, and then returns to the GPU', async () => {
  disguiseAdapters();
  const context = await fresh({});
  tune(context, { gpuFirst: true });
  const [a, b] = operands(generator(1), SIZES);
  const [expected, first] = [product(a, b, SIZES), context.device];
  loseAtSubmit(context);
  close(await context.matmul(a, b, { ...SIZES, out: a }), expected);
  await context.sync();
  equal([context.info.backend, context.device === first], ["webgpu", false]);
});

test("tries are bounded, after which tensors live on the CPU", async () => {
  disguiseAdapters();
  const context = await fresh({});
  tune(context, { gpuFirst: true });
  let requests = 0;
  patch(GPUAdapter.prototype, "requestDevice", () => Promise.reject(new Error(`refusal ${++requests}`)));
  await lose(context);
  await context.sync();
  for (let call = 0; call < 10; call++) equal(await context.add([1], [2]), [3]);
  equal([requests, context.info.backend, context.device], [3, "cpu", undefined]);
  assert(/refusal/.test(context.info.fallbackReason));
  equal(await context.tensor([1], [1]).add(1).read(), [2]);
});

test("sync tries again when the first replacement was refused", async () => {
  const context = await fresh({ backend: "webgpu" });
  const refused = patchOnce(GPUAdapter.prototype, "requestDevice", () => Promise.reject(new Error("not yet")));
  await lose(context);
  await rejects(context.sync(), "DEVICE_LOST");
  assert(refused());
  await context.sync();
  equal(await context.zeros([1]).add(1).read(), [1]);
});

test("a device that is lost as soon as it opens is not opened for ever", async () => {
  const context = await fresh({ backend: "webgpu" });
  let requests = 0;
  patch(GPUAdapter.prototype, "requestDevice", async (original, descriptor) => {
    requests++;
    const device = await original(descriptor);
    device.destroy();
    return device;
  });
  await lose(context);
  for (let call = 0; call < 8; call++) await rejects(context.add([1], [2]), "DEVICE_LOST");
  equal(requests, 3);
});

test("the application's device is not replaced", async () => {
  const device = await applicationDevice();
  const [strict, lenient] = [await fresh({ device, backend: "webgpu" }), await fresh({ device })];
  tune(lenient, { gpuFirst: true });
  const requests = spy(GPU.prototype, "requestAdapter");
  await lose(strict);
  await rejects(strict.add([1], [2]), "DEVICE_LOST");
  await rejects(strict.sync(), "DEVICE_LOST");
  await rejects(lenient.zeros([1]).read(), "DEVICE_LOST");
  equal([await lenient.add([1], [2]), requests.length], [[3], 0]);
});

test("one sync after a loss gives a working device", async () => {
  const context = await fresh({ backend: "webgpu" });
  context.device.destroy();
  await context.sync();
  equal(await context.tensor([1], [1]).add(1).read(), [2]);
});

test("a device that arrives lost is replaced unasked", async () => {
  const lost = new Set();
  const arriveLost = () =>
    patchOnce(GPUAdapter.prototype, "requestDevice", async (original, descriptor) => {
      const device = await original(descriptor);
      await lose({ device });
      lost.add(device);
      return device;
    });
  const requests = spy(GPUAdapter.prototype, "requestDevice");
  arriveLost();
  const context = await fresh({ backend: "webgpu" });
  equal(await context.zeros([1]).add(1).read(), [1]);

  const [struck, first] = [arriveLost(), context.device];
  await lose(context);
  await eventually(() => struck() && context.device !== first && !lost.has(context.device));
  equal(requests.length, 4);
  equal(await context.zeros([1]).add(1).read(), [1]);
});

test('under "auto", two refusals after a loss do not send tensors to the CPU', async () => {
  disguiseAdapters();
  const context = await fresh({});
  let refusals = 0;
  patch(GPUAdapter.prototype, "requestDevice", (original, descriptor) =>
    ++refusals <= 2 ? Promise.reject(new Error("not yet")) : original(descriptor),
  );
  await lose(context);
  await context.sync();
  equal([context.info.backend, await context.zeros([1]).add(1).read()], ["webgpu", [1]]);
});

for (const [owner, method] of [
  [GPUCommandEncoder, "finish"],
  [GPUBuffer, "unmap"],
  [GPUBuffer, "getMappedRange"],
]) {
  test(`a loss inside ${method} is a loss`, async () => {
    const context = await fresh({ backend: "webgpu" });
    const [{ device }, values] = [context, new Float32Array(100_000)];
    patchOnce(owner.prototype, method, (original, ...args) => {
      device.destroy();
      return original(...args);
    });
    await rejects(context.add(values, values), "DEVICE_LOST");
    // Or the next test would see the new device being opened.
    await context.sync();
  });
}
