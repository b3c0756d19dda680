// Too slow for an emulated GPU.

import { applicationDevice, spyOnMemory } from "../devices.js";
import { assert, fresh, test } from "../harness.js";
import { closeAtSamples, generator } from "../reference.js";

async function onDefaultLimits(body) {
  const context = await fresh({ device: await applicationDevice(), backend: "webgpu" });
  const memory = spyOnMemory();
  await body(context, generator(1).floats(2 ** 28 + 5));
  assert(memory.peak <= 2 ** 30, `${memory.peak} bytes of GPU memory`);
}

test("16384³ is right, within 1 GiB", () =>
  onDefaultLimits(async (context, values) => {
    const [a, b, sizes] = [values.subarray(5), values.subarray(0, -5), { m: 16_384, k: 16_384, n: 16_384 }];
    closeAtSamples(await context.matmul(a, b, sizes), a, b, sizes, 3000);
  }));

test("an add of 2²⁸ is right, within 1 GiB", () =>
  onDefaultLimits(async (context, values) => {
    const sum = await context.add(values.subarray(5), values.subarray(0, -5));
    assert(sum.length === 2 ** 28 && sum.every((x, index) => x === Math.fround(values[index] + values[index + 5])));
  }));

test("many large calls at once stay within 1 GiB", () =>
  onDefaultLimits(async (context, values) => {
    const calls = [4096, 3000, 4000, 2500, 3500, 4096].map(async (size) => {
      const [a, sizes] = [values.subarray(size, size + size * size), { m: size, k: size, n: size }];
      closeAtSamples(await context.matmul(a, a, sizes), a, a, sizes);
    });
    await Promise.all(calls);
  }));

test("many middling calls and then many small ones stay within 1 GiB", () =>
  onDefaultLimits(async (context, values) => {
    for (const [count, m] of [
      [26, 4100],
      [400, 257],
    ]) {
      const [a, b, sizes] = [values.subarray(0, m * 1024), values.subarray(0, 1024), { m, k: 1024, n: 1 }];
      const results = await Promise.all(Array.from({ length: count }, () => context.matmul(a, b, sizes)));
      closeAtSamples(results.at(-1), a, b, sizes);
    }
  }));
