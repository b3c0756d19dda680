// The libraries that do linear algebra in f64. Each is given its own kind of matrix, made before the clock starts.

import { defaultDevice, init, numpy as jax } from "@jax-js/jax";
import * as ml from "ml-matrix";
import * as np from "numpy-ts";
import * as linalg from "tilemul/linalg";

export type Job = "matmul" | "solve" | "cholesky" | "inverse" | "eigh" | "svd" | "lstsq";
export type Dense = linalg.DenseResult;
/** Each job gives a list whose first value is the same in every library. */
type Jobs = Partial<Record<Job, () => Promise<ArrayLike<number>> | ArrayLike<number>>>;

const rowsOf = ({ data, shape: [m, n] }: Dense) =>
  Array.from({ length: m }, (_, row) => data.slice(row * n, (row + 1) * n));

export const jobsOf = (a: Dense, b: Dense, options: linalg.Options = {}): Required<Jobs> => ({
  matmul: async () => (await linalg.matmul(a, b, options)).data,
  solve: async () => (await linalg.solve(a, b, options)).data,
  cholesky: async () => (await linalg.cholesky(a, options)).data,
  inverse: async () => (await linalg.inverse(a, options)).data,
  eigh: async () => (await linalg.eigh(a, options)).values,
  svd: async () => (await linalg.svd(a, options)).s,
  lstsq: async () => (await linalg.lstsq(a, b, options)).x.data,
});

/** A job is left out where a library takes many times as long as the others. */
export const LIBRARIES: Record<string, (a: Dense, b: Dense) => Promise<Jobs> | Jobs> = {
  tilemul: jobsOf,
  "ml-matrix"(first, second) {
    const [a, b] = [new ml.Matrix(rowsOf(first)), new ml.Matrix(rowsOf(second))];
    return {
      matmul: () => a.mmul(b).getRow(0),
      solve: () => ml.solve(a, b).getRow(0),
      cholesky: () => new ml.CholeskyDecomposition(a).lowerTriangularMatrix.getRow(0),
      inverse: () => ml.inverse(a).getRow(0),
      eigh: () => new ml.EigenvalueDecomposition(a, { assumeSymmetric: true }).realEigenvalues,
      svd: () => new ml.SingularValueDecomposition(a).diagonal,
      lstsq: () => ml.solve(a, b).getRow(0),
    };
  },
  "numpy-ts"(first, second) {
    const [a, b] = [first, second].map(({ data, shape }) => np.array(data).reshape(...shape)) as [
      np.NDArray,
      np.NDArray,
    ];
    const values = (result: unknown) => (result as np.NDArray).data as Float64Array;
    return {
      matmul: () => values(np.matmul(a, b)),
      solve: () => values(np.linalg.solve(a, b)),
      cholesky: () => values(np.linalg.cholesky(a)),
      inverse: () => values(np.linalg.inv(a)),
    };
  },
  async "jax-js"(first, second) {
    await init("wasm");
    defaultDevice("wasm");
    const [a, b] = [first, second].map(({ data, shape }) => jax.array(data, { shape })) as [jax.Array, jax.Array];
    return {
      matmul: () => jax.matmul(a.ref, b.ref).data(),
      solve: () => jax.linalg.solve(a.ref, b.ref).data(),
      cholesky: () => jax.linalg.cholesky(a.ref).data(),
      inverse: () => jax.linalg.inv(a.ref).data(),
      lstsq: () => jax.linalg.lstsq(a.ref, b.ref).data(),
    };
  },
};
