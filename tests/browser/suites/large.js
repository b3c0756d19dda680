// Sizes past WebGPU's default limits, on a device that has just those.

import { operands } from "../cases.js";
import { applicationDevice, spyOnSubmits } from "../devices.js";
import { assert, fresh, shared, test, traits } from "../harness.js";
import { closeAtSamples, exact, generator, product } from "../reference.js";

const CONTEXTS = {
  webgpu: async () => fresh({ device: await applicationDevice(), backend: "webgpu" }),
  cpu: () => shared("cpu"),
};

for (const [backend, open] of Object.entries(CONTEXTS)) {
  test(`adds of 17 million and of 6000² (${backend})`, async () => {
    const context = await open();
    const values = generator(1).floats(6000 ** 2 + 1);
    for (const length of [17e6, 6000 ** 2]) {
      const sum = await context.add(values.subarray(0, length), values.subarray(1, length + 1));
      assert(sum.length === length && sum.every((x, index) => x === Math.fround(values[index] + values[index + 1])));
    }
  });

  test(`5,000,000 × 1 × 1 and a batch of 70,000 (${backend})`, async () => {
    const context = await open();
    for (const sizes of [
      { m: 5e6, k: 1, n: 1 },
      { batch: 70_000, m: 2, k: 3, n: 2 },
    ]) {
      const [a, b] = operands(generator(2), sizes, "integers");
      exact(await context.matmul(a, b, sizes), product(a, b, sizes));
    }
  });

  test(`5793 × 1 × 5793 and 100,000 × 384 × 1 (${backend})`, async () => {
    const context = await open();
    for (const sizes of [
      { m: 5793, k: 1, n: 5793 },
      { m: 100_000, k: 384, n: 1 },
    ]) {
      const [a, b] = operands(generator(3), sizes);
      closeAtSamples(await context.matmul(a, b, sizes), a, b, sizes, 20_000);
    }
  });
}

test("a tensor over the binding limit is multiplied, in several submits on a slow GPU", async () => {
  const context = await CONTEXTS.webgpu();
  const sizes = { m: 100_000, k: 384, n: 1 };
  const [a, b] = operands(generator(4), sizes);
  const submits = spyOnSubmits();
  closeAtSamples(
    await context
      .tensor(a, [100_000, 384])
      .matmul(context.tensor(b, [384]))
      .read(),
    a,
    b,
    sizes,
    20_000,
  );
  assert(traits.has("real-gpu") || submits() > 2, `${submits()} submits`);
});
