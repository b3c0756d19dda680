// The types of tilemul/linalg.

import type { Backend, CallOptions, ContextOptions } from "../types.js";

/** A row-major matrix in one array. `shape` is [rows, columns]. The strides of a numpy-ts or ndarray view are followed. */
export interface Dense {
  data: Float64Array | Float32Array | readonly number[];
  shape: readonly number[];
}

export interface DenseResult {
  data: Float64Array<ArrayBuffer>;
  shape: [rows: number, columns: number];
}

/** An array of rows, or a {@link Dense} matrix. */
export type Matrix = readonly ArrayLike<number>[] | Dense;
export type Vector = readonly number[] | Float64Array | Float32Array;

/** A result has the form of the call's first argument, `A`. */
export type MatrixResult<A> = A extends Dense ? DenseResult : number[][];
export type VectorResult<A> = A extends Dense ? Float64Array<ArrayBuffer> : number[];
/** A vector `B` gives a vector. */
export type Solution<A, B> = B extends Vector ? VectorResult<A> : MatrixResult<A>;

export interface Options {
  /** `"auto"` by default. `"webgpu"` is for `solve` and `pca`, and is UNAVAILABLE for the others. */
  backend?: Backend;
  /** The most CPU threads to use, up to 16. By default the machine's cores, up to 8. */
  threads?: number;
  /** Stops the call at once, which rejects with the signal's reason. */
  signal?: CallOptions["signal"];
  /** Called with a rising fraction, ending on 1. Only products and work on the GPU have steps in between. */
  onProgress?: (done: number) => void;
}

export interface MatmulOptions {
  transposeA?: boolean;
  transposeB?: boolean;
}

export interface SolveOptions {
  /** What is known of A, which saves time. It is checked. */
  assume?: "general" | "positive-definite" | "lower" | "upper";
}

export interface RankOptions {
  /**
   * Singular values of A as given, up to this share of the largest, count as 0. By default the rank is decided after
   * scaling, so that units do not matter, and only what rounding can explain counts as 0.
   */
  rcond?: number;
}

export interface FullOptions {
  /** Whether the orthogonal factors are square. By default they are thin. */
  full?: boolean;
}

export interface LeastSquares<A, B> {
  x: Solution<A, B>;
  rank: number;
}

export interface LogDeterminant {
  /** This is 1, −1, or 0 for a singular matrix, whose `log` is −Infinity. */
  sign: number;
  log: number;
}

export interface Lu<A> {
  l: MatrixResult<A>;
  u: MatrixResult<A>;
  /** Row i of L U is row `permutation[i]` of A. */
  permutation: number[];
}

export interface Qr<A> {
  q: MatrixResult<A>;
  r: MatrixResult<A>;
}

export interface Svd<A> {
  u: MatrixResult<A>;
  s: VectorResult<A>;
  vt: MatrixResult<A>;
}

export interface Eigh<A> {
  values: VectorResult<A>;
  vectors: MatrixResult<A>;
}

export interface Eig<A> {
  values: { re: VectorResult<A>; im: VectorResult<A> };
  vectors: { re: MatrixResult<A>; im: MatrixResult<A> };
}

export interface Pca<A> {
  /** This is [count, features]. The largest entry of each row is positive. */
  components: MatrixResult<A>;
  /** This is [samples, count]. */
  scores: MatrixResult<A>;
  mean: VectorResult<A>;
  variances: VectorResult<A>;
  totalVariance: number;
}

export interface SynchronousOptions {
  /** Where `tilemul/tilemul-linalg.wasm` is, as for a context. It then serves the other functions too. */
  wasm?: ContextOptions["wasm"];
}

/** Each function of the module, returning its result at once on this thread. Errors are thrown. */
export interface Linalg {
  matmul<A extends Matrix, B extends Matrix | Vector>(a: A, b: B, options?: MatmulOptions): Solution<A, B>;
  solve<A extends Matrix, B extends Matrix | Vector>(a: A, b: B, options?: SolveOptions): Solution<A, B>;
  lstsq<A extends Matrix, B extends Matrix | Vector>(a: A, b: B, options?: RankOptions): LeastSquares<A, B>;
  inverse<A extends Matrix>(a: A): MatrixResult<A>;
  pinv<A extends Matrix>(a: A, options?: RankOptions): MatrixResult<A>;
  det(a: Matrix): number;
  slogdet(a: Matrix): LogDeterminant;
  cholesky<A extends Matrix>(a: A): MatrixResult<A>;
  lu<A extends Matrix>(a: A): Lu<A>;
  qr<A extends Matrix>(a: A, options?: FullOptions): Qr<A>;
  svd<A extends Matrix>(a: A, options?: FullOptions): Svd<A>;
  singularValues<A extends Matrix>(a: A): VectorResult<A>;
  eigh<A extends Matrix>(a: A): Eigh<A>;
  eig<A extends Matrix>(a: A): Eig<A>;
  pca<A extends Matrix>(data: A, count: number): Pca<A>;
}
