// Matrices as arrays of rows: LAPACK's kinds for testing, and its test ratios. All of it is plain f64.

import { assert } from "./harness.js";

export const EPS = 2 ** -53;

export const build = (m, n, at) =>
  Array.from({ length: m }, (_, row) => Array.from({ length: n }, (_, col) => at(row, col)));
export const identity = (n) => build(n, n, (row, col) => Number(row === col));
export const transpose = (a, n = a[0]?.length ?? 0) => build(n, a.length, (row, col) => a[col][row]);
export const scaled = (a, factor) => a.map((row) => row.map((x) => x * factor));
export const minus = (a, b) => a.map((row, at) => row.map((x, col) => x - b[at][col]));
export const scaleColumns = (a, factors) => a.map((row) => row.map((x, col) => x * factors[col]));
export const dense = (a, Kind = Float64Array) => ({ data: Kind.from(a.flat()), shape: [a.length, a[0]?.length ?? 0] });
export const rowsOf = ({ data, shape: [m, n] }) => build(m, n, (row, col) => data[row * n + col]);

export function times(a, b, n = b[0]?.length ?? 0) {
  return a.map((row) => {
    const sums = Array(n).fill(0);
    for (const [at, x] of row.entries()) for (let col = 0; col < n; col++) sums[col] += x * b[at][col];
    return sums;
  });
}

/** This is the largest sum of the sizes in a row. */
export const norm = (a) =>
  a.reduce(
    (peak, row) =>
      Math.max(
        peak,
        row.reduce((sum, x) => sum + Math.abs(x), 0),
      ),
    0,
  );

/** The values have all the digits of f64. */
export function uniform(random, m, n) {
  const [high, low] = [random.floats(m * n), random.floats(m * n, 2 ** -24)];
  return build(m, n, (row, col) => high[row * n + col] + low[row * n + col]);
}

const normalsOf = (random, size) => uniform(random, 3, size);

/** Gives H A, for the product H of the reflections with these normals. */
function reflect(a, normals) {
  for (const v of normals) {
    const [[sums], length] = [times([v], a), v.reduce((sum, x) => sum + x * x, 0)];
    a = a.map((row, at) => row.map((x, col) => x - (2 * v[at] * sums[col]) / length));
  }
  return a;
}

const diagonal = (m, n, values) => build(m, n, (row, col) => (row === col ? values[row] : 0));

export function withSingularValues(random, m, n, values) {
  const half = reflect(diagonal(n, m, values), normalsOf(random, n));
  return reflect(transpose(half), normalsOf(random, m));
}

export function withEigenvalues(random, values) {
  const size = values.length;
  const normals = normalsOf(random, size);
  const a = reflect(transpose(reflect(diagonal(size, size, values), normals)), normals);
  return build(size, size, (row, col) => a[Math.min(row, col)][Math.max(row, col)]);
}

export const graded = (size, condition) =>
  Array.from({ length: size }, (_, at) => condition ** (-at / Math.max(size - 1, 1)));

/** Each gives singular values or eigenvalues, for a size. */
export const SPECTRA = {
  even: (size) => Array.from({ length: size }, (_, at) => 1 - at / (size + 1)),
  graded: (size) => graded(size, 1e12),
  clustered: (size) => Array.from({ length: size }, (_, at) => (at === size - 1 ? 1e-8 : 1 - (at % 3) * EPS * 4)),
  equal: (size) => Array(size).fill(1),
  "rank-deficient": (size) => Array.from({ length: size }, (_, at) => (at < size >> 1 ? 1 / (at + 1) : 0)),
  zero: (size) => Array(size).fill(0),
};

/** A residual passes if it is under 30 · size · eps of its scale. */
export function checkRatio(residual, scale, size, label) {
  const ratio = norm(residual) === 0 ? 0 : norm(residual) / scale / (Math.max(size, 1) * EPS);
  assert(ratio < 30, `${label}: the ratio is ${ratio}`);
}

export function checkOrthonormal(q, label) {
  const gram = times(transpose(q), q);
  checkRatio(minus(gram, identity(gram.length)), 1, q.length, `${label}, orthogonality`);
}

/** Gives the normwise backward error of a vector x. */
export function backwardError(a, x, b) {
  const column = (values) => Array.from(values, (value) => [value]);
  return norm(minus(times(a, column(x)), column(b))) / (norm(a) * norm(column(x)) + norm(column(b)));
}
