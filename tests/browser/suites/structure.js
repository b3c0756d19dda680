// Linear algebra on matrices with zeros, repeats and mixed units, through the package. crates/linalg/tests has the
// properties, on many more.

import { assert, equal, shared, test, throws } from "../harness.js";
import { build, identity, minus, norm, times, transpose, uniform } from "../matrices.js";
import { close, generator } from "../reference.js";
import { checkedTwins } from "../twins.js";

const { twins: linalg, testOnThreads } = await checkedTwins();
const ofText = (text) => text.split(";").map((row) => row.trim().split(" ").map(Number));
const peak = (a) => a.flat().reduce((peak, x) => Math.max(peak, Math.abs(x)), 0);

function graph(size, edges) {
  const a = build(size, size, () => 0);
  for (const [one, other] of edges) a[one][other] = a[other][one] = 1;
  return a;
}

test("a graph has no invented singular value", () => {
  const edges = Array.from({ length: 130 }, (_, at) => [at + 1, Math.floor(at / 3)]);
  const tree = graph(131, edges);
  assert(linalg.svd(tree).s[68] < 1e-14 && peak(linalg.pinv(tree)) < 1 + 1e-12);
  const band = build(128, 128, (row, col) => (col === row + 1 ? 1e-6 : Number(row === col && row !== 64)));
  assert(linalg.svd(band).s[127] < 1e-14);
  const small = graph(11, ofText("3 0; 3 2; 4 0; 4 1; 4 2; 5 3; 5 4; 6 5; 7 0; 8 7; 9 2; 10 1"));
  const sizes = linalg.eigh(small).values.map(Math.abs);
  close(
    linalg.svd(small).s,
    sizes.sort((one, other) => other - one),
    "11 nodes",
    1e-14,
    1,
  );
});

test("sparse graphs and one-hot columns have the rank that their values give", () => {
  const random = generator(1);
  for (let turn = 0; turn < 10; turn++) {
    const sparse = graph(
      200,
      build(100, 2, () => random.int(0, 199)),
    );
    const levels = build(200, 2, () => random.int(0, 76));
    for (const a of [sparse, build(200, 154, (row, col) => Number(levels[row][Math.floor(col / 77)] === col % 77))]) {
      const values = linalg.singularValues(a);
      close(linalg.svd(a).s, values, "values", 1e-13, 1);
      equal(linalg.lstsq(a, Array(200).fill(1)).rank, values.filter((value) => value > 1e-8).length);
    }
  }
});

test("qr keeps a column of timestamps beside one of ones", () => {
  const data = new Float64Array(2e6).map((_, at) => (at % 2 ? 1.76e9 + (at >> 1) / 1e5 : 1));
  const { q, r } = linalg.qr({ data, shape: [1e6, 2] });
  assert(linalg.matmul(q, r).data.every((x, at) => Math.abs(x - data[at]) < 1e-11 * data[at]));
});

test("eig is exact for a triangle, and gives absorbing states their own vectors", () => {
  equal(linalg.eig(ofText("2 0 0; 1 2 0; 3 1 2")).values, { re: [2, 2, 2], im: [0, 0, 0] });
  const { vectors } = linalg.eig(ofText("1 0 0 0; 0.5 0 0.5 0; 0 0.5 0 0.5; 0 0 0 1"));
  assert(linalg.singularValues(vectors.re)[3] > 0.1);
});

test("pca keeps a small variance beside two large features that are nearly the same", () => {
  const parts = uniform(generator(2), 2000, 3);
  const data = parts.map(([t, lag, x]) => [1.76e12 + 1.5e10 * t, 1.76e12 + 1.5e10 * t + 100 + 50 * lag, x]);
  const { variances, mean } = linalg.pca(data, 3);
  const centred = data.map((row) => minus([row], [mean])[0]);
  for (const [at, value] of linalg.singularValues(centred).entries())
    close([variances[at]], [value ** 2 / 1999], at, 1e-6, 0);
  assert(variances[1] > 380 && variances[1] < 460);
});

test("a regular system is solved in any units", () => {
  close(linalg.solve(ofText("2e9 1e9; 1e-9 3e-9"), [4e9, 7e-9]), [1, 2], "solve", 1e-15);
  close(linalg.lstsq(ofText("2e9 1e9; 1e-9 3e-9"), [4e9, 7e-9]).x, [1, 2], "lstsq", 1e-15);
  const translation = (by) => identity(4).map((row, at) => (at < 3 ? row.with(3, by) : row));
  equal(linalg.inverse(translation(1e8)), translation(-1e8));
  const turned = times(translation(1e8), ofText("0.6 -0.8 0 0; 0.8 0.6 0 0; 0 0 1 0; 0 0 0 1"));
  close(
    linalg.inverse(turned).map((row) => row[3] / 1e8),
    [-1.4, 0.2, -1, 1e-8],
    "inverse",
    1e-15,
  );
  close([linalg.det(ofText("1 1e20 1e20; 1 1 2; 1 3 1"))], [3e20], "det", 1e-15);
});

test("a line through Unix times has its slope", () => {
  const a = build(100, 2, (row, col) => (col === 0 ? 1 : 1.76e9 + 60 * row));
  const b = a.map((_, row) => 20 + row / 2);
  const { x, rank } = linalg.lstsq(a, b);
  close([rank, 120 * x[1], 120 * linalg.matmul(linalg.pinv(a), b)[1]], [2, 1, 1], "slope", 1e-8);
  equal(linalg.lstsq(a, b, { rcond: 1e-13 }).rank, 1);
});

test("symmetry is judged in each row's units, and our own results pass", async () => {
  const lopsided = ofText("1e11 0 0; 0 2 1; 0 -1 2");
  const message = /symmetric, but a\[1\]\[2\] is 1 and a\[2\]\[1\] is -1/;
  throws(() => linalg.solve(lopsided, [1e11, 3, 1], { assume: "positive-definite" }), "INVALID_ARGUMENT", message);
  throws(() => linalg.eigh(lopsided), "INVALID_ARGUMENT", message);

  const context = await shared("cpu");
  const random = generator(3);
  const weighted = await context.scope(() => {
    const x = context.tensor(random.floats(300 * 20), [300, 20]);
    return x
      .mul(context.tensor(random.floats(300), [300, 1]).abs())
      .matmul(x, { transposeA: true })
      .toArray();
  });
  assert(norm(minus(weighted, transpose(weighted))) > 0);
  for (const a of [weighted, linalg.inverse(build(10, 10, (row, col) => 1 / (row + col + 1)))]) {
    const l = linalg.cholesky(a);
    assert(norm(minus(times(l, transpose(l)), a)) < 1e-6 * norm(a));
  }
});

testOnThreads();
