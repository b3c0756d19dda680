// The splitting that large sizes need, on a device that reports tiny limits.

import {
  checkArrays,
  checkRandomArrays,
  checkRandomElementwise,
  checkRandomTensors,
  checkTensors,
  randomTensor,
} from "../cases.js";
import { limitedContext } from "../devices.js";
import { shared, test, throws, traits } from "../harness.js";
import { close, exact, generator, mapRows, normalize, ranked, softmax } from "../reference.js";

const TINY = { maxBufferSize: 1 << 18, maxStorageBufferBindingSize: 4096, maxComputeWorkgroupsPerDimension: 6 };
const CASES = traits.has("real-gpu") ? 80 : 12;

test("arrays larger than a buffer are streamed", async () => {
  const context = await limitedContext({ ...TINY, maxBufferSize: 8192, maxComputeWorkgroupsPerDimension: 11 });
  const random = generator(1);
  await checkArrays(context, random, { m: 70, k: 131, n: 90, bias: random.floats(90), activation: "tanh", alpha: 0.5 });
  await checkArrays(context, random, { m: 1, k: 5000, n: 3 });
  for (let seed = 0; seed < CASES; seed++) await checkRandomArrays(context, generator(seed), 80);
  const values = random.floats(10_001);
  exact(
    await context.add(values, values),
    values.map((x) => 2 * x),
  );
});

test("tensors may be larger than a binding, but not than a buffer", async () => {
  const context = await limitedContext(TINY);
  throws(() => context.zeros([TINY.maxBufferSize / 4 + 1]), "TOO_LARGE", /maxTensorBytes \(262144\)/);
  throws(() => context.zeros([300, 1]).matmul(context.zeros([1, 300])), "TOO_LARGE", /result/);
  await checkTensors(context, generator(1), { m: 40, k: 1500, n: 9, biasShape: [9], activation: "relu" });
  for (let seed = 0; seed < CASES; seed++) {
    await checkRandomTensors(context, generator(seed), 60);
    await checkRandomElementwise(context, generator(seed), 120);
  }
  const [halves, values] = randomTensor(context, generator(2), [100_001], "f16", 1);
  exact(await halves.read(), values);
});

test("rows may be longer than a binding", async () => {
  const context = await limitedContext(TINY);
  for (const [rows, length] of [
    [2, 5001],
    [300, 30],
  ]) {
    const [tensor, values] = randomTensor(context, generator(3), [rows, length], "f32", 3);
    close(await tensor.softmax().read(), mapRows(values, length, softmax), "softmax", 1e-5, 0);
    close(await tensor.normalize().read(), mapRows(values, length, normalize), "normalize", 1e-5, 0);
    for (const k of [3, Math.min(length, 1500)]) {
      exact(
        (await tensor.topk(k)).indices,
        mapRows(values, length, (row) => ranked(row).slice(0, k)),
      );
    }
  }
});

test("a small grid never parts the two values that rope turns together", async () => {
  const limits = { maxBufferSize: 1 << 20, maxStorageBufferBindingSize: 1 << 16, maxComputeWorkgroupsPerDimension: 7 };
  const [actual, expected] = [await limitedContext(limits), await shared("cpu")].map((context) => {
    const make = (shape, seed) =>
      context.tensor(generator(seed).floats(shape.reduce((one, other) => one * other)), shape);
    return make([3, 5, 134], 1)
      .rope(make([3, 67], 2), make([3, 67], 3))
      .read();
  });
  close(await actual, await expected);
});
