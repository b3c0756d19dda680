// What tuning and 4-bit weights gain, on tensors that stay on the device.

import type { Context, Tensor } from "tilemul";
import { BACKEND_NAMES } from "../dom.js";
import type { Duel } from "./course.js";
import { check, randomValues, time } from "./timing.js";

/** Many products go in one submit, so that the wait for the GPU's answer is not what is timed. */
async function timeQueued(context: Context, product: () => Tensor, atLeast?: number): Promise<number> {
  const many = (count: number) => () => {
    for (let done = 0; done < count; done++) product().dispose();
    return context.sync();
  };
  const count = Math.min(200, Math.ceil(20 / (await time(many(4), 0))) * 4);
  return (await time(many(count), atLeast)) / count;
}

/** `context` must not have multiplied yet, since it also tunes itself unasked. */
export async function tuning(context: Context, size: number, onProgress: (done: number) => void): Promise<Duel> {
  const values = randomValues(size * size);
  using a = context.tensor(values, [size, size]);
  const side = async (name: string, atLeast: number) => {
    const { kernel } = context.explain({ m: size, k: size, n: size });
    const error = check(await context.scope(() => a.matmul(a).read()), values, values, size);
    return { name, kernel, error, milliseconds: await timeQueued(context, () => a.matmul(a), atLeast) };
  };
  const before = await side("Before", 0);
  await context.tune({ onProgress });
  return { title: "Tuning", work: `${size} × ${size} on WebGPU`, sides: [before, await side("After", 300)] };
}

export async function weights(context: Context): Promise<Duel> {
  const [size, sides] = [4096, [] as Duel["sides"]];
  const [row, values] = [randomValues(size), randomValues(size * size)];
  using x = context.tensor(row, [size]);
  for (const [name, dtype] of [
    ["32-bit", "f32"],
    ["4-bit", "q4_0"],
  ] as const) {
    const earlier = context.memory().liveBytes;
    using stored = context.tensor(values, [size, size], { dtype });
    const megabytes = Math.round((context.memory().liveBytes - earlier) / 1e6);
    const product = () => x.matmul(stored, { transposeB: true });
    const error = check(await context.scope(() => product().read()), row, await stored.read(), size, true);
    sides.push({
      name: `${name}, ${megabytes} MB`,
      kernel: dtype,
      error,
      milliseconds: await timeQueued(context, product),
    });
  }
  return { title: "Weights", work: `one row by ${size} × ${size} on ${BACKEND_NAMES[context.info.backend]}`, sides };
}
