// The CPU backend beside the peers', which take as many threads as the page seems to have cores.

import { type Context, createContext, type Dtype } from "tilemul";
import { longestStall } from "../clock.js";
import { NAMES, type Name } from "../libraries/library.js";
import { open } from "../libraries/open.js";
import { blockProduct } from "../libraries/ort.js";
import { type Cells, compare, post } from "../report.js";
import { inTurns } from "../statistics.js";
import { roundTripTime, timeCall } from "../timing.js";
import { cube, inputsFor, nameOf, type Product, product, randomValues } from "../work.js";
import { verifyLinear } from "./weights.js";

const THREADED = [cube(256), cube(1024), cube(2048), product(128, 768, 3072)];
const threadedTable = () => `${navigator.hardwareConcurrency} CPU threads, ms`;

function pretendOneCore(): void {
  Object.defineProperty(navigator, "hardwareConcurrency", { value: 1 });
  Reflect.deleteProperty(globalThis, "SharedArrayBuffer");
}

async function race(names: readonly Name[], work: Product): Promise<Cells> {
  const inputs = inputsFor(work);
  const times = await inTurns(names.map((name) => async () => roundTripTime(await open(name, "cpu"), work, inputs)));
  return compare(async (name) => Number(times[names.indexOf(name)]), names);
}

export async function cpu(): Promise<void> {
  pretendOneCore();
  for (const work of [cube(256), cube(1024)]) {
    await post({ table: "One CPU thread, ms", label: nameOf(work), cells: await race(NAMES, work) });
  }
  const [work, context] = [product(1, 4096, 4096), await createContext({ backend: "cpu" })];
  const [x, values] = [randomValues(work.k, 0), randomValues(work.k * work.n, 1)];
  for (const dtype of ["f32", "f16", "bf16", "q8_0", "q4_0"] satisfies Dtype[]) {
    using weights = context.tensor(values, [work.n, work.k], { dtype });
    const cells: Cells = {};
    for (const rounds of dtype.startsWith("q") ? [false, true] : [false]) {
      const verify = verifyLinear(work, x, await weights.read(), rounds);
      const options = { transposeB: true, precision: rounds ? "low" : "highest" } as const;
      const call = () => context.scope(() => context.tensor(x, [work.k]).matmul(weights, options).read());
      cells[rounds ? '"low"' : "tilemul"] = await timeCall(call, verify);
      if (!dtype.startsWith("q")) continue;
      const peer = await blockProduct("cpu", work, x, await weights.readBytes(), rounds);
      cells[rounds ? "ORT, 8-bit" : "ORT"] = await timeCall(
        async () => Promise.resolve(peer.run()).then(peer.read),
        verify,
      );
      await peer.dispose();
    }
    await post({ table: `One CPU thread, ${nameOf(work)}, ms`, label: dtype, cells });
  }
  await byRows(context);
}

/** The kernel for block formats changes with the number of rows, and the time must not jump there. */
async function byRows(context: Context): Promise<void> {
  using weights = context.tensor(randomValues(2048 ** 2, 1), [2048, 2048], { dtype: "q4_0" });
  const decoded = await weights.read();
  for (const precision of ["highest", "low"] as const) {
    const cells: Cells = {};
    for (const m of [1, 4, 5, 11, 12, 20, 21, 64]) {
      const x = randomValues(m * 2048, 0);
      const call = () =>
        context.scope(() => context.tensor(x, [m, 2048]).matmul(weights, { transposeB: true, precision }).read());
      cells[m] = await timeCall(call, verifyLinear(product(m, 2048, 2048), x, decoded, precision === "low"));
    }
    await post({ table: "One CPU thread, some rows by 2048² in q4_0, ms", label: precision, cells });
  }
}

export async function threads(): Promise<void> {
  for (const work of THREADED) {
    await post({ table: threadedTable(), label: nameOf(work), cells: await race(["tilemul", "ORT", "jax-js"], work) });
  }
}

/** This runs on an ordinary page, where the peers have one thread. */
export async function unisolated(): Promise<void> {
  for (const work of THREADED) {
    const { tilemul = 0 } = await race(["tilemul"], work);
    await post({ table: threadedTable(), label: nameOf(work), cells: { "tilemul, not isolated": tilemul } });
  }
  const [work, context] = [cube(2048), await createContext({ backend: "cpu" })];
  const inputs = inputsFor(work);
  const a = context.tensor(inputs[0], [2048, 2048]);
  const Arrays = await longestStall(() => context.matmul(...inputs, { m: 2048, k: 2048, n: 2048 }));
  const Tensors = await longestStall(() => a.matmul(a).read());
  await post({ table: "Longest stall of the page, ms", label: nameOf(work), cells: { Arrays, Tensors } });
}
