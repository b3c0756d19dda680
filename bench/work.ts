// The work that libraries are given, and the check of what they return.

export interface Product {
  kind: "matmul";
  m: number;
  k: number;
  n: number;
  batch: number;
}

export interface Sum {
  kind: "add";
  length: number;
}

/** The top `k` of `rows` vectors of `width`, for each of some queries. */
export interface Search {
  rows: number;
  width: number;
  queries: number;
  k: number;
}

export type Work = Product | Sum;
export type Floats = Float32Array<ArrayBuffer>;
export type Pair<T> = [T, T];

export const product = (m: number, k: number, n: number, batch = 1): Product => ({ kind: "matmul", m, k, n, batch });
export const cube = (size: number): Product => product(size, size, size);

export function nameOf(work: Work): string {
  if (work.kind === "add") return `add, ${Math.sqrt(work.length)}²`;
  const { m, k, n, batch } = work;
  return `${batch > 1 ? `${batch} of ` : ""}${m === k && k === n ? `${m}³` : `${m} × ${k} × ${n}`}`;
}

export function shapesOf(work: Work): Pair<number[]> {
  if (work.kind === "add") return [[work.length], [work.length]];
  const leading = work.batch > 1 ? [work.batch] : [];
  return [
    [...leading, work.m, work.k],
    [...leading, work.k, work.n],
  ];
}

/** Gives numbers that are uniform in [0, 1), by xorshift. */
export function generator(seed: number): () => number {
  const held = Int32Array.of(Math.imul(seed + 1, 0x9e3779b1));
  return () => {
    let state = held[0] as number;
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    held[0] = state;
    return (state >>> 0) / 2 ** 32;
  };
}

export function randomValues(length: number, seed: number): Floats {
  const [values, next] = [new Float32Array(length), generator(seed)];
  for (let index = 0; index < length; index++) values[index] = next() * 2 - 1;
  return values;
}

export function inputsFor(work: Work): Pair<Floats> {
  return shapesOf(work).map((shape, seed) =>
    randomValues(
      shape.reduce((count, size) => count * size),
      seed,
    ),
  ) as Pair<Floats>;
}

export function dot(
  a: Floats,
  aStart: number,
  aStride: number,
  b: Floats,
  bStart: number,
  bStride: number,
  length: number,
): number {
  let sum = 0;
  for (let index = 0; index < length; index++)
    sum += (a[aStart + index * aStride] as number) * (b[bStart + index * bStride] as number);
  return sum;
}

export function expectedAt(work: Work, [a, b]: Pair<Floats>, index: number): number {
  if (work.kind === "add") return (a[index] as number) + (b[index] as number);
  const { m, k, n } = work;
  return dot(a, Math.floor(index / n) * k, 1, b, Math.floor(index / (m * n)) * k * n + (index % n), n, k);
}

/** The relative error against f64, over the last element and a seeded sample. Throws past `bound`. */
export function check(result: Floats, expected: (index: number) => number, bound = 5e-5): number {
  const next = generator(result.length);
  let [error, norm] = [0, 0];
  for (let sample = 0; sample < 128; sample++) {
    const index = sample === 0 ? result.length - 1 : Math.floor(next() * result.length);
    const wanted = expected(index);
    error += ((result[index] as number) - wanted) ** 2;
    norm += wanted ** 2;
  }
  const relative = Math.sqrt(error / norm);
  if (!(relative < bound)) throw new Error(`wrong result: the relative error is ${relative}`);
  return relative;
}

export const tokenIds = (count: number, next: () => number): number[] =>
  Array.from({ length: count }, () => 1000 + Math.floor(next() * 20_000));
