// x · Wᵀ with weights in each dtype, beside ORT's MatMulNBits.

import type { Dtype, Tensor } from "tilemul";
import { blockProduct } from "../libraries/ort.js";
import { context, resident } from "../libraries/tilemul.js";
import { type Cells, post } from "../report.js";
import { timeKernel } from "../timing.js";
import { check, dot, type Floats, nameOf, type Product, product, randomValues } from "../work.js";

const ROWS = [product(1, 2048, 2048), product(1, 4096, 14_336), product(8, 4096, 4096), product(512, 4096, 4096)];
/** The values and bytes of a block, and where its f16 lie. */
const BLOCKS = {
  q4_0: [32, 18, 0],
  q4_1: [32, 20, 0, 2],
  q5_1: [32, 24, 0, 2],
  q5_0: [32, 22, 0],
  q8_0: [32, 34, 0],
  q4_k: [256, 144, 0, 2],
  q5_k: [256, 176, 0, 2],
  q6_k: [256, 210, 208],
} as const;
const WAKE_MILLISECONDS = 200;
/** Tiles that decode weights take seconds to compile, unless the driver has cached them. */
const TUNING_MILLISECONDS = 8000;

export function verifyLinear(
  { k, n }: Product,
  x: Floats,
  weights: Floats,
  rounds: boolean,
): (result: Floats) => number {
  const expected = (index: number) => dot(x, Math.floor(index / n) * k, 1, weights, (index % n) * k, 1, k);
  return (result) => check(result, expected, rounds ? 2e-2 : undefined);
}

async function randomWeights({ k, n }: Product, dtype: keyof typeof BLOCKS): Promise<[Tensor, Uint8Array]> {
  const [block, size, ...halves] = BLOCKS[dtype];
  const bytes = new Uint8Array(randomValues(((n * k) / block / 4) * size, 1).buffer);
  for (let at = 0; at < bytes.length; at += size) for (const half of halves) bytes[at + half + 1] = 0x1c;
  return [(await context()).fromBytes(bytes, [n, k], { dtype: dtype satisfies Dtype }), bytes];
}

export async function weights(): Promise<void> {
  for (const work of ROWS) {
    const values = randomValues(work.m * work.k, 0);
    using x = (await context()).tensor(values, [work.m, work.k]);
    const [beside, perByte]: [Cells, Cells] = [{}, {}];
    for (const dtype of Object.keys(BLOCKS) as (keyof typeof BLOCKS)[]) {
      const [stored, bytes] = await randomWeights(work, dtype);
      const decoded = await stored.read();
      for (const rounds of dtype === "q4_0" ? [false, true] : [false]) {
        const verify = verifyLinear(work, values, decoded, rounds);
        const multiply = () => x.matmul(stored, { transposeB: true, precision: rounds ? "low" : "highest" });
        const own = resident([], multiply, TUNING_MILLISECONDS);
        const time = await timeKernel(own, verify, WAKE_MILLISECONDS);
        if (dtype !== "q4_0") {
          perByte[dtype] = (time / Number(beside.tilemul)) * (18 / 32) * (BLOCKS[dtype][0] / BLOCKS[dtype][1]);
          continue;
        }
        const peer = await timeKernel(
          await blockProduct("webgpu", work, values, bytes, rounds),
          verify,
          WAKE_MILLISECONDS,
        );
        Object.assign(
          beside,
          rounds
            ? { '"low"': time, "ORT, 8-bit": peer, "Its speed-up": peer / time }
            : { tilemul: time, ORT: peer, "Speed-up": peer / time },
        );
      }
      stored.dispose();
    }
    await post({ table: "q4_0 weights: kernel, ms", label: nameOf(work), cells: beside });
    await post({ table: "Time for each byte, over q4_0's", label: nameOf(work), cells: perByte });
  }
}
