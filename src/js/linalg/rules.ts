// Each function's shape rule: from its arguments to a job, the shapes of its outputs, and its result.

import { TilemulError } from "../error.js";
import { flag, invalid, noMore, type Options, oneOf, options } from "../interface/arguments.js";
import type { Job } from "./instance.js";
import { checkSize, isSinglePrecision, matrixOf, matrixOrVectorOf, type Operand } from "./operand.js";
import type { Linalg } from "./types.js";

export type Name = keyof Linalg;
/** An output is a number, a vector or a matrix. */
export type Shape = [] | [number] | [number, number];

export interface Plan {
  job: Job;
  inputs: Operand[];
  shapes: Shape[];
  /** This is about how many multiply-adds a product would do in the same time. */
  work: number;
  /** Takes each output in the user's form. */
  result(outputs: unknown[]): unknown;
}

interface Rule {
  /** This many arguments come before the options. */
  takes: number;
  options: string[];
  plan(given: Options, first: unknown, second: unknown): Plan;
}

/** These are the numbers of a product's job. */
export type Product = [m: number, n: number, k: number, turnsA: boolean, turnsB: boolean, isThin: boolean];

const ASSUMPTIONS = ["general", "positive-definite", "lower", "upper"] as const;
/** A product with at most this many rows or columns runs as products with vectors. */
const MOST_THIN = 4;
/** Checking and copying a value takes about as long as this many multiply-adds. */
const WORK_OF_VALUE = 16;

const only = (outputs: unknown[]) => outputs[0];
const sizeOf = ({ form, rows, columns }: Operand) =>
  form === "vector" ? `a vector of ${rows}` : `${rows} × ${columns}`;

/** Estimates the work of a factorisation that costs so many times m · n · min(m, n), and of applying it. */
const workOf = ({ rows, columns }: Operand, cost: number, sides = 0) =>
  rows * columns * (cost * Math.min(rows, columns) + sides);

export function planOf(
  routine: string,
  numbers: Job["numbers"],
  inputs: Operand[],
  shapes: Shape[],
  work: number,
  result: Plan["result"] = only,
): Plan {
  const job: Job = { routine, numbers, inputs: [], outputs: [] };
  let values = 0;
  for (const { rows, columns } of inputs) {
    job.inputs.push(rows * columns);
    values += rows * columns;
  }
  for (const shape of shapes) {
    const rows = shape[0] ?? 1;
    const columns = shape[1] ?? 1;
    checkSize("the result", rows, columns);
    job.outputs.push(rows * columns);
    values += rows * columns;
  }
  return { job, inputs, shapes, work: work + WORK_OF_VALUE * values, result };
}

function square(name: Name, value: unknown): Operand {
  const a = matrixOf("a", value);
  if (a.rows === a.columns) return a;
  const advice = name === "solve" ? ". Use lstsq" : name === "inverse" ? ". Use pinv" : "";
  throw new TilemulError("SHAPE_MISMATCH", `${name}: a must be square, but is ${sizeOf(a)}${advice}`);
}

function rightHandSides(name: Name, a: Operand, value: unknown): Operand {
  const b = matrixOrVectorOf("b", value);
  if (b.rows === a.rows) return b;
  throw new TilemulError("SHAPE_MISMATCH", `${name}: b must have ${a.rows} rows, as a does, but is ${sizeOf(b)}`);
}

const shapeLike = (b: Operand, rows: number, columns = b.columns): Shape =>
  b.form === "vector" ? [rows] : [rows, columns];

/** The wasm module takes NaN for the default. */
function rcondOf({ rcond }: Options): number {
  if (rcond === undefined) return Number.NaN;
  if (typeof rcond !== "number" || !(rcond >= 0 && rcond <= 1)) throw invalid("rcond", "a number from 0 to 1", rcond);
  return rcond;
}

function matmul(given: Options, first: unknown, second: unknown): Plan {
  const a = matrixOf("a", first);
  const b = matrixOrVectorOf("b", second);
  const turnsA = flag("transposeA", given.transposeA);
  return productOf(a, b, turnsA, flag("transposeB", given.transposeB) && b.form !== "vector");
}

export function productOf(a: Operand, b: Operand, turnsA: boolean, turnsB: boolean): Plan {
  const m = turnsA ? a.columns : a.rows;
  const k = turnsA ? a.rows : a.columns;
  const n = turnsB ? b.rows : b.columns;
  if (k !== (turnsB ? b.columns : b.rows)) {
    const expected = `${k} ${turnsB ? "columns" : "rows"}, as a has ${turnsA ? "rows" : "columns"}`;
    const came = `a is ${sizeOf(a)} and b is ${sizeOf(b)}`;
    throw new TilemulError("SHAPE_MISMATCH", `matmul: b must have ${expected}, but ${came}`);
  }
  const numbers = [m, n, k, turnsA, turnsB, Math.min(m, n) <= MOST_THIN, false];
  return planOf("matmul", numbers, [a, b], [shapeLike(b, m, n)], m * n * k);
}

function solve(given: Options, first: unknown, second: unknown): Plan {
  const a = square("solve", first);
  const b = rightHandSides("solve", a, second);
  const assume = oneOf("assume", given.assume, ASSUMPTIONS) ?? "general";
  const by = (routine: string, choice: boolean) =>
    planOf(routine, [a.rows, b.columns, choice], [a, b], [shapeLike(b, a.rows)], workOf(a, 1, b.columns));
  if (assume === "general") return by("solve", false);
  if (assume === "positive-definite") return by("solve_positive_definite", isSinglePrecision(a));
  return by("solve_triangular", assume === "upper");
}

function lstsq(given: Options, first: unknown, second: unknown): Plan {
  const a = matrixOf("a", first);
  const b = rightHandSides("lstsq", a, second);
  const numbers = [a.rows, a.columns, b.columns, rcondOf(given)];
  const shapes: Shape[] = [shapeLike(b, a.columns), []];
  return planOf("lstsq", numbers, [a, b], shapes, workOf(a, 16, b.columns), ([x, rank]) => ({ x, rank }));
}

function lu(a: Operand, m: number, n: number): Plan {
  const size = Math.min(m, n);
  const result: Plan["result"] = ([l, u, order]) => ({ l, u, permutation: Array.from(order as ArrayLike<number>) });
  return planOf("lu", [m, n], [a], [[m, size], [size, n], [m]], workOf(a, 1), result);
}

function qr(a: Operand, m: number, n: number, given: Options): Plan {
  const size = flag("full", given.full) ? m : Math.min(m, n);
  const ofQ: Shape = [m, size];
  return planOf("qr", [m, n, size], [a], [ofQ, [size, n]], workOf(a, 3, size), ([q, r]) => ({ q, r }));
}

function svd(a: Operand, m: number, n: number, given: Options): Plan {
  const isFull = flag("full", given.full);
  const size = Math.min(m, n);
  const shapes: Shape[] = [[m, isFull ? m : size], [size], [isFull ? n : size, n]];
  const work = workOf(a, 16) + 2 * size * (isFull ? m * m + n * n : size * (m + n));
  return planOf("svd", [m, n, isFull], [a], shapes, work, ([u, s, vt]) => ({ u, s, vt }));
}

function eigh(a: Operand, n: number): Plan {
  const result: Plan["result"] = ([values, vectors]) => ({ values, vectors });
  return planOf("eigh", [n, isSinglePrecision(a)], [a], [[n], [n, n]], workOf(a, 8), result);
}

function eig(a: Operand, n: number): Plan {
  const result: Plan["result"] = ([re, im, real, imaginary]) => ({
    values: { re, im },
    vectors: { re: real, im: imaginary },
  });
  return planOf("eig", [n], [a], [[n], [n], [n, n], [n, n]], workOf(a, 32), result);
}

function pca(_: Options, first: unknown, count: unknown): Plan {
  const data = matrixOf("data", first);
  const { rows: samples, columns: features } = data;
  if (samples < 2 || features < 1) {
    const came = `is ${sizeOf(data)}`;
    throw new TilemulError("SHAPE_MISMATCH", `pca: data must have at least 2 rows and 1 column, but ${came}`);
  }
  const most = Math.min(samples, features);
  if (typeof count !== "number" || !Number.isInteger(count) || count < 1 || count > most)
    throw invalid("count", `an integer from 1 to ${most}`, count);
  const result: Plan["result"] = ([components, variances, totalVariance, mean, scores]) => ({
    components,
    scores,
    mean,
    variances,
    totalVariance,
  });
  const shapes: Shape[] = [[count, features], [count], [], [features], [samples, count]];
  const work = workOf(data, 3, count) + 16 * features * most * most;
  return planOf("pca", [samples, features, count], [data], shapes, work, result);
}

function ofMatrix(plan: (a: Operand, m: number, n: number, given: Options) => Plan, options: string[] = []): Rule {
  return {
    takes: 1,
    options,
    plan(given, value) {
      const a = matrixOf("a", value);
      return plan(a, a.rows, a.columns, given);
    },
  };
}

function ofSquare(name: Name, plan: (a: Operand, n: number) => Plan): Rule {
  return {
    takes: 1,
    options: [],
    plan(_, value) {
      const a = square(name, value);
      return plan(a, a.rows);
    },
  };
}

export const RULES: Record<Name, Rule> = {
  matmul: { takes: 2, options: ["transposeA", "transposeB"], plan: matmul },
  solve: { takes: 2, options: ["assume"], plan: solve },
  lstsq: { takes: 2, options: ["rcond"], plan: lstsq },
  inverse: ofSquare("inverse", (a, n) => planOf("inverse", [n], [a], [[n, n]], workOf(a, 2))),
  pinv: ofMatrix((a, m, n, given) => planOf("pinv", [m, n, rcondOf(given)], [a], [[n, m]], workOf(a, 16)), ["rcond"]),
  det: ofSquare("det", (a, n) => planOf("det", [n], [a], [[]], workOf(a, 1))),
  slogdet: ofSquare("slogdet", (a, n) =>
    planOf("slogdet", [n], [a], [[], []], workOf(a, 1), ([sign, log]) => ({ sign, log })),
  ),
  cholesky: ofSquare("cholesky", (a, n) =>
    planOf("cholesky", [n, isSinglePrecision(a)], [a], [[n, n]], workOf(a, 0.5)),
  ),
  lu: ofMatrix(lu),
  qr: ofMatrix(qr, ["full"]),
  svd: ofMatrix(svd, ["full"]),
  singularValues: ofMatrix((a, m, n) => planOf("singular_values", [m, n], [a], [[Math.min(m, n)]], workOf(a, 16))),
  eigh: ofSquare("eigh", eigh),
  eig: ofSquare("eig", eig),
  pca: { takes: 2, options: [], plan: pca },
};

/** Checks the number of arguments, and gives the options. `common` names those that this caller takes too. */
export function optionsOf(name: Name, rule: Rule, args: unknown[], common: string[]): Options {
  if (args.length > rule.takes + 1) noMore(name, rule.takes + 1, args.slice(rule.takes + 1));
  const given = args[rule.takes];
  return given === undefined ? {} : options(given, rule.options.concat(common));
}
