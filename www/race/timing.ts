// Times a product, once its result has been checked.

const SAMPLING_MILLISECONDS = 150;

export function randomValues(length: number): Float32Array {
  const values = new Float32Array(length);
  for (let at = 0; at < length; at++) values[at] = Math.random() * 2 - 1;
  return values;
}

/** The relative error of some values of a · b, where each is `size` wide. Throws if it is more than f32 explains. */
export function check(
  result: Float32Array,
  a: Float32Array,
  b: Float32Array,
  size: number,
  transposeB = false,
): number {
  let [error, norm] = [0, 0];
  for (let sample = 1; sample <= 32; sample++) {
    const index = Math.floor(((sample * 0.6180339887) % 1) * result.length);
    const [row, col] = [Math.floor(index / size), index % size];
    let sum = 0;
    for (let i = 0; i < size; i++)
      sum += (a[row * size + i] as number) * (b[transposeB ? col * size + i : i * size + col] as number);
    [error, norm] = [error + ((result[index] as number) - sum) ** 2, norm + sum ** 2];
  }
  const relative = Math.sqrt(error / norm);
  if (!(relative < 1e-4)) throw new Error(`its result was wrong, with a relative error of ${relative}`);
  return relative;
}

/** Milliseconds for each run. */
export async function time(run: () => unknown, atLeast = SAMPLING_MILLISECONDS): Promise<number> {
  const start = performance.now();
  let runs = 0;
  while (performance.now() - start < atLeast || runs === 0) {
    await run();
    runs++;
  }
  return (performance.now() - start) / runs;
}
