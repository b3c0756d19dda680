// A product of a new shape, repeated from its first use, while the tuner works beside it.

import { createContext, type Dtype } from "tilemul";
import { blindfold, now } from "../clock.js";
import { tunerIdle } from "../libraries/tilemul.js";
import { meter } from "../meter.js";
import { post } from "../report.js";
import { wake } from "../timing.js";
import { nameOf, type Product, product, randomValues } from "../work.js";
import { verifyLinear } from "./weights.js";

const ROWS: [Product, Dtype][] = [
  [product(512, 4096, 4096), "q4_0"],
  [product(7, 768, 50_257), "f32"],
  [product(300, 1280, 5120), "q8_0"],
  [product(40, 2560, 2560), "q4_0"],
  [product(1500, 1100, 900), "f16"],
  [product(90, 3000, 700), "bf16"],
  [product(3000, 3000, 3000), "f32"],
  [product(20_000, 200, 50), "f32"],
];
const CALLS_BETWEEN_WAITS = 32;

async function everyRow(column: string): Promise<void> {
  for (const [work, dtype] of ROWS) {
    // A context of its own has learnt nothing from the other rows.
    using gpu = await createContext({ backend: "webgpu" });
    const [{ m, k, n }, values] = [work, randomValues(work.m * work.k, 0)];
    const [x, weights, out] = [gpu.tensor(values, [m, k]), gpu.zeros([n, k], { dtype }), gpu.zeros([m, n])];
    gpu.scope(() => weights.write(gpu.tensor(randomValues(n * k, 1), [n, k])));
    const verify = verifyLinear(work, values, await weights.read(), false);

    /** Gives the GPU's time in all passes, the tuner's too, for each call. */
    async function repeatFor(milliseconds: number): Promise<number> {
      let calls = 0;
      const time = await meter(async () => {
        for (const start = now(); now() - start < milliseconds; calls += CALLS_BETWEEN_WAITS) {
          for (let call = 0; call < CALLS_BETWEEN_WAITS; call++) x.matmul(weights, { transposeB: true, out });
          await gpu.sync();
        }
      });
      return time / calls;
    }
    await wake(200);
    const first = await repeatFor(1000);
    verify(await out.read());
    await tunerIdle(gpu);
    await wake(200);
    const settled = await repeatFor(200);
    verify(await out.read());
    const cells = { [`${column}: settled, ms`]: settled, [`${column}: first second over that`]: first / settled };
    await post({ table: "A new shape", label: `${nameOf(work)}, ${dtype}`, cells });
  }
}

export const firstSecond = () => everyRow("Named");

export function namelessFirstSecond(): Promise<void> {
  blindfold();
  return everyRow("Nameless");
}
