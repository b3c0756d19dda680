// Each function's shape rule, which checks its arguments and gives its plan.

import { TilemulError } from "../error.js";
import { flag, invalid, invalidNumber, noMore, type Options, oneOf, options } from "../interface/arguments.js";
import { describe } from "../interface/describe.js";
import { newFactors, type Stored, storedIn } from "./factors.js";
import { Failure } from "./instance.js";
import {
  type Allowed,
  isDense,
  isSinglePrecision,
  MATRIX,
  MATRIX_OR_VECTOR,
  MAX_VALUES,
  type Operand,
  operandOf,
  sizeOf,
} from "./operand.js";
import { type Plan, planOf, type Shape } from "./plan.js";
import { productOf } from "./product.js";
import { MAX_STREAMED_FEATURES } from "./streamed-pca.js";
import type { DenseResult, Linalg } from "./types.js";

export type Name = keyof Linalg;

interface Rule {
  /** This many arguments come before the options. */
  takes: number;
  options: string[];
  plan(given: Options, first: unknown, second: unknown): Plan;
}

const ASSUMPTIONS = ["general", "positive-definite", "lower", "upper"] as const;
const MATRIX_OR_BATCH: Allowed = { axes: [2, 3] };
const ANY: Allowed = { axes: [2, 1, 3] };
/** With at most this many right-hand sides, a solve takes less time than sending its factors to a worker. */
const MOST_KEPT_SIDES = 32;

/** Estimates the work of a factorisation that costs so many times m · n · min(m, n), and of applying it. */
const workOf = ({ rows, columns }: Operand, cost: number, sides = 0) =>
  rows * columns * (cost * Math.min(rows, columns) + sides);

function square(name: Name, value: unknown, allowed = MATRIX_OR_BATCH): Operand {
  const a = operandOf("a", value, allowed);
  if (a.rows === a.columns) return a;
  const advice = name === "solve" ? ". Use lstsq" : name === "inverse" ? ". Use pinv" : "";
  throw new TilemulError("SHAPE_MISMATCH", `${name}: a must be square, but is ${sizeOf(a)}${advice}`);
}

function rightHandSides(name: Name, rows: number, value: unknown, allowed: Allowed, isBatch = false): Operand {
  const b = operandOf("b", value, allowed);
  if (b.rows === rows) return b;
  const advice = isBatch && b.axes === 2 ? `. A vector for each system has the shape [count, ${rows}, 1]` : "";
  throw new TilemulError(
    "SHAPE_MISMATCH",
    `${name}: b must have ${rows} rows, as a does, but is ${sizeOf(b)}${advice}`,
  );
}

const shapeLike = (b: Operand, rows: number): Shape => (b.axes === 1 ? [rows] : [rows, b.columns]);

function countOf(count: unknown, most: number): number {
  if (typeof count === "number" && Number.isInteger(count) && count >= 1 && count <= most) return count;
  throw invalidNumber("count", `an integer from 1 to ${most}`, count);
}

/** The wasm module takes NaN for the default. */
function rcondOf({ rcond }: Options): number {
  if (rcond === undefined) return Number.NaN;
  if (typeof rcond !== "number" || !(rcond >= 0 && rcond <= 1))
    throw invalidNumber("rcond", "a number from 0 to 1", rcond);
  return rcond;
}

function matmul(given: Options, first: unknown, second: unknown): Plan {
  const a = operandOf("a", first, MATRIX_OR_BATCH);
  const b = operandOf("b", second, ANY);
  const turnsA = flag("transposeA", given.transposeA);
  return productOf(a, b, turnsA, flag("transposeB", given.transposeB) && b.axes > 1);
}

function factor(given: Options, value: unknown): Plan {
  const a = square("factor", value, MATRIX);
  const size = a.rows;
  const isDefinite = oneOf("assume", given.assume, ASSUMPTIONS.slice(0, 2)) === "positive-definite";
  const ofSquare: Shape = [size, size];
  const givesDense = isDense(a);
  const result: Plan["result"] = (outputs) => {
    const [scaled, factors, numbers, determinant] = outputs as [DenseResult, DenseResult, Float64Array, Float64Array];
    return newFactors({ size, isDense: givesDense, lists: [scaled.data, factors.data, numbers], determinant });
  };
  const shapes: Shape[] = [ofSquare, ofSquare, [3 * size + 2], [3]];
  return planOf("factor", [size, isDefinite, isSinglePrecision(a)], [a], shapes, workOf(a, 1), result, true);
}

function fromFactors(factors: Stored, routine: string, inputs: Operand[], shape: Shape): Plan {
  const { size, isDense } = factors;
  const sides = shape[1] ?? 1;
  // Sending the factors counts as about thirty sides.
  const plan = planOf(
    routine,
    [size, sides],
    inputs,
    [shape],
    size * size * (sides + MOST_KEPT_SIDES),
    undefined,
    isDense,
  );
  return { ...plan, job: { ...plan.job, isKept: sides <= MOST_KEPT_SIDES }, factors };
}

function solve(given: Options, first: unknown, second: unknown): Plan {
  const factors = storedIn(first);
  if (factors) {
    if (given.assume !== undefined)
      throw invalid("assume", "left out beside factors", given.assume, describe(given.assume, "Give it to factor"));
    const b = rightHandSides("solve", factors.size, second, MATRIX_OR_VECTOR);
    return fromFactors(factors, "solve_factored", [b], shapeLike(b, factors.size));
  }
  const a = square("solve", first);
  const b = rightHandSides("solve", a.rows, second, ANY, a.axes === 3);
  const assume = oneOf("assume", given.assume, ASSUMPTIONS) ?? "general";
  const by = (routine: string, choice: boolean) =>
    planOf(routine, [a.rows, b.columns, choice], [a, b], [shapeLike(b, a.rows)], workOf(a, 1, b.columns));
  if (assume === "general") return by("solve", false);
  if (assume === "positive-definite") return by("solve_positive_definite", isSinglePrecision(a));
  return by("solve_triangular", assume === "upper");
}

function lstsq(given: Options, first: unknown, second: unknown): Plan {
  const a = operandOf("a", first, MATRIX);
  const b = rightHandSides("lstsq", a.rows, second, MATRIX_OR_VECTOR);
  const numbers = [a.rows, a.columns, b.columns, rcondOf(given)];
  const shapes: Shape[] = [shapeLike(b, a.columns), [], b.axes === 1 ? [] : [b.columns]];
  return planOf("lstsq", numbers, [a, b], shapes, workOf(a, 16, b.columns), ([x, rank, residual]) => ({
    x,
    rank,
    residual,
  }));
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
  const result: Plan["result"] = ([u, s, vt]) => ({ u, s, vt });
  const work = workOf(a, 16) + 2 * size * (isFull ? m * m + n * n : size * (m + n));
  if (given.count === undefined) {
    return planOf("svd", [m, n, isFull], [a], [[m, isFull ? m : size], [size], [isFull ? n : size, n]], work, result);
  }
  if (isFull) throw invalid("full", "left out beside count", given.full);
  const count = countOf(given.count, size);
  return planOf("largest_svd", [m, n, count, true], [a], [[m, count], [count], [count, n]], work, result);
}

function singularValues(a: Operand, m: number, n: number, given: Options): Plan {
  if (given.count === undefined) return planOf("singular_values", [m, n], [a], [[Math.min(m, n)]], workOf(a, 16));
  const count = countOf(given.count, Math.min(m, n));
  return planOf("largest_svd", [m, n, count, false], [a], [[count]], workOf(a, 16));
}

function eigh(given: Options, first: unknown): Plan {
  const a = square("eigh", first);
  const n = a.rows;
  const count = given.count === undefined ? n : countOf(given.count, n);
  const isLargest = oneOf("which", given.which, ["largest", "smallest"]) !== "smallest";
  const b = given.b === undefined ? undefined : operandOf("b", given.b, MATRIX_OR_BATCH);
  if (b && (b.rows !== n || b.columns !== n)) {
    throw new TilemulError("SHAPE_MISMATCH", `eigh: b must be ${n} × ${n}, as a is, but is ${sizeOf(b)}`);
  }
  const numbers = [n, count, isLargest, isSinglePrecision(a), Boolean(b), Boolean(b && isSinglePrecision(b))];
  const result: Plan["result"] = ([values, vectors]) => ({ values, vectors });
  return planOf("eigh", numbers, b ? [a, b] : [a], [[count], [n, count]], workOf(a, b ? 10 : 8), result);
}

function eig(a: Operand, n: number): Plan {
  const result: Plan["result"] = ([re, im, real, imaginary]) => ({
    values: { re, im },
    vectors: { re: real, im: imaginary },
  });
  return planOf("eig", [n], [a], [[n], [n], [n, n], [n, n]], workOf(a, 32), result);
}

function pca(_: Options, first: unknown, second: unknown): Plan {
  const data = operandOf("data", first, { axes: [2], isStreamed: true });
  const { rows: samples, columns: features } = data;
  if (samples < 2 || features < 1) {
    const came = `is ${sizeOf(data)}`;
    throw new TilemulError("SHAPE_MISMATCH", `pca: data must have at least 2 rows and 1 column, but ${came}`);
  }
  const most = Math.min(samples, features);
  const count = countOf(second, most);
  const isStreamed = samples * features > MAX_VALUES;
  if (isStreamed && features > MAX_STREAMED_FEATURES) {
    const limit = `data of over 2^26 values may have at most ${MAX_STREAMED_FEATURES} columns`;
    throw new TilemulError("TOO_LARGE", `pca: ${limit}, but is ${sizeOf(data)}`);
  }
  const result: Plan["result"] = ([components, variances, totalVariance, mean, scores]) => ({
    components,
    scores,
    mean,
    variances,
    totalVariance,
  });
  const shapes: Shape[] = [[count, features], [count], [], [features], [samples, count]];
  const work = workOf(data, 3, count) + 16 * features * most * most;
  return { ...planOf("pca", [samples, features, count], [data], shapes, work, result), isStreamed };
}

function ofMatrix(
  plan: (a: Operand, m: number, n: number, given: Options) => Plan,
  options: string[] = [],
  allowed = MATRIX,
): Rule {
  return {
    takes: 1,
    options,
    plan(given, value) {
      const a = operandOf("a", value, allowed);
      return plan(a, a.rows, a.columns, given);
    },
  };
}

function ofSquare(
  name: Name,
  allowed: Allowed,
  plan: (a: Operand, n: number) => Plan,
  ofFactors?: (factors: Stored) => Plan,
): Rule {
  return {
    takes: 1,
    options: [],
    plan(_, value) {
      const factors = ofFactors && storedIn(value);
      if (factors) return ofFactors(factors);
      const a = square(name, value, allowed);
      return plan(a, a.rows);
    },
  };
}

const known = (result: () => unknown): Plan => planOf("", [], [], [], 0, result, false);

function detOfFactors({ determinant: [value] }: Stored): number {
  if (value === Infinity) throw new Failure({ kind: "overflow", numbers: [] });
  return value as number;
}

export const RULES: Record<Name, Rule> = {
  matmul: { takes: 2, options: ["transposeA", "transposeB"], plan: matmul },
  factor: { takes: 1, options: ["assume"], plan: factor },
  solve: { takes: 2, options: ["assume"], plan: solve },
  lstsq: { takes: 2, options: ["rcond"], plan: lstsq },
  rank: /* @__PURE__ */ ofMatrix(
    (a, m, n, given) => planOf("rank", [m, n, rcondOf(given)], [a], [[]], workOf(a, 16)),
    ["rcond"],
  ),
  inverse: /* @__PURE__ */ ofSquare(
    "inverse",
    MATRIX_OR_BATCH,
    (a, n) => planOf("inverse", [n], [a], [[n, n]], workOf(a, 2)),
    (factors) => fromFactors(factors, "inverse_factored", [], [factors.size, factors.size]),
  ),
  pinv: /* @__PURE__ */ ofMatrix(
    (a, m, n, given) => planOf("pinv", [m, n, rcondOf(given)], [a], [[n, m]], workOf(a, 16)),
    ["rcond"],
  ),
  det: /* @__PURE__ */ ofSquare(
    "det",
    MATRIX_OR_BATCH,
    (a, n) => planOf("det", [n], [a], [[]], workOf(a, 1)),
    (factors) => known(() => detOfFactors(factors)),
  ),
  slogdet: /* @__PURE__ */ ofSquare(
    "slogdet",
    MATRIX,
    (a, n) => planOf("slogdet", [n], [a], [[], []], workOf(a, 1), ([sign, log]) => ({ sign, log })),
    ({ determinant: [, sign, log] }) => known(() => ({ sign, log })),
  ),
  expm: /* @__PURE__ */ ofSquare("expm", MATRIX, (a, n) => planOf("expm", [n], [a], [[n, n]], workOf(a, 16))),
  cholesky: /* @__PURE__ */ ofSquare("cholesky", MATRIX_OR_BATCH, (a, n) =>
    planOf("cholesky", [n, isSinglePrecision(a)], [a], [[n, n]], workOf(a, 0.5)),
  ),
  lu: /* @__PURE__ */ ofMatrix(lu),
  qr: /* @__PURE__ */ ofMatrix(qr, ["full"]),
  svd: /* @__PURE__ */ ofMatrix(svd, ["full", "count"], MATRIX_OR_BATCH),
  singularValues: /* @__PURE__ */ ofMatrix(singularValues, ["count"]),
  eigh: { takes: 1, options: ["count", "which", "b"], plan: eigh },
  eig: /* @__PURE__ */ ofSquare("eig", MATRIX, eig),
  pca: { takes: 2, options: [], plan: pca },
};

/** Checks the number of arguments, and gives the options. `common` names those that this caller takes too. */
export function optionsOf(name: Name, rule: Rule, args: unknown[], common: string[]): Options {
  if (args.length > rule.takes + 1) noMore(name, rule.takes + 1, args.slice(rule.takes + 1));
  const given = args[rule.takes];
  return given === undefined ? {} : options(given, rule.options.concat(common));
}
