// Shows as 0 each value that is no larger than its own rounding error.

import type { Job } from "../dom.js";
import type { Matrix } from "./parse.js";
import type { Part, Result } from "./result.js";

/** Inputs move by up to this share, which is a few times their own rounding. */
const JITTER = 2 ** -48;
/** Rounding errors are few and discrete, so one trial may repeat them by chance. */
const TRIALS = 2;
/** A value that moves by this share of itself has hardly a digit of its own. */
const MOST_MOVEMENT = 0.1;
/** Above this share of the largest, a value of a factorisation may move for good reasons, such as a change of order. */
const LARGEST_NOISE = 1e-11;

/** Mirrored entries move alike, so that a symmetric matrix stays so. */
function jittered(matrix: Matrix, seed: number): Matrix {
  const values = matrix.values.map((value, at) => {
    const row = Math.floor(at / matrix.cols);
    const col = at % matrix.cols;
    return value * (1 + JITTER * Math.sin(1000 * (seed + 1) * ((row + 2) * (col + 2) + Math.SQRT2 * (row + col))));
  });
  return { ...matrix, values };
}

/** Tells the values that might be noise. Whole numbers are most likely exact. */
function doubtsOf({ values, isSum }: Part): (value: number) => boolean {
  let peak = 0;
  for (let at = 0; at < values.length; at++) peak = Math.max(peak, Math.abs(values[at] as number));
  return (value) => !Number.isInteger(value) && (isSum || Math.abs(value) < LARGEST_NOISE * peak);
}

/** Finds each value's error by computing it again from inputs that differ in their last digits. */
export async function withoutNoise(
  compute: (inputs: Matrix[]) => Promise<Result>,
  inputs: Matrix[],
  { signal }: Job,
): Promise<Result> {
  const result = await compute(inputs);
  const doubts = result.parts.map(doubtsOf);
  const hasDoubts = () => result.parts.some(({ values }, index) => values.some((value) => doubts[index]?.(value)));
  for (let trial = 0; trial < TRIALS && hasDoubts(); trial++) {
    const moved = inputs.map((matrix, index) => jittered(matrix, 2 * trial + index));
    // The moved inputs may be just past a limit, such as that of being singular.
    const again = await compute(moved).catch(() => signal.throwIfAborted());
    for (const [index, { values }] of result.parts.entries()) {
      const others = again?.parts[index]?.values;
      if (others?.length !== values.length) continue;
      for (let at = 0; at < values.length; at++) {
        const size = Math.abs(values[at] as number);
        // The sign of a vector is arbitrary.
        const movement = Math.abs(size - Math.abs(others[at] as number));
        if (movement > MOST_MOVEMENT * size && doubts[index]?.(size)) values[at] = 0;
      }
    }
  }
  return result;
}
