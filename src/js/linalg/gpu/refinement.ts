// The f64 side of iterative refinement: the solutions, their residuals, and when to stop.
//
// The last column is a probe with a random right-hand side. A singular matrix can have an exact solution for the user's
// columns, but has none for that one.

import { allocate } from "../failures.js";
import { copyBlock, denseOf, type Operand } from "../operand.js";

/** An LU in f64 does no better than this backward error. */
const CONVERGED = 2 * Number.EPSILON;
/** Past this growth of the probe, the matrix is so near to singular that the CPU must judge it. */
const MOST_GROWTH = 1e10;

export class Refinement {
  /** These are scaled for f32 and padded, as the factors take them. The factors replace them with corrections. */
  readonly residuals: Float32Array<ArrayBuffer>;
  readonly #n: number;
  readonly #columns: number;
  readonly #pitch: number;
  readonly #rowNorms: Float64Array;
  readonly #norm: number;
  readonly #b: Float64Array;
  readonly #x: Float64Array;
  /** For each column, these are what its residual was divided by, and its latest backward error. */
  readonly #scales: Float64Array;
  readonly #errors: Float64Array;

  constructor(b: Operand, rowNorms: Float64Array, { size, width }: { size: number; width: number }) {
    const [n, columns] = [b.rows, b.columns + 1];
    [this.#n, this.#columns, this.#pitch, this.#rowNorms] = [n, columns, width, rowNorms];
    this.#norm = rowNorms.reduce((one, other) => Math.max(one, other));
    [this.#b, this.#x] = [allocate(n * columns), allocate(n * columns)];
    [this.#scales, this.#errors] = [allocate(columns), allocate(columns).fill(Infinity)];
    this.residuals = new Float32Array(size * width);
    for (let row = 0; row < n; row++) {
      copyBlock(b, row, 1, 0, b.columns, this.#b, row * columns);
      // These are fixed, so that the same call gives the same bits.
      this.#b[row * columns + b.columns] = Math.sin((row + 1) ** 2);
    }
    for (let column = 0; column < columns; column++) this.#narrow(this.#b, column);
  }

  /** Adds the corrections, and gives the solutions. */
  correct(): Operand {
    const [x, columns] = [this.#x, this.#columns];
    for (let row = 0; row < this.#n; row++) {
      for (let column = 0; column < columns; column++) {
        const change = (this.residuals[row * this.#pitch + column] as number) * (this.#scales[column] as number);
        x[row * columns + column] = (x[row * columns + column] as number) + change;
      }
    }
    return denseOf(x, this.#n, columns);
  }

  /** Takes A x, and prepares the next residuals. */
  judge(products: Float64Array): "converged" | "improving" | "stuck" {
    const residuals = products.map((product, at) => (this.#b[at] as number) - product);
    let verdict: "converged" | "improving" = "converged";
    this.residuals.fill(0);
    for (let column = 0; column < this.#columns; column++) {
      const [r, x, b] = [residuals, this.#x, this.#b].map((values) => this.#largest(values, column)) as [
        number,
        number,
        number,
      ];
      const error = r === 0 ? 0 : r / (this.#norm * x + b);
      if (!Number.isFinite(this.#norm * x + r)) return "stuck";
      if (column === this.#columns - 1 && this.#norm * x > MOST_GROWTH * b) return "stuck";
      const hasStalled = error > (this.#errors[column] as number) / 2;
      this.#errors[column] = error;
      // The residual's own rounding can be as large as the second bound, which is dsgesv's.
      if (error <= CONVERGED || (hasStalled && error <= Math.sqrt(this.#n) * Number.EPSILON)) {
        this.#scales[column] = 0;
        continue;
      }
      if (hasStalled) return "stuck";
      this.#narrow(residuals, column);
      verdict = "improving";
    }
    return verdict;
  }

  /** Gives the user's columns. */
  solution(): Float64Array {
    const [columns, solution] = [this.#columns - 1, allocate(this.#n * (this.#columns - 1))];
    copyBlock(denseOf(this.#x, this.#n, this.#columns), 0, this.#n, 0, columns, solution, 0);
    return solution;
  }

  #largest(values: Float64Array, column: number, divisors?: Float64Array): number {
    let largest = 0;
    for (let row = 0; row < this.#n; row++)
      largest = Math.max(largest, Math.abs(values[row * this.#columns + column] as number) / (divisors?.[row] ?? 1));
    return largest;
  }

  #narrow(values: Float64Array, column: number): void {
    const scale = this.#largest(values, column, this.#rowNorms) || 1;
    this.#scales[column] = scale;
    for (let row = 0; row < this.#n; row++) {
      const value = values[row * this.#columns + column] as number;
      this.residuals[row * this.#pitch + column] = value / (this.#rowNorms[row] as number) / scale;
    }
  }
}
