// A product's plan, and a long product in tiles that workers share. Each tile is sent a stretch of k at a time, and keeps its sums until the
// last. k is cut only where the kernel would start a new sum anyway, so the bits do not depend on the threads.

import { TilemulError } from "../error.js";
import { inSlice } from "../host/slices.js";
import { allocate } from "./failures.js";
import { locally, onWorker, runOnWorker } from "./jobs.js";
import { copyBlock, type Operand, sizeOf } from "./operand.js";
import { type Plan, planOf } from "./plan.js";
import { type Fill, inTurns, type Run, type Send } from "./run.js";
import { suitsTeam } from "./team.js";

/** These are the numbers of a product's job. Its flags are 0 or 1, since wasm is slower to take a boolean. */
type Product = [m: number, n: number, k: number, turnsA: number, turnsB: number, isThin: number];

/** A product with at most this many rows or columns runs as products with vectors. */
const MOST_THIN = 4;
/** This is `KC` in crates/gemm/src/kernel.rs. */
const STRETCH = 256;
/** A part of a worker's tile takes about 15 ms, and one on this thread a quarter of that. */
const SHARED_SIDE = 512;
const LOCAL_SIDE = 256;
const THIN_SIDE = 24;
/** A part has at least about this many values, so that its message or its turn costs little beside it. */
const LEAST_VALUES = 2 ** 16;
const LEAST_TILE_WORK = 2 ** 21;
/** With fewer multiply-adds for each value, the one thread that copies would take as long as it would to compute. */
const LEAST_INTENSITY = 8;
/** A team copies each value once, but not while it computes, so past this much work tiles are as fast. Only they report progress. */
const MOST_TEAM_WORK = 2 ** 31;

export function productOf(a: Operand, b: Operand, turnsA: boolean, turnsB: boolean): Plan {
  const m = turnsA ? a.columns : a.rows;
  const k = turnsA ? a.rows : a.columns;
  const n = turnsB ? b.rows : b.columns;
  if (k !== (turnsB ? b.columns : b.rows)) {
    const expected = `${k} ${turnsB ? "columns" : "rows"}, as a has ${turnsA ? "rows" : "columns"}`;
    const came = `a is ${sizeOf(a)} and b is ${sizeOf(b)}`;
    throw new TilemulError("SHAPE_MISMATCH", `matmul: b must have ${expected}, but ${came}`);
  }
  const numbers = [m, n, k, Number(turnsA), Number(turnsB), Number(Math.min(m, n) <= MOST_THIN), 0];
  return planOf(
    a.axes === 3 || b.axes === 3 ? "batch_matmul" : "matmul",
    numbers,
    [a, b],
    [b.axes === 1 ? [m] : [m, n]],
    m * n * k,
  );
}

/** Gives a tile's rows and columns. Its parts are meant to take `reach` steps along k, or more. */
function tileOf([m, n, k]: Product, threads: number, side: number, reach = STRETCH): [number, number] {
  const longest = (other: number) => Math.max(side, LEAST_VALUES / Math.max(Math.min(k, reach), Math.min(other, side)));
  let down = Math.ceil(m / longest(n));
  let across = Math.ceil(n / longest(m));
  const isBalanced = (tiles: number) =>
    tiles % threads === 0 || tiles >= 4 * threads || m * n * k < 2 * LEAST_TILE_WORK * tiles;
  while (!isBalanced(down * across)) {
    if (m / down > n / across) down *= 2;
    else across *= 2;
  }
  return [Math.ceil(m / down), Math.ceil(n / across)];
}

export async function multiply(plan: Plan, run: Run): Promise<Float64Array> {
  const { job, inputs, work } = plan;
  const { threads, progress, report } = run;
  const product = job.numbers as Product;
  const [m, n, k, turnsA, turnsB, isThin] = product;
  const [a, b] = inputs as [Operand, Operand];
  const isShared = !isThin && m * n * k >= LEAST_INTENSITY * (m * k + k * n + m * n);
  if (isShared && work <= MOST_TEAM_WORK && !progress.isHeard && (await suitsTeam(work, run))) {
    return (await runOnWorker(plan, run))[0] as Float64Array;
  }
  const result = allocate(m * n);
  if (m * n * k === 0) return result;
  // A thin product waits for memory, which is fastest in long runs.
  const readsAlongK = isThin && (m >= n ? !turnsA : turnsB);
  const [height, width] = isShared
    ? tileOf(product, threads, SHARED_SIDE)
    : readsAlongK
      ? tileOf(product, 1, THIN_SIDE, LEAST_VALUES)
      : tileOf(product, 1, LOCAL_SIDE);
  const depth = STRETCH * Math.ceil(((readsAlongK ? 2 : 1) * LEAST_VALUES) / (STRETCH * (height + width)));
  const across = Math.ceil(n / width);
  const tiles = Math.ceil(m / height) * Math.ceil(n / width);
  let done = 0;

  async function compute(tile: number, send: Send): Promise<void> {
    const top = Math.floor(tile / across) * height;
    const left = (tile % across) * width;
    const rows = Math.min(height, m - top);
    const columns = Math.min(width, n - left);
    let previous: Promise<Float64Array[]> | undefined;
    for (let first = 0; first < k; first += depth) {
      progress.throwIfStopped();
      const steps = Math.min(depth, k - first);
      const fill: Fill = (index, target, at) =>
        inSlice(() => {
          const [operand, start, count, isAlongK] = index === 0 ? [a, top, rows, !turnsA] : [b, left, columns, turnsB];
          if (isAlongK) copyBlock(operand, start, count, first, steps, target, at);
          else copyBlock(operand, first, steps, start, count, target, at);
        });
      const part = {
        routine: job.routine,
        numbers: [rows, columns, steps, turnsA, turnsB, isThin, first > 0],
        inputs: [rows * steps, columns * steps],
        outputs: first + steps === k ? [rows * columns] : [],
      };
      const { outputs } = await send(part, fill);
      await previous;
      previous = outputs;
      done += rows * columns * steps;
      report(Math.min(done / (m * n * k), 1));
    }
    const [sums] = (await previous) as [Float64Array];
    await inSlice(() => {
      if (columns === n) result.set(sums, top * n);
      else
        for (let row = 0; row < rows; row++)
          result.set(sums.subarray(row * columns, (row + 1) * columns), (top + row) * n + left);
    });
  }

  await inTurns(tiles, isShared ? threads : 1, (tile) => {
    const ofTile = compute.bind(undefined, tile);
    return isShared ? onWorker(run, ofTile) : locally(run, ofTile);
  });
  return result;
}
