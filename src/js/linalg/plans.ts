// Each function's shape rule: from its arguments to a job, the shapes of its outputs, and its result.

import { TilemulError } from "../error.js";
import { flag, invalid, noMore, type Options, oneOf, options } from "../interface/arguments.js";
import { type Job, ROUTINES } from "./instance.js";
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

/** These are the bits of a product's `choice`, and the values of the others'. */
export const [TRANSPOSES_A, TRANSPOSES_B, ACCUMULATES, IS_THIN] = [1, 2, 4, 8];
export const ASSUMPTIONS = ["general", "positive-definite", "lower", "upper"] as const;
export const [BY_COVARIANCE, OF_COVARIANCE] = [1, 2];
/** A product with at most this many rows or columns runs as products with vectors. */
const MOST_THIN = 4;
/** Checking and copying a value takes about as long as this many multiply-adds. */
const WORK_OF_VALUE = 16;

export const countOf = (shape: Shape): number => (shape[0] ?? 1) * (shape[1] ?? 1);
const only = (outputs: unknown[]) => outputs[0];
const sizeOf = ({ form, rows, columns }: Operand) =>
  form === "vector" ? `a vector of ${rows}` : `${rows} × ${columns}`;

/** `cost` is the work in units of m · n · min(m, n). */
export function planOf(
  routine: number,
  inputs: Operand[],
  shapes: Shape[],
  cost: number,
  result: Plan["result"],
  k = 0,
  choice = 0,
  tolerance = 0,
): Plan {
  const { rows: m, columns: n } = inputs[0] as Operand;
  const job = { routine, m, n, k, choice, tolerance, outputs: 0, inputs: 0 };
  for (const input of inputs) job.inputs += input.rows * input.columns;
  for (const shape of shapes) {
    checkSize("the result", shape[0] ?? 1, shape[1] ?? 1);
    job.outputs += countOf(shape);
  }
  const work = m * n * (cost * Math.min(m, n) + k) + WORK_OF_VALUE * (job.inputs + job.outputs);
  return { job, inputs, shapes, work, result };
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

/** Gives how far the two triangles may differ, as a share of the largest entry. */
const asymmetryOf = (a: Operand) => (isSinglePrecision(a) ? 1e-5 : 1e-10);

function rcondOf({ rcond }: Options, a: Operand): number {
  if (rcond === undefined) return Number.EPSILON * Math.max(a.rows, a.columns);
  if (typeof rcond !== "number" || !(rcond >= 0 && rcond <= 1)) throw invalid("rcond", "a number from 0 to 1", rcond);
  return rcond;
}

function matmul(given: Options, first: unknown, second: unknown): Plan {
  const a = matrixOf("a", first);
  const b = matrixOrVectorOf("b", second);
  return productOf(
    a,
    b,
    flag("transposeA", given.transposeA),
    flag("transposeB", given.transposeB) && b.form !== "vector",
  );
}

export function productOf(a: Operand, b: Operand, turnsA: boolean, turnsB: boolean): Plan {
  const m = turnsA ? a.columns : a.rows;
  const k = turnsA ? a.rows : a.columns;
  const n = turnsB ? b.rows : b.columns;
  if (k !== (turnsB ? b.columns : b.rows)) {
    const expected = `${k} ${turnsB ? "columns" : "rows"}, as a has ${turnsA ? "rows" : "columns"}`;
    throw new TilemulError(
      "SHAPE_MISMATCH",
      `matmul: b must have ${expected}, but a is ${sizeOf(a)} and b is ${sizeOf(b)}`,
    );
  }
  const choice =
    (turnsA ? TRANSPOSES_A : 0) | (turnsB ? TRANSPOSES_B : 0) | (Math.min(m, n) <= MOST_THIN ? IS_THIN : 0);
  const plan = planOf(ROUTINES.matmul, [a, b], [shapeLike(b, m, n)], 0, only, n, choice);
  plan.job.m = m;
  plan.job.n = n;
  plan.job.k = k;
  return plan;
}

function svd(a: Operand, vectors: number, result: Plan["result"]): Plan {
  const size = Math.min(a.rows, a.columns);
  const [m, n] = vectors === 0 ? [0, 0] : [a.rows, a.columns];
  const [left, right] = vectors === 2 ? [m, n] : [size, size];
  const plan = planOf(ROUTINES.svd, [a], [[m, left], [size], [right, n]], 16, result, 0, vectors);
  plan.work += 2 * size * (m * left + n * right);
  return plan;
}

function pca(_: Options, first: unknown, count: unknown): Plan {
  const data = matrixOf("data", first);
  const { rows: samples, columns: features } = data;
  if (samples < 2 || features < 1) {
    throw new TilemulError(
      "SHAPE_MISMATCH",
      `pca: data must have at least 2 rows and 1 column, but is ${sizeOf(data)}`,
    );
  }
  const most = Math.min(samples, features);
  if (typeof count !== "number" || !Number.isInteger(count) || count < 1 || count > most)
    throw invalid("count", `an integer from 1 to ${most}`, count);
  // Squaring costs the small components half their digits, so it is done only where it saves most, as in scikit-learn.
  const choice = samples >= 10 * features ? BY_COVARIANCE : 0;
  const result: Plan["result"] = ([components, variances, totalVariance, mean, scores]) => ({
    components,
    scores,
    mean,
    variances,
    totalVariance,
  });
  const shapes: Shape[] = [[count, features], [count], [], [features], [samples, count]];
  return planOf(ROUTINES.pca, [data], shapes, choice ? 2 : 16, result, count, choice);
}

/** Gives the rule of a function that takes one matrix. */
function ofMatrix(plan: (a: Operand, given: Options) => Plan, options: string[] = []): Rule {
  return { takes: 1, options, plan: (given, a) => plan(matrixOf("a", a), given) };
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
  solve: {
    takes: 2,
    options: ["assume"],
    plan(given, first, second) {
      const a = square("solve", first);
      const b = rightHandSides("solve", a, second);
      const choice = ASSUMPTIONS.indexOf(oneOf("assume", given.assume, ASSUMPTIONS) ?? "general");
      return planOf(
        ROUTINES.solve,
        [a, b],
        [shapeLike(b, a.rows)],
        1,
        only,
        b.columns,
        choice,
        choice && asymmetryOf(a),
      );
    },
  },
  lstsq: {
    takes: 2,
    options: ["rcond"],
    plan(given, first, second) {
      const a = matrixOf("a", first);
      const b = rightHandSides("lstsq", a, second);
      const result: Plan["result"] = ([x, rank]) => ({ x, rank });
      return planOf(ROUTINES.lstsq, [a, b], [shapeLike(b, a.columns), []], 16, result, b.columns, 0, rcondOf(given, a));
    },
  },
  inverse: ofSquare("inverse", (a, n) => planOf(ROUTINES.inverse, [a], [[n, n]], 2, only)),
  pinv: ofMatrix(
    (a, given) => planOf(ROUTINES.pinv, [a], [[a.columns, a.rows]], 16, only, 0, 0, rcondOf(given, a)),
    ["rcond"],
  ),
  det: ofSquare("det", (a) => planOf(ROUTINES.det, [a], [[]], 1, only)),
  slogdet: ofSquare("slogdet", (a) => planOf(ROUTINES.slogdet, [a], [[], []], 1, ([sign, log]) => ({ sign, log }))),
  cholesky: ofSquare("cholesky", (a, n) => planOf(ROUTINES.cholesky, [a], [[n, n]], 0.5, only, 0, 0, asymmetryOf(a))),
  lu: ofMatrix((a) => {
    const size = Math.min(a.rows, a.columns);
    const result: Plan["result"] = ([l, u, order]) => ({ l, u, permutation: Array.from(order as ArrayLike<number>) });
    return planOf(ROUTINES.lu, [a], [[a.rows, size], [size, a.columns], [a.rows]], 1, result);
  }),
  qr: ofMatrix(
    (a, given) => {
      const size = flag("full", given.full) ? a.rows : Math.min(a.rows, a.columns);
      return planOf(
        ROUTINES.qr,
        [a],
        [
          [a.rows, size],
          [size, a.columns],
        ],
        3,
        ([q, r]) => ({ q, r }),
        size,
      );
    },
    ["full"],
  ),
  svd: ofMatrix((a, given) => svd(a, flag("full", given.full) ? 2 : 1, ([u, s, vt]) => ({ u, s, vt })), ["full"]),
  singularValues: ofMatrix((a) => svd(a, 0, (outputs) => outputs[1])),
  eigh: ofSquare("eigh", (a, n) =>
    planOf(ROUTINES.eigh, [a], [[n], [n, n]], 8, ([values, vectors]) => ({ values, vectors }), 0, 0, asymmetryOf(a)),
  ),
  eig: ofSquare("eig", (a, n) => {
    const result: Plan["result"] = ([re, im, real, imaginary]) => ({
      values: { re, im },
      vectors: { re: real, im: imaginary },
    });
    return planOf(ROUTINES.eig, [a], [[n], [n], [n, n], [n, n]], 32, result);
  }),
  pca: { takes: 2, options: [], plan: pca },
};

/** Checks the number of arguments, and gives the options. `common` names those that this caller takes too. */
export function optionsOf(name: Name, rule: Rule, args: unknown[], common: string[]): Options {
  if (args.length > rule.takes + 1) noMore(name, rule.takes + 1, args.slice(rule.takes + 1));
  const given = args[rule.takes];
  return given === undefined ? {} : options(given, rule.options.concat(common));
}
