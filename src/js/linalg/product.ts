// A long product, in tiles that workers share. Each tile is sent a stretch of k at a time, and keeps its sums until the
// last. k is cut only where the kernel would start a new sum anyway, so the bits do not depend on the threads.

import type { Progress } from "../interface/progress.js";
import { allocate, errorOf } from "./failures.js";
import type { Job } from "./instance.js";
import type { Fill, Lane } from "./lanes.js";
import { copyBlock, type Operand } from "./operand.js";
import { ACCUMULATES, IS_THIN, type Plan, TRANSPOSES_A, TRANSPOSES_B } from "./plans.js";
import { locally, onWorker } from "./pool.js";
import { inSlice } from "./slices.js";
import type { Reply } from "./worker.js";

/** This is `KC` in linalg/gemm/src/kernel.rs. */
const STRETCH = 256;
/** A part of a worker's tile takes about 15 ms, and one on this thread a quarter of that. */
const [SHARED_SIDE, LOCAL_SIDE] = [512, 256];
const THIN_SIDE = 24;
/** A part has at least about this many values, so that its message or its turn costs little beside it. */
const LEAST_VALUES = 2 ** 16;
const LEAST_TILE_WORK = 2 ** 21;
/** With fewer multiply-adds for each value, the one thread that copies would take as long as it would to compute. */
const LEAST_INTENSITY = 8;

/** Gives a tile's rows and columns. Its parts are meant to take `reach` steps along k, or more. */
function tileOf({ m, n, k }: Job, threads: number, side: number, reach = STRETCH): [number, number] {
  const longest = (other: number) => Math.max(side, LEAST_VALUES / Math.max(Math.min(k, reach), Math.min(other, side)));
  let [down, across] = [Math.ceil(m / longest(n)), Math.ceil(n / longest(m))];
  const isBalanced = (tiles: number) =>
    tiles % threads === 0 || tiles >= 4 * threads || m * n * k < 2 * LEAST_TILE_WORK * tiles;
  while (!isBalanced(down * across)) {
    if (m / down > n / across) down *= 2;
    else across *= 2;
  }
  return [Math.ceil(m / down), Math.ceil(n / across)];
}

/** `onPart` takes the fraction done. */
export async function multiply(
  { job, inputs }: Plan,
  threads: number,
  progress: Progress,
  onPart: (done: number) => void,
): Promise<Float64Array<ArrayBuffer>> {
  const { m, n, k, choice } = job;
  const [a, b] = inputs as [Operand, Operand];
  const result = allocate(m * n);
  if (m * n * k === 0) return result;
  const isShared = !(choice & IS_THIN) && m * n * k >= LEAST_INTENSITY * (job.inputs + job.outputs);
  // A thin product waits for memory, which is fastest in long runs.
  const readsAlongK = choice & IS_THIN && (m >= n ? !(choice & TRANSPOSES_A) : choice & TRANSPOSES_B);
  const [height, width] = isShared
    ? tileOf(job, threads, SHARED_SIDE)
    : readsAlongK
      ? tileOf(job, 1, THIN_SIDE, LEAST_VALUES)
      : tileOf(job, 1, LOCAL_SIDE);
  const depth = STRETCH * Math.ceil(((readsAlongK ? 2 : 1) * LEAST_VALUES) / (STRETCH * (height + width)));
  const [across, tiles] = [Math.ceil(n / width), Math.ceil(m / height) * Math.ceil(n / width)];
  let [next, done] = [0, 0];

  async function compute(tile: number, lane: Lane): Promise<void> {
    const [top, left] = [Math.floor(tile / across) * height, (tile % across) * width];
    const [rows, columns] = [Math.min(height, m - top), Math.min(width, n - left)];
    const finish = async (sent?: Promise<Reply>) => {
      const { failure, outputs } = (await sent) ?? {};
      if (failure) throw errorOf(failure, "matmul", inputs);
      return outputs?.[0] as Float64Array;
    };
    let previous: Promise<Reply> | undefined;
    for (let first = 0; first < k; first += depth) {
      const steps = Math.min(depth, k - first);
      const fill: Fill = (target, at) =>
        inSlice(progress, () => {
          if (choice & TRANSPOSES_A) copyBlock(a, first, steps, top, rows, target, at);
          else copyBlock(a, top, rows, first, steps, target, at);
          if (choice & TRANSPOSES_B) copyBlock(b, left, columns, first, steps, target, at + rows * steps);
          else copyBlock(b, first, steps, left, columns, target, at + rows * steps);
        });
      const sizes = { m: rows, n: columns, k: steps, outputs: rows * columns, inputs: (rows + columns) * steps };
      const part = { ...job, ...sizes, choice: choice | (first > 0 ? ACCUMULATES : 0) };
      const { reply } = await lane.send(part, first + steps === k ? [part.outputs] : [], fill, progress);
      await finish(previous);
      previous = reply;
      done += rows * columns * steps;
      onPart(Math.min(done / (m * n * k), 1));
    }
    const sums = await finish(previous);
    await inSlice(progress, () => {
      if (columns === n) result.set(sums, top * n);
      else
        for (let row = 0; row < rows; row++)
          result.set(sums.subarray(row * columns, (row + 1) * columns), (top + row) * n + left);
    });
  }

  async function takeTiles(): Promise<void> {
    try {
      while (next < tiles) {
        const work = compute.bind(undefined, next++);
        await (isShared ? onWorker(threads, progress, work) : locally(progress, work));
      }
    } finally {
      // A failure ends the others' work too.
      next = tiles;
    }
  }
  await Promise.all(Array.from({ length: isShared ? threads : 1 }, takeTiles));
  return result;
}
