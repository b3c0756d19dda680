// Solves a large system as LAPACK's dsgesv does: f32 factors from the GPU, refined with residuals in f64.

import type { Progress } from "../../interface/progress.js";
import { allocate } from "../failures.js";
import { copyBlock, type Operand, valueAt } from "../operand.js";
import { ASSUMPTIONS, type Plan, productOf } from "../plans.js";
import { multiply } from "../product.js";
import { byRows, inSlice, rowsAtOnce } from "../slices.js";
import type { GpuMethod } from "./device.js";
import { Factors } from "./factors.js";
import { Refinement } from "./refinement.js";

/** From here on the CPU takes about a quarter of a second, which is near what starting a GPU costs. */
const LEAST_SIZE = 1400;
/** Each right-hand side costs several residuals, so with more than n over this the CPU is as fast. */
const SIZE_FOR_EACH_SIDE = 32;
const MOST_ROUNDS = 30;
/** Rows whose norms are within this factor of 1 leave f64 room for every product here. */
const WIDEST_SCALE = 2 ** 400;
const SYMMETRY_TILE = 128;

const assumed = ({ job }: Plan) => ASSUMPTIONS[job.choice];
const isTriangular = (plan: Plan) => assumed(plan) === "lower" || assumed(plan) === "upper";

function sumOfSizes(values: Float64Array, start: number, end: number): number {
  // Two sums let the additions overlap.
  let [even, odd, at] = [0, 0, start];
  for (; at + 1 < end; at += 2) {
    even += Math.abs(values[at] as number);
    odd += Math.abs(values[at + 1] as number);
  }
  return even + odd + (at < end ? Math.abs(values[at] as number) : 0);
}

function narrow(from: Float64Array, start: number, length: number, scale: number, to: Float32Array, at: number): void {
  for (let index = 0; index < length; index++) to[at + index] = (from[start + index] as number) * scale;
}

/** Writes each row divided by its 1-norm, so that f32 holds it, and gives those norms. */
async function upload(a: Operand, factors: Factors, progress: Progress): Promise<Float64Array> {
  const [n, { size }, batch] = [a.rows, factors, rowsAtOnce(a.rows)];
  const [norms, block, narrowed] = [allocate(n), allocate(batch * n), new Float32Array(batch * size)];
  await byRows(progress, n, batch, (top, count) => {
    copyBlock(a, top, count, 0, n, block, 0);
    for (let row = 0; row < count; row++) {
      const norm = sumOfSizes(block, row * n, (row + 1) * n);
      norms[top + row] = norm;
      narrow(block, row * n, n, 1 / norm, narrowed, row * size);
    }
    factors.writeRows(top, count, narrowed);
  });
  // The padding is part of an identity matrix.
  for (let row = n; row < size; row++) factors.writeRows(row, 1, narrowed.fill(0, 0, size).fill(1, row, row + 1));
  return norms;
}

async function isSymmetric(a: Operand, tolerance: number, progress: Progress): Promise<boolean> {
  const [n, upper, lower] = [a.rows, allocate(SYMMETRY_TILE ** 2), allocate(SYMMETRY_TILE ** 2)];
  // A definite matrix has its largest entry on the diagonal.
  let [largest, gap] = [0, 0];
  for (let at = 0; at < n; at++) largest = Math.max(largest, valueAt(a, at, at) as number);
  await byRows(progress, n, SYMMETRY_TILE, (top, rows) => {
    let worst = gap;
    for (let left = top; left < n; left += SYMMETRY_TILE) {
      const columns = Math.min(SYMMETRY_TILE, n - left);
      copyBlock(a, top, rows, left, columns, upper, 0);
      copyBlock(a, left, columns, top, rows, lower, 0);
      for (let row = 0; row < rows; row++) {
        for (let column = 0; column < columns; column++) {
          const own = Math.abs((upper[row * columns + column] as number) - (lower[column * rows + row] as number));
          if (own > worst) worst = own;
        }
      }
    }
    gap = worst;
  });
  return gap <= tolerance * largest;
}

async function solve(
  factors: Factors,
  plan: Plan,
  threads: number,
  progress: Progress,
  report: (done: number) => void,
): Promise<Float64Array[] | undefined> {
  const [a, b] = plan.inputs as [Operand, Operand];
  const norms = await upload(a, factors, progress);
  if (!norms.every((norm) => norm < WIDEST_SCALE && norm > 1 / WIDEST_SCALE)) return undefined;
  report(0.3);
  await factors.factor((done) => report(0.3 + 0.2 * done));
  if (assumed(plan) === "positive-definite" && !(await isSymmetric(a, plan.job.tolerance, progress))) return undefined;
  const refinement = await inSlice(progress, () => new Refinement(b, norms, factors));
  for (let round = 0; round < MOST_ROUNDS; round++) {
    if (!(await factors.solve(refinement.residuals))) break;
    const x = await inSlice(progress, () => refinement.correct());
    const products = await multiply(productOf(a, x, false, false), threads, progress, () => {});
    const verdict = await inSlice(progress, () => refinement.judge(products));
    if (verdict !== "improving") return verdict === "converged" ? [refinement.solution()] : undefined;
    report(1 - 0.4 * 0.7 ** round);
  }
}

export const GPU_SOLVE: GpuMethod = {
  pays: (plan) => plan.job.n >= Math.max(LEAST_SIZE, SIZE_FOR_EACH_SIDE * plan.job.k) && !isTriangular(plan),

  async run(device, plan, threads, progress, report) {
    const { n, k } = plan.job;
    if (n === 0 || isTriangular(plan) || !Factors.fit(device, n, k + 1)) return undefined;
    try {
      const factors = new Factors(device, n, k + 1, assumed(plan) === "positive-definite");
      return await solve(factors, plan, threads, progress, report).finally(() => factors.destroy());
    } catch {
      // A GPU that fails is like one whose answer does not converge.
      progress.throwIfStopped();
    }
  },
};
