// How long each operation on the CPU keeps the page waiting, at the shapes that are hardest to cut.

import { createContext } from "tilemul";
import { longestStall, now } from "../clock.js";
import { post } from "../report.js";
import { randomValues } from "../work.js";

const [SIDE, COUNT] = [8192, 2 ** 26];

export async function stalls(): Promise<void> {
  using context = await createContext({ backend: "cpu" });
  const x = context.tensor(randomValues(COUNT, 0), [COUNT]);
  const [square, heads] = [x.reshape([SIDE, SIDE]), x.reshape([-1, 1, 64])];
  const [blocks, angles] = [context.zeros([SIDE, SIDE], { dtype: "q4_0" }), x.slice(0, COUNT / 2).reshape([-1, 32])];
  const [text, indices] = [
    x.slice(0, 2 ** 22).reshape([-1, 8, 64]),
    x
      .slice(0, 2 ** 24)
      .abs()
      .mul(2 ** 24)
      .floor(),
  ];
  await context.sync();
  const operations: Record<string, () => unknown> = {
    zeros: () => context.zeros([COUNT]),
    read: () => x.read(),
    "pow of every value": () => x.pow(x),
    transpose: () => square.transpose(),
    "softmax of one row": () => x.softmax(),
    "softmax down the columns": () => square.softmax(0),
    "layerNorm of one row": () => x.layerNorm(),
    "variance of one row": () => x.variance(),
    "dot product": () => x.matmul(x),
    "product of a vector and a matrix": () => square.slice(0, 1).matmul(square),
    concat: () => context.concat([square, square], 1),
    "gather of 2^24 values": () => x.slice(0, 2 ** 24 - 1).gather(indices.minimum(2 ** 24 - 2)),
    rope: () => heads.rope(angles, angles),
    "attention of one token to 2^20": () => heads.slice(0, 1).attention(heads, heads),
    "attention among 8192 tokens": () => text.attention(text, text, { causal: true }),
    "topk of a million": () => x.topk(2 ** 20),
    "search with 64 queries": () => x.reshape([-1, 512]).search(square.slice(0, 4).reshape([64, 512]), 10),
    "rounding to q4_0": () => blocks.write(square),
    "transpose of q4_0": () => blocks.slice(0, 1024).transpose(),
    readBytes: () => blocks.readBytes(),
  };
  for (const [label, operation] of Object.entries(operations)) {
    const start = now();
    const stall = await longestStall(async () => {
      await context.scope(() => {
        const result = operation();
        return result instanceof Promise ? result : undefined;
      });
      await context.sync();
    });
    await post({ table: "On 2^26 values, ms", label, cells: { "In all": now() - start, "Longest stall": stall } });
  }
}
