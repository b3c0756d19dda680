// A system of equations in f64, beside plain JavaScript.

import { solve } from "tilemul/linalg";
import type { Duel } from "./course.js";
import { randomValues, time } from "./timing.js";

/** This is large enough for the library to use a GPU, and a phone's plain loop still ends in seconds. */
const SIZE = 1400;

/** Gaussian elimination with partial pivoting, along rows, as a careful author would write it. */
function eliminate(a: Float64Array, b: Float64Array): Float64Array {
  const rows: Float64Array[] = Array.from(b, (value, row) =>
    Float64Array.of(...a.subarray(row * SIZE, (row + 1) * SIZE), value),
  );
  const sizeAt = (row: number, col: number) => Math.abs(rows[row]?.[col] as number);
  for (let step = 0; step < SIZE; step++) {
    let best = step;
    for (let row = step + 1; row < SIZE; row++) if (sizeAt(row, step) > sizeAt(best, step)) best = row;
    const pivot = rows[best] as Float64Array;
    [rows[best], rows[step]] = [rows[step] as Float64Array, pivot];
    for (const row of rows.slice(step + 1)) {
      const factor = (row[step] as number) / (pivot[step] as number);
      for (let col = step; col <= SIZE; col++) row[col] = (row[col] as number) - factor * (pivot[col] as number);
    }
  }
  const x = new Float64Array(SIZE);
  for (let step = SIZE - 1; step >= 0; step--) {
    const row = rows[step] as Float64Array;
    x[step] =
      x.reduce((rest, known, col) => rest - known * (row[col] as number), row[SIZE] as number) / (row[step] as number);
  }
  return x;
}

export async function solving(): Promise<Duel> {
  // With the sums of the rows on the right, every unknown is 1.
  const a = new Float64Array(randomValues(SIZE * SIZE));
  const b = Float64Array.from({ length: SIZE }, (_, row) =>
    a.subarray(row * SIZE, (row + 1) * SIZE).reduce((sum, value) => sum + value),
  );
  const side = async (name: string, run: () => Float64Array | Promise<Float64Array>) => {
    let error = 0;
    const milliseconds = await time(async () => {
      error = Math.max(...(await run()).map((value) => Math.abs(value - 1)));
    });
    if (!(error < 1e-6)) throw new Error(`the solution by ${name} was wrong by ${error}`);
    return { name, kernel: "LU", error, milliseconds };
  };
  const own = () => solve({ data: a, shape: [SIZE, SIZE] }, b);
  // The first call loads the module, and may compile shaders.
  await own();
  const sides = [await side("Plain JavaScript", () => eliminate(a, b)), await side("tilemul", own)];
  return { title: "Solving", work: `${SIZE} equations in 64-bit numbers`, sides };
}
