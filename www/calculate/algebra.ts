// Solving and decomposing, in f64.

import {
  type DenseResult,
  det,
  eig,
  eigh,
  factor,
  inverse,
  lstsq,
  rank,
  slogdet,
  solve,
  svd,
  TilemulError,
} from "tilemul/linalg";
import type { Job } from "../dom.js";
import { asDense, checkResultSize } from "./arithmetic.js";
import type { Matrix } from "./parse.js";
import { type Part, type Result, sizeOf } from "./result.js";
import { InputError } from "./table.js";

/** The last digits of a factorisation are rounding error. */
const DIGITS = 12;
/** A larger decomposition would take many minutes. */
const MAX_DECOMPOSED = 2048;
const SINGULAR = "A is singular, or too near it for 64-bit numbers";

const hasCode = (error: unknown, code: TilemulError["code"]) => error instanceof TilemulError && error.code === code;
const partOf = (name: string, { data, shape: [rows, cols] }: DenseResult): Part => ({
  name,
  rows,
  cols,
  values: data,
  digits: DIGITS,
});
const column = (data: Float64Array<ArrayBuffer>): DenseResult => ({ data, shape: [data.length, 1] });

function checkSquare(a: Matrix, what: string): void {
  if (a.rows !== a.cols) throw new InputError(`A is ${sizeOf(a)}. Only a square matrix has ${what}.`);
}

function checkDecomposable(a: Matrix): void {
  if (Math.min(a.rows, a.cols) > MAX_DECOMPOSED)
    throw new InputError(`A is ${sizeOf(a)}. This page decomposes up to ${MAX_DECOMPOSED} × ${MAX_DECOMPOSED}.`);
}

/** Gives nothing for a singular matrix. */
function unlessSingular<T>(promise: Promise<T>): Promise<T | undefined> {
  return promise.catch((error) => (hasCode(error, "SINGULAR") ? undefined : Promise.reject(error)));
}

export async function solved(a: Matrix, b: Matrix, job: Job): Promise<Result> {
  if (a.rows !== b.rows)
    throw new InputError(
      `A is ${sizeOf(a)} and B is ${sizeOf(b)}. To solve A X = B, they need the same number of rows.`,
    );
  checkResultSize(a.cols, b.cols);
  const headline = `X is ${a.cols} × ${b.cols}.`;
  if (a.rows === a.cols) {
    const x = await unlessSingular(solve(asDense(a), asDense(b), job));
    if (!x) throw new InputError(`${SINGULAR}, so A X = B has either no solution or many.`);
    return { parts: [partOf("X", x)], summary: `${headline} It solves A X = B.` };
  }
  const fit = await lstsq(asDense(a), asDense(b), job);
  const choice = fit.rank < a.cols ? " Many fit equally well, and this is the smallest." : "";
  return {
    parts: [partOf("X", fit.x)],
    summary: `${headline} A is not square, so X is the least-squares fit to A X = B.${choice}`,
  };
}

export async function inverted(a: Matrix, job: Job): Promise<Result> {
  checkSquare(a, "an inverse");
  const x = await unlessSingular(inverse(asDense(a), job));
  if (!x) throw new InputError(`${SINGULAR}, so it has no inverse.`);
  return { parts: [partOf("The inverse", x)], summary: `The inverse of A is ${sizeOf(a)}.` };
}

export async function determinant(a: Matrix, job: Job): Promise<Result> {
  checkSquare(a, "a determinant");
  const result = (value: number, doubt = ""): Result => ({
    parts: [partOf("The determinant", column(Float64Array.of(value)))],
    summary: `This is the determinant of A.${doubt}`,
  });
  const factors = await unlessSingular(factor(asDense(a), job));
  if (!factors) return result(0, ` ${SINGULAR}.`);
  const { sign, log } = await slogdet(factors, job);
  const exponent = log / Math.LN10;
  if (exponent > -307 && exponent < 308) return result(await det(factors, job));
  // Rounding may carry the digits up to 10.
  const [digits, carry] = (sign * 10 ** (exponent - Math.floor(exponent))).toExponential(5).split("e");
  const size = `${Number(digits)} × 10^${Math.floor(exponent) + Number(carry)}`;
  return { parts: [], summary: `The determinant of A is about ${size}.` };
}

function isSymmetric({ rows, values }: Matrix): boolean {
  for (let row = 0; row < rows; row++)
    for (let col = 0; col < row; col++) if (values[row * rows + col] !== values[col * rows + row]) return false;
  return true;
}

export async function eigenvalues(a: Matrix, job: Job): Promise<Result> {
  checkSquare(a, "eigenvalues");
  checkDecomposable(a);
  const order = "Eigenvector number i, a column, belongs to eigenvalue number i.";
  const real = (values: Float64Array<ArrayBuffer>, vectors: DenseResult) => ({
    parts: [partOf("Eigenvalues", column(values)), partOf("Eigenvectors", vectors)],
    summary: `The eigenvalues of A are real. ${order}`,
  });
  if (isSymmetric(a)) return eigh(asDense(a), job).then(({ values, vectors }) => real(values, vectors));
  const { values, vectors } = await eig(asDense(a), job);
  if (values.im.every((part) => part === 0)) return real(values.re, vectors.re);
  const pairs = Float64Array.from(
    { length: 2 * a.rows },
    (_, at) => (at % 2 ? values.im : values.re)[at >> 1] as number,
  );
  return {
    parts: [
      { ...partOf("Eigenvalues", { data: pairs, shape: [a.rows, 2] }), headings: ["Real part", "Imaginary part"] },
      partOf("Eigenvectors, real parts", vectors.re),
      partOf("Eigenvectors, imaginary parts", vectors.im),
    ],
    summary: `Some eigenvalues of A are complex. ${order}`,
  };
}

export async function singularValues(a: Matrix, job: Job): Promise<Result> {
  checkDecomposable(a);
  const { u, s, vt } = await svd(asDense(a), job);
  return {
    parts: [partOf("Singular values", column(s)), partOf("U", u), partOf("Vᵀ", vt)],
    summary: `A = U S Vᵀ, where S has the singular values on its diagonal. The rank of A is ${await rank(asDense(a), job)}.`,
  };
}

/** Words the library's errors that a visitor's numbers can cause. */
export function explained(error: unknown): unknown {
  return hasCode(error, "TOO_LARGE") ? new InputError("The result is too large. The limit is 1.8e308.") : error;
}
