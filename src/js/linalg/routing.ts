// Whether `"auto"` sends a call to the GPU. This goes by the call alone, so that a repeated call goes the same way.

import { isSinglePrecision, type Operand } from "./operand.js";
import type { Plan } from "./plan.js";

/** From here on the CPU takes about a quarter of a second, which is near what starting a GPU costs. */
const LEAST_SOLVED = 1400;
/** Each right-hand side costs several residuals, so with more than n over this the CPU is as fast. */
const SIZE_FOR_EACH_SIDE = 32;
/** The CPU takes about half a second over this many multiply-adds. */
const LEAST_PCA_WORK = 2 ** 32;
/** With fewer samples for each feature, the eigenvectors take most of the time. */
const LEAST_SAMPLES_FOR_EACH = 10;

export function paysOnGpu({ job, inputs }: Plan): boolean {
  const [a, b] = inputs as [Operand, Operand];
  if (job.routine !== "pca") {
    return job.routine !== "solve_triangular" && a.rows >= Math.max(LEAST_SOLVED, SIZE_FOR_EACH_SIDE * b.columns);
  }
  return (
    a.rows >= LEAST_SAMPLES_FOR_EACH * a.columns && a.rows * a.columns ** 2 >= LEAST_PCA_WORK && isSinglePrecision(a)
  );
}
