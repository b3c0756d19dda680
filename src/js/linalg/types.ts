// The types of tilemul/linalg.

import type {
  Backend,
  CallOptions,
  ContextOptions,
  DenseWithDims,
  OpaqueMatrix,
  Dense as Shaped,
  Tensor,
} from "../types.js";

/** A row-major matrix in one array. `shape` is [rows, columns]. */
export interface Dense {
  data: Float64Array | Float32Array | readonly number[];
  shape: readonly number[];
}

export interface DenseResult {
  data: Float64Array<ArrayBuffer>;
  shape: [rows: number, columns: number];
}

export interface DenseBatch {
  data: Float64Array | Float32Array | readonly number[];
  shape: readonly [count: number, rows: number, columns: number];
}

export interface DenseBatchResult {
  data: Float64Array<ArrayBuffer>;
  shape: [count: number, rows: number, columns: number];
}

/**
 * An array of rows, a {@link Dense} matrix, or one of ml-matrix, math.js, ndarray, numpy-ts, ONNX Runtime or
 * Transformers.js. The types take an array for a batch only if its `shape` is known to have three sizes.
 */
export type Matrix = readonly ArrayLike<number>[] | Shaped | DenseWithDims | OpaqueMatrix;
export type Vector = readonly number[] | Float64Array | Float32Array;
export type Batch = readonly (readonly ArrayLike<number>[])[] | DenseBatch;
/** The asynchronous functions also read a tensor. */
export type Input = Matrix | Tensor;

declare const FORM: unique symbol;

/** What `factor` gives for a matrix of the type `A`. */
export interface Factors<A = unknown> {
  readonly [FORM]: A;
}

/** A result has the form of the call's first argument, `A`, or of the matrix that was factored. */
type InForm<A, IfDense, IfRows> =
  A extends Factors<infer Factored>
    ? InForm<Factored, IfDense, IfRows>
    : A extends { shape: unknown } | DenseWithDims | ArrayBufferView
      ? IfDense
      : IfRows;

export type VectorResult<A> = InForm<A, Float64Array<ArrayBuffer>, number[]>;
export type MatrixResult<A> = InForm<A, DenseResult, number[][]>;
export type BatchResult<A> = InForm<A, DenseBatchResult, number[][][]>;

/** These gain a first axis if `A` or `B` is a batch. */
export type EachNumber<A> = A extends Batch ? VectorResult<A> : number;
export type EachVector<A, B = A> = A extends Batch
  ? MatrixResult<A>
  : B extends Batch
    ? MatrixResult<A>
    : VectorResult<A>;
export type EachMatrix<A, B = A> = A extends Batch
  ? BatchResult<A>
  : B extends Batch
    ? BatchResult<A>
    : MatrixResult<A>;

/** A vector `B` gives a vector. */
export type Solution<A, B> = B extends Vector ? EachVector<A> : EachMatrix<A, B>;
export type Broadcast<A, B> = A extends Vector
  ? B extends Vector | number
    ? VectorResult<A>
    : MatrixResult<A>
  : MatrixResult<A>;
export type Diagonal<A> = A extends Vector ? MatrixResult<A> : VectorResult<A>;

export interface Options {
  /** `"auto"` by default. `"webgpu"` is for `solve` and `pca`, and is UNAVAILABLE for the others. */
  backend?: Backend;
  /** The most CPU threads to use, up to 16. By default the machine's cores, up to 8. */
  threads?: number;
  /** Stops the call at once, which rejects with the signal's reason. */
  signal?: CallOptions["signal"];
  /** Called with a rising fraction, ending on 1. A full factorisation on the CPU has no steps in between. */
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

export interface FactorOptions {
  assume?: "general" | "positive-definite";
}

export interface CountOptions {
  /** Only this many values come back, with their vectors. A few of a large matrix cost far less than all. */
  count?: number;
}

export interface EighOptions<B = Matrix> extends CountOptions {
  /** The end that `count` takes, by signed value. It is `"largest"` by default. */
  which?: "largest" | "smallest";
  /** With a positive definite B, A v = λ B v and Vᵀ B V = I. */
  b?: B;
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
  /** This is ‖A x − b‖ for each column of b. */
  residual: B extends Vector ? number : VectorResult<A>;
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
  u: EachMatrix<A>;
  s: EachVector<A>;
  vt: EachMatrix<A>;
}

export interface Eigh<A, B = A> {
  values: EachVector<A, B>;
  vectors: EachMatrix<A, B>;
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

/** Each asynchronous function of the module, returning its result at once on this thread. Errors are thrown. */
export interface Linalg {
  matmul<const A extends Matrix | Batch, const B extends Matrix | Vector | Batch>(
    a: A,
    b: B,
    options?: MatmulOptions,
  ): Solution<A, B>;
  factor<A extends Matrix>(a: A, options?: FactorOptions): Factors<A>;
  solve<const A extends Matrix | Batch | Factors, const B extends Matrix | Vector | Batch>(
    a: A,
    b: B,
    options?: SolveOptions,
  ): Solution<A, B>;
  lstsq<A extends Matrix, B extends Matrix | Vector>(a: A, b: B, options?: RankOptions): LeastSquares<A, B>;
  rank(a: Matrix, options?: RankOptions): number;
  inverse<const A extends Matrix | Batch | Factors>(a: A): EachMatrix<A>;
  pinv<A extends Matrix>(a: A, options?: RankOptions): MatrixResult<A>;
  det<const A extends Matrix | Batch | Factors>(a: A): EachNumber<A>;
  slogdet(a: Matrix | Factors): LogDeterminant;
  expm<A extends Matrix>(a: A): MatrixResult<A>;
  cholesky<const A extends Matrix | Batch>(a: A): EachMatrix<A>;
  lu<A extends Matrix>(a: A): Lu<A>;
  qr<A extends Matrix>(a: A, options?: FullOptions): Qr<A>;
  svd<const A extends Matrix | Batch>(a: A, options?: FullOptions & CountOptions): Svd<A>;
  singularValues<A extends Matrix>(a: A, options?: CountOptions): VectorResult<A>;
  eigh<const A extends Matrix | Batch, const B extends Matrix | Batch = A>(a: A, options?: EighOptions<B>): Eigh<A, B>;
  eig<A extends Matrix>(a: A): Eig<A>;
  pca<A extends Matrix>(data: A, count: number): Pca<A>;
}
