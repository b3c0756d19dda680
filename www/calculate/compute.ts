// Runs an operation, and checks it against f64.

import { add, type Backend, type Context, matmul } from "tilemul";
import { BACKEND_NAMES, rounded } from "../dom.js";
import { InputError } from "./cells.js";
import type { Result } from "./display.js";
import type { Matrix } from "./parse.js";

export type Operation = "multiply" | "add";

const MAX_RESULT = 2048 ** 2;
/** Multiply-adds that the check may spend. Past that it takes an even sample. */
const CHECK_BUDGET = 2e7;

function describeError(values: Float32Array, cost: number, expected: (index: number) => number): string {
  const count = Math.min(values.length, Math.ceil(CHECK_BUDGET / cost));
  let [error, norm] = [0, 0];
  for (let sample = 0; sample < count; sample++) {
    const index = Math.floor((sample * values.length) / count);
    const wanted = expected(index);
    error += ((values[index] as number) - wanted) ** 2;
    norm += wanted ** 2;
  }
  if (!Number.isFinite(error)) return "Some values overflowed 32-bit floats.";
  const size = error === 0 ? "0" : Math.sqrt(error / (norm || 1)).toExponential(1);
  return `Relative error against f64: ${size}${count < values.length ? `, over ${count.toLocaleString("en")} of the values` : ""}.`;
}

export async function compute(
  context: Context,
  operation: Operation,
  a: Matrix,
  b: Matrix,
  backend: Backend,
): Promise<[Result, string]> {
  const shapes = `A is ${a.rows} × ${a.cols} and B is ${b.rows} × ${b.cols}.`;
  const isSum = operation === "add";
  const sizes = { m: a.rows, k: a.cols, n: b.cols };
  if (isSum && (a.rows !== b.rows || a.cols !== b.cols))
    throw new InputError(`${shapes} To add, their shapes must be the same.`);
  if (!isSum && a.cols !== b.rows)
    throw new InputError(`${shapes} To multiply, A needs as many columns as B has rows.`);
  if (a.rows * b.cols > MAX_RESULT)
    throw new InputError(`${shapes} This page shows results of up to 2048 × 2048 values.`);

  const used = backend !== "auto" ? backend : isSum ? "cpu" : context.explain(sizes).backend;
  const start = performance.now();
  const values = await (isSum
    ? add(a.values, b.values, { backend })
    : matmul(a.values, b.values, { ...sizes, backend }));
  const time = performance.now() - start;

  const error = describeError(values, isSum ? 1 : a.cols, (index) => {
    if (isSum) return (a.values[index] as number) + (b.values[index] as number);
    const [row, col] = [Math.floor(index / b.cols), index % b.cols];
    let sum = 0;
    for (let i = 0; i < a.cols; i++)
      sum += (a.values[row * a.cols + i] as number) * (b.values[i * b.cols + col] as number);
    return sum;
  });
  const took = time < 0.1 ? "under 0.1" : rounded(time, 2);
  const summary = `A ${isSum ? "+" : "×"} B is ${a.rows} × ${b.cols}, from ${BACKEND_NAMES[used]} in ${took} ms. ${error}`;
  return [{ rows: a.rows, cols: b.cols, values }, summary];
}
