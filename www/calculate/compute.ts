// Runs an operation, and checks it against f64.

import { add, type Backend, type Context, matmul } from "tilemul";
import { BACKEND_NAMES, type Job, rounded } from "../dom.js";
import type { Matrix } from "./parse.js";
import { InputError } from "./table.js";

export type Operation = "multiply" | "add";

export interface Result extends Matrix {
  values: Float32Array;
}

const MAX_SIDE = 4096;
/** Terms that the check may add up. Past that it takes a sample. */
const CHECK_BUDGET = 1e6;

/** Beside the size of the terms, since a sum that cancels has no digits of its own to be wrong in. */
function describeError(values: Float32Array, terms: number, term: (index: number, step: number) => number): string {
  const count = Math.min(values.length, Math.ceil(CHECK_BUDGET / (terms + 8)));
  let largest = 0;
  for (let sample = 0; sample < count; sample++) {
    const index = count === values.length ? sample : Math.floor(((sample * 0.6180339887) % 1) * values.length);
    let [sum, size] = [0, 0];
    for (let step = 0; step < terms; step++) {
      const value = term(index, step);
      sum += value;
      size += Math.abs(value);
    }
    largest = Math.max(largest, Math.abs((values[index] as number) - sum) / (size || 1));
  }
  if (!Number.isFinite(largest)) return "Some values overflowed.";
  const which = count < values.length ? `${count.toLocaleString("en")} of them` : "them";
  if (largest === 0) return `Beside 64-bit arithmetic, ${which === "them" ? "they" : which} are exact.`;
  return `Beside 64-bit arithmetic, the largest error in ${which} is ${largest.toExponential(1)} of the terms' size.`;
}

export async function compute(
  context: Context,
  operation: Operation,
  [a, b]: [Matrix, Matrix],
  backend: Backend,
  job: Job,
): Promise<[Result, string]> {
  const shapes = `A is ${a.rows} × ${a.cols} and B is ${b.rows} × ${b.cols}.`;
  const [isSum, sizes] = [operation === "add", { m: a.rows, k: a.cols, n: b.cols }];
  if (isSum && (a.rows !== b.rows || a.cols !== b.cols))
    throw new InputError(`${shapes} To add, their shapes must be the same.`);
  if (!isSum && a.cols !== b.rows)
    throw new InputError(`${shapes} To multiply, A needs as many columns as B has rows.`);
  if (a.rows * b.cols > MAX_SIDE ** 2)
    throw new InputError(`${shapes} This page shows results of up to ${MAX_SIDE} × ${MAX_SIDE} values.`);

  // Only "auto" runs on the page's context, which can say where a call goes and whether it fell back.
  const [start, lastFallback] = [performance.now(), context.info.fallbacks.at(-1)];
  const planned = backend !== "auto" ? backend : isSum ? "cpu" : context.explain(sizes).backend;
  const [library, options] =
    backend === "auto"
      ? [context, job]
      : [
          { add, matmul },
          { ...job, backend },
        ];
  const values = await (isSum
    ? library.add(a.values, b.values, options)
    : library.matmul(a.values, b.values, { ...sizes, ...options }));
  const [time, fallback] = [performance.now() - start, context.info.fallbacks.at(-1)];
  const used = fallback !== lastFallback && fallback?.from === "webgpu" ? "cpu" : planned;

  const error = describeError(values, isSum ? 2 : a.cols, (index, step) => {
    if (isSum) return (step === 0 ? a : b).values[index] as number;
    return (
      (a.values[Math.floor(index / b.cols) * a.cols + step] as number) *
      (b.values[step * b.cols + (index % b.cols)] as number)
    );
  });
  const took = time < 0.1 ? "under 0.1" : rounded(time, 2);
  const headline = `A ${isSum ? "+" : "×"} B is ${a.rows} × ${b.cols}, from ${BACKEND_NAMES[used]} in ${took} ms.`;
  return [
    { rows: a.rows, cols: b.cols, values },
    `${headline} Values are 32-bit floats, good to about 7 digits. ${error}`,
  ];
}
