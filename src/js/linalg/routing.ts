// Whether `"auto"` sends a call to the GPU. This goes by the call and the kind of page, so that a repeated call goes the same way.

import { isSinglePrecision, type Operand } from "./operand.js";
import type { Plan } from "./plan.js";
import { teamSize } from "./team.js";

/** From here on one thread takes about a quarter of a second, which is near what starting a GPU costs. */
const LEAST_SOLVED = 1400;
/** Each right-hand side costs several residuals, so with more than n over this the CPU is as fast. */
const SIZE_FOR_EACH_SIDE = 32;
/** One thread takes about half a second over this many multiply-adds. */
const LEAST_PCA_WORK = 2 ** 32;
/** With fewer samples for each feature, the eigenvectors take most of the time. */
const LEAST_SAMPLES_FOR_EACH = 10;
/** Each further thread of a team adds about this share of one thread's speed. */
const GAIN_OF_THREAD = 0.7;

export function paysOnGpu({ job, inputs }: Plan, threads: number): boolean {
  const [a, b] = inputs as [Operand, Operand];
  const speedUp = 1 + GAIN_OF_THREAD * (teamSize(threads) - 1);
  if (job.routine !== "pca") {
    const least = Math.max(LEAST_SOLVED * Math.cbrt(speedUp), SIZE_FOR_EACH_SIDE * b.columns);
    return job.routine !== "solve_triangular" && a.rows >= least;
  }
  return (
    a.rows >= LEAST_SAMPLES_FOR_EACH * a.columns &&
    a.rows * a.columns ** 2 >= LEAST_PCA_WORK * speedUp &&
    isSinglePrecision(a)
  );
}
