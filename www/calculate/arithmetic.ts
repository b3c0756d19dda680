// Products and sums: in f64 for the visitor's own numbers, and in f32 for generated ones.

import { add, type Backend, type Context, matmul } from "tilemul";
import { add as addDoubles, matmul as matmulDoubles } from "tilemul/linalg";
import { BACKEND_NAMES, type Job } from "../dom.js";
import type { Matrix } from "./parse.js";
import { type Result, sizeOf, timeSince } from "./result.js";
import { InputError } from "./table.js";

/** A spreadsheet shows this many, which hides the rounding of 0.1 + 0.2. */
const DIGITS = 15;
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
  const checked = count < values.length ? `A sample of ${count.toLocaleString("en")} was` : "All were";
  const outcome =
    largest === 0 ? "none had an error" : `the largest error was ${largest.toExponential(1)} of the terms' size`;
  return `${checked} checked against 64-bit arithmetic, and ${outcome}.`;
}

function checkShapes(isSum: boolean, a: Matrix, b: Matrix): void {
  const shapes = `A is ${sizeOf(a)} and B is ${sizeOf(b)}.`;
  if (isSum && (a.rows !== b.rows || a.cols !== b.cols))
    throw new InputError(`${shapes} To add, their shapes must be the same.`);
  if (!isSum && a.cols !== b.rows)
    throw new InputError(`${shapes} To multiply, A needs as many columns as B has rows.`);
  checkResultSize(a.rows, b.cols);
}

export function checkResultSize(rows: number, cols: number): void {
  if (rows * cols > MAX_SIDE ** 2)
    throw new InputError(
      `The result would be ${rows} × ${cols}. This page shows up to ${MAX_SIDE} × ${MAX_SIDE} values.`,
    );
}

export const asDense = ({ rows, cols, values }: Matrix) => ({ data: values, shape: [rows, cols] });

export async function inDoubles(isSum: boolean, a: Matrix, b: Matrix, job: Job): Promise<Result> {
  checkShapes(isSum, a, b);
  const { data: values } = isSum
    ? addDoubles(asDense(a), asDense(b))
    : await matmulDoubles(asDense(a), asDense(b), job);
  for (const value of values)
    if (!Number.isFinite(value)) throw new InputError("The result is too large. The limit is 1.8e308.");
  const part = { name: isSum ? "A + B" : "A × B", rows: a.rows, cols: b.cols, values, digits: DIGITS, isSum: true };
  return {
    parts: [part],
    summary: `${part.name} is ${sizeOf(part)}. It has about ${DIGITS} digits, as in a spreadsheet.`,
  };
}

export async function inFloats(
  context: Context,
  isSum: boolean,
  a: Matrix,
  b: Matrix,
  backend: Backend,
  job: Job,
): Promise<Result> {
  const sizes = { m: a.rows, k: a.cols, n: b.cols };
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
  const [time, fallback] = [timeSince(start), context.info.fallbacks.at(-1)];
  const used = fallback !== lastFallback && fallback?.from === "webgpu" ? "cpu" : planned;

  const error = describeError(values, isSum ? 2 : a.cols, (index, step) => {
    if (isSum) return (step === 0 ? a : b).values[index] as number;
    return (
      (a.values[Math.floor(index / b.cols) * a.cols + step] as number) *
      (b.values[step * b.cols + (index % b.cols)] as number)
    );
  });
  const part = { name: isSum ? "A + B" : "A × B", rows: a.rows, cols: b.cols, values };
  const mayBeCpu = backend === "auto" && used === "webgpu";
  const source = mayBeCpu
    ? `${BACKEND_NAMES.webgpu} (or ${BACKEND_NAMES.cpu}, if that was ready sooner)`
    : BACKEND_NAMES[used];
  const headline = `${part.name} is ${sizeOf(part)}, from ${source} in ${time}.`;
  return { parts: [part], summary: `${headline} Generated values are 32-bit floats, good to about 7 digits. ${error}` };
}
