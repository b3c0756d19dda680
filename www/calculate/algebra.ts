// Solving and decomposing, in f64.

import { type DenseResult, det, eig, eigh, inverse, lstsq, slogdet, solve, svd, TilemulError } from "tilemul/linalg";
import { type Job, rounded } from "../dom.js";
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

/** A decomposition is right only beside its largest value, so anything far below that is shown as 0. */
function tidied(name: string, matrix: DenseResult): Part {
  const { data } = matrix;
  let peak = 0;
  for (let at = 0; at < data.length; at++) peak = Math.max(peak, Math.abs(data[at] as number));
  for (let at = 0; at < data.length; at++) if (Math.abs(data[at] as number) < 1e-14 * peak) data[at] = 0;
  return partOf(name, matrix);
}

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
  const { x, rank } = await lstsq(asDense(a), asDense(b), job);
  const choice = rank < a.cols ? " Many fit equally well, and this is the smallest." : "";
  return {
    parts: [partOf("X", x)],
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
  const { sign, log } = await slogdet(asDense(a), job);
  if (sign !== 0 && Math.abs(log) > 700) {
    const power = Math.floor(log / Math.LN10);
    const size = `${rounded(sign * 10 ** (log / Math.LN10 - power), 6)}e${power}`;
    return { parts: [], summary: `The determinant of A is about ${size}, which is beyond 64-bit numbers.` };
  }
  const [value, x] = await Promise.all([
    det(asDense(a), job),
    unlessSingular(solve(asDense(a), new Float64Array(a.rows), job)),
  ]);
  const doubt = x ? "" : ` ${SINGULAR}${value === 0 ? "" : ", so this may be only rounding error"}.`;
  return {
    parts: [partOf("The determinant", column(Float64Array.of(value)))],
    summary: `This is the determinant of A.${doubt}`,
  };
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
    parts: [tidied("Eigenvalues", column(values)), tidied("Eigenvectors", vectors)],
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
      tidied("Eigenvalues", { data: pairs, shape: [a.rows, 2] }),
      tidied("Eigenvectors, real parts", vectors.re),
      tidied("Eigenvectors, imaginary parts", vectors.im),
    ],
    summary: `Some eigenvalues of A are complex, so each row has a real part and an imaginary part. ${order}`,
  };
}

export async function singularValues(a: Matrix, job: Job): Promise<Result> {
  checkDecomposable(a);
  const { u, s, vt } = await svd(asDense(a), job);
  const rank = s.filter((value) => value > Number.EPSILON * Math.max(a.rows, a.cols) * (s[0] as number)).length;
  return {
    parts: [tidied("Singular values", column(s)), tidied("U", u), tidied("Vᵀ", vt)],
    summary: `A = U S Vᵀ, where S has the singular values on its diagonal. The rank of A is ${rank}.`,
  };
}

/** Words the library's errors that a visitor's numbers can cause. */
export function explained(error: unknown): unknown {
  return hasCode(error, "TOO_LARGE") ? new InputError("The result is too large. The limit is 1.8e308.") : error;
}
