import { inTurns, type Job } from "../dom.js";
import type { Matrix } from "./parse.js";

/** Waves with some noise, which give a heat map something to show. */
export async function generate(size: number, job: Job): Promise<[Matrix, Matrix]> {
  const [a, b] = [0, 1].map(() => new Float32Array(size * size)) as [Float32Array, Float32Array];
  const wave = Float32Array.from({ length: 4 * size }, (_, at) => Math.sin((5 * at) / size));
  await inTurns(
    size,
    (row) => {
      for (let col = 0; col < size; col++) {
        a[row * size + col] = (wave[row + 2 * col] as number) + Math.random() - 0.5;
        b[row * size + col] = (wave[2 * row + (col >> 1) + col] as number) + Math.random() - 0.5;
      }
    },
    job,
  );
  return [
    { rows: size, cols: size, values: a },
    { rows: size, cols: size, values: b },
  ];
}
