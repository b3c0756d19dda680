// tilemul/linalg: dense linear algebra in f64. A call sees its inputs as they were when it was made, and errors reject.

import { options as checkOptions, checkWasm, noMore } from "./interface/arguments.js";
import { call } from "./linalg/call.js";
import { onGpu } from "./linalg/gpu/attempt.js";
import { pcaOnGpu } from "./linalg/gpu/pca.js";
import { solveOnGpu } from "./linalg/gpu/solve.js";
import { loadLinalg } from "./linalg/module.js";
import { synchronousTwins } from "./linalg/synchronous.js";
import type {
  Batch,
  CountOptions,
  EachMatrix,
  EachNumber,
  Eig,
  Eigh,
  EighOptions,
  FactorOptions,
  Factors,
  FullOptions,
  Input,
  LeastSquares,
  Linalg,
  LogDeterminant,
  Lu,
  MatmulOptions,
  MatrixResult,
  Options,
  Pca,
  Qr,
  RankOptions,
  Solution,
  SolveOptions,
  Svd,
  SynchronousOptions,
  Vector,
  VectorResult,
} from "./linalg/types.js";

export { TilemulError } from "./error.js";
export { add, diag, identity, mean, mul, norm, sub, toRows, transpose } from "./linalg/plain.js";
export type * from "./linalg/types.js";

/** The product A B, on all cores if it is large. */
export function matmul<const A extends Input | Batch, const B extends Input | Vector | Batch>(
  a: A,
  b: B,
  options?: Options & MatmulOptions,
  ...extra: never[]
): Promise<Solution<A, B>> {
  return call("matmul", [a, b, options, ...extra]);
}

/**
 * The x with A x = b, for a square A. It is SINGULAR if the estimated condition number is over 1 / eps, in whatever
 * units its rows and columns are taken. A large system is factored on the GPU in f32, and refined to the same accuracy.
 *
 * @example
 * await solve([[2, 1], [1, 3]], [4, 7]); // [1, 2]
 */
export function solve<const A extends Input | Batch | Factors, const B extends Input | Vector | Batch>(
  a: A,
  b: B,
  options?: Options & SolveOptions,
  ...extra: never[]
): Promise<Solution<A, B>> {
  return call("solve", [a, b, options, ...extra], onGpu(solveOnGpu));
}

/**
 * A's LU or Cholesky factors, which `solve`, `inverse`, `det` and `slogdet` take in A's place. A solve then takes n²
 * steps. They never change, and need no disposal. It is SINGULAR as {@link solve} is.
 *
 * @example
 * const factors = await factor([[2, 1], [1, 3]]);
 * await solve(factors, [4, 7]); // [1, 2]
 */
export function factor<A extends Input>(
  a: A,
  options?: Options & FactorOptions,
  ...extra: never[]
): Promise<Factors<A>> {
  return call("factor", [a, options, ...extra]);
}

/** The least-squares x of least norm, for A of any shape and rank. */
export function lstsq<A extends Input, B extends Input | Vector>(
  a: A,
  b: B,
  options?: Options & RankOptions,
  ...extra: never[]
): Promise<LeastSquares<A, B>> {
  return call("lstsq", [a, b, options, ...extra]);
}

/** The rank that {@link lstsq} finds. */
export function rank(a: Input, options?: Options & RankOptions, ...extra: never[]): Promise<number> {
  return call("rank", [a, options, ...extra]);
}

/** The inverse of a square matrix. It is SINGULAR as for {@link solve}, which is the better way to solve a system. */
export function inverse<const A extends Input | Batch | Factors>(
  a: A,
  options?: Options,
  ...extra: never[]
): Promise<EachMatrix<A>> {
  return call("inverse", [a, options, ...extra]);
}

/** The Moore–Penrose pseudo-inverse. */
export function pinv<A extends Input>(
  a: A,
  options?: Options & RankOptions,
  ...extra: never[]
): Promise<MatrixResult<A>> {
  return call("pinv", [a, options, ...extra]);
}

/** The determinant. For one that may be beyond the range of f64, use {@link slogdet}. */
export function det<const A extends Input | Batch | Factors>(
  a: A,
  options?: Options,
  ...extra: never[]
): Promise<EachNumber<A>> {
  return call("det", [a, options, ...extra]);
}

/** The sign of the determinant, and the natural logarithm of its size. */
export function slogdet(a: Input | Factors, options?: Options, ...extra: never[]): Promise<LogDeterminant> {
  return call("slogdet", [a, options, ...extra]);
}

/** The matrix exponential. */
export function expm<A extends Input>(a: A, options?: Options, ...extra: never[]): Promise<MatrixResult<A>> {
  return call("expm", [a, options, ...extra]);
}

/** The lower triangular L with L Lᵀ = A, for a symmetric, positive definite A. */
export function cholesky<const A extends Input | Batch>(
  a: A,
  options?: Options,
  ...extra: never[]
): Promise<EachMatrix<A>> {
  return call("cholesky", [a, options, ...extra]);
}

/** LU with partial pivoting, for any shape and rank. */
export function lu<A extends Input>(a: A, options?: Options, ...extra: never[]): Promise<Lu<A>> {
  return call("lu", [a, options, ...extra]);
}

/** A = Q R, with orthonormal columns in Q and an upper triangular R. */
export function qr<A extends Input>(a: A, options?: Options & FullOptions, ...extra: never[]): Promise<Qr<A>> {
  return call("qr", [a, options, ...extra]);
}

/** A = U diag(s) Vt, with s falling. */
export function svd<const A extends Input | Batch>(
  a: A,
  options?: Options & FullOptions & CountOptions,
  ...extra: never[]
): Promise<Svd<A>> {
  return call("svd", [a, options, ...extra]);
}

/** The singular values alone, falling. */
export function singularValues<A extends Input>(
  a: A,
  options?: Options & CountOptions,
  ...extra: never[]
): Promise<VectorResult<A>> {
  return call("singularValues", [a, options, ...extra]);
}

/** The eigenvalues of a symmetric matrix, rising, and their vectors as columns. */
export function eigh<const A extends Input | Batch, const B extends Input | Batch = A>(
  a: A,
  options?: Options & EighOptions<B>,
  ...extra: never[]
): Promise<Eigh<A, B>> {
  return call("eigh", [a, options, ...extra]);
}

/** The eigenvalues of any square matrix, in no set order, and their vectors as columns of unit length. */
export function eig<A extends Input>(a: A, options?: Options, ...extra: never[]): Promise<Eig<A>> {
  return call("eig", [a, options, ...extra]);
}

/** The first `count` principal components of [samples, features], as scikit-learn's PCA gives them. */
export function pca<A extends Input>(data: A, count: number, options?: Options, ...extra: never[]): Promise<Pca<A>> {
  return call("pca", [data, count, options, ...extra], onGpu(pcaOnGpu));
}

/**
 * Loads the module, and gives twins of these functions that return at once. They are for small matrices, and for workers.
 *
 * @example
 * const { det } = await synchronous();
 * det([[1, 2], [3, 4]]); // -2
 */
export async function synchronous(options?: SynchronousOptions, ...extra: never[]): Promise<Linalg> {
  noMore("synchronous", 1, extra);
  await loadLinalg(checkWasm(checkOptions(options, ["wasm"]).wasm));
  return synchronousTwins();
}
