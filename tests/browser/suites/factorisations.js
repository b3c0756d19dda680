// Each function of tilemul/linalg, held to LAPACK's test ratios on LAPACK's kinds of matrix.

import { assert, equal, test, throws, traits } from "../harness.js";
import {
  build,
  checkOrthonormal,
  checkRatio,
  dense,
  EPS,
  identity,
  minus,
  norm,
  rowsOf,
  SPECTRA,
  scaleColumns,
  scaled,
  times,
  transpose,
  uniform,
  withEigenvalues,
  withSingularValues,
} from "../matrices.js";
import { close, generator } from "../reference.js";
import { checkedTwins } from "../twins.js";

const rising = (values) => values.toSorted((one, other) => one - other);

const { twins: linalg, testOnThreads } = await checkedTwins();
/** The larger sizes reach the blocked and divide-and-conquer paths. */
const SIZES = [1, 2, 3, 5, 13, 50, 141, ...(traits.has("real-gpu") ? [270] : [])];
const SQUARES = SIZES.map((size) => [size, size]);
const SHAPES = [...SQUARES, [7, 1], [1, 7], [9, 6], [6, 9], [200, 37], [37, 200], [150, 131]];
/** These are powers of two near 1e±170 and the ends of the range, so that scaling rounds nothing. */
const SCALES = [2 ** 565, 2 ** -565, 2 ** 960, 2 ** -900];

/** `check` takes a matrix of moderate size, and the scale to give it to the library at. */
function onEveryKind(name, shapes, check, { isSymmetric = false, isRegular = false } = {}) {
  test(name, () => {
    const random = generator(name.length);
    for (const [m, n] of shapes) {
      for (const [kind, spectrum] of Object.entries(SPECTRA)) {
        const values = spectrum(Math.min(m, n));
        if (isRegular && values.includes(0)) continue;
        const a = isSymmetric ? withEigenvalues(random, values) : withSingularValues(random, m, n, values);
        for (const scale of kind === "even" && m < 100 ? [1, ...SCALES] : [1])
          check(a, scale, `${m} × ${n}, ${kind}, at ${scale}`, { m, n, size: Math.max(m, n), values, random });
      }
      if (!isSymmetric) check(uniform(random, m, n), 1, `${m} × ${n}, random`, { m, n, size: Math.max(m, n), random });
    }
  });
}

const isZeroWhere = (a, place) => a.every((row, at) => row.every((x, col) => !place(at, col) || x === 0));

function checkSolution(a, x, b, size, label) {
  checkRatio(minus(times(a, x), b), norm(a) * norm(x), size, label);
}

onEveryKind("matmul", SHAPES, (a, scale, label, { m, n, size, random }) => {
  const b = uniform(random, n, random.pick([1, 3, m]));
  const [transposeA, transposeB] = [random.chance(), random.chance()];
  const c = linalg.matmul(scaled(transposeA ? transpose(a) : a, scale), transposeB ? transpose(b) : b, {
    transposeA,
    transposeB,
  });
  checkRatio(minus(scaled(c, 1 / scale), times(a, b)), norm(a) * norm(b), size, label);
});

onEveryKind(
  "solve and inverse",
  SQUARES,
  (a, scale, label, { n, random }) => {
    const b = uniform(random, n, random.pick([1, 2, 20]));
    checkSolution(a, linalg.solve(scaled(a, scale), scaled(b, scale)), b, n, label);
    checkSolution(a, scaled(linalg.inverse(scaled(a, scale)), scale), identity(n), n, `inverse, ${label}`);
  },
  { isRegular: true },
);

onEveryKind(
  "cholesky, and solves that assume a structure",
  SQUARES,
  (a, scale, label, { n, random }) => {
    const l = scaled(linalg.cholesky(scaled(a, scale)), 1 / Math.sqrt(scale));
    assert(
      isZeroWhere(l, (row, col) => col > row),
      label,
    );
    checkRatio(minus(times(l, transpose(l)), a), norm(a), n, label);
    const b = uniform(random, n, 3);
    for (const [assume, matrix] of Object.entries({ "positive-definite": a, lower: l, upper: transpose(l) }))
      checkSolution(
        matrix,
        linalg.solve(scaled(matrix, scale), scaled(b, scale), { assume }),
        b,
        n,
        `${assume}, ${label}`,
      );
  },
  { isSymmetric: true, isRegular: true },
);

onEveryKind("lu", SHAPES, (a, scale, label, { size }) => {
  const { l, u, permutation } = linalg.lu(scaled(a, scale));
  assert(isZeroWhere(l, (row, col) => col > row) && isZeroWhere(u, (row, col) => col < row), label);
  assert(
    l.every((row, at) => row.every((x) => Math.abs(x) <= 1 + 4 * EPS) && (row[at] ?? 1) === 1),
    label,
  );
  equal(rising(permutation), [...a.keys()]);
  checkRatio(
    minus(
      times(l, scaled(u, 1 / scale)),
      permutation.map((row) => a[row]),
    ),
    norm(a),
    size,
    label,
  );
});

onEveryKind("qr", SHAPES, (a, scale, label, { m, n, size, random }) => {
  const full = random.chance();
  const { q, r } = linalg.qr(scaled(a, scale), { full });
  equal([q.length, q[0].length, r.length, r[0].length], [m, r.length, full ? m : Math.min(m, n), n]);
  assert(
    isZeroWhere(r, (row, col) => col < row),
    label,
  );
  checkOrthonormal(q, label);
  checkRatio(minus(times(q, scaled(r, 1 / scale)), a), norm(a), size, label);
});

onEveryKind("svd and singularValues", SHAPES, (a, scale, label, { m, n, size, values, random }) => {
  const [full, rank] = [random.chance(), Math.min(m, n)];
  const { u, s, vt } = linalg.svd(scaled(a, scale), { full });
  equal([u.length, u[0].length, s.length, vt.length, vt[0].length], [m, full ? m : rank, rank, full ? n : rank, n]);
  assert(
    s.every((x, at) => x >= (s[at + 1] ?? 0)),
    label,
  );
  checkOrthonormal(u, `u, ${label}`);
  checkOrthonormal(transpose(vt), `v, ${label}`);
  const [[own], [alone]] = [s, linalg.singularValues(scaled(a, scale))].map((list) => scaled([list], 1 / scale));
  checkRatio(
    minus(
      times(
        scaleColumns(
          u.map((row) => row.slice(0, rank)),
          own,
        ),
        vt.slice(0, rank),
      ),
      a,
    ),
    norm(a),
    size,
    label,
  );
  for (const expected of [alone, values?.toSorted((one, other) => other - one) ?? own])
    close(own, expected, label, 4 * size * EPS, 0);
});

onEveryKind("lstsq and pinv", SHAPES, (a, scale, label, { m, n, size, values, random }) => {
  const [b, rcond] = [uniform(random, m, 2), 1e-13];
  const { x, rank } = linalg.lstsq(scaled(a, scale), scaled(b, scale), { rcond });
  equal(rank, values?.filter((value) => value > 0).length ?? Math.min(m, n), label);
  const residual = minus(times(a, x), b);
  checkRatio(times(transpose(a), residual), norm(transpose(a)) * (norm(a) * norm(x) + norm(b)), size, label);
  const inverse = scaled(linalg.pinv(scaled(a, scale), { rcond }), scale);
  const [projection, condition] = [times(inverse, a), norm(inverse) * norm(a)];
  checkRatio(minus(times(a, projection), a), norm(a) * condition, size, `pinv, ${label}`);
  checkRatio(minus(projection, transpose(projection)), condition, size, `pinv's symmetry, ${label}`);
  // A solution of least norm has no part in the null space.
  checkRatio(minus(times(projection, x), x), condition * norm(x), size, `least norm, ${label}`);
});

onEveryKind(
  "eigh",
  SQUARES,
  (definite, scale, label, { n, values: known }) => {
    const a = minus(definite, scaled(identity(n), known[0] / 2));
    const { values, vectors } = linalg.eigh(scaled(a, scale));
    const [own] = scaled([values], 1 / scale);
    close(own, rising(known.map((x) => x - known[0] / 2)), label, 30 * n * EPS, 0);
    checkOrthonormal(vectors, label);
    checkRatio(minus(times(a, vectors), scaleColumns(vectors, own)), norm(a), n, label);
  },
  { isSymmetric: true },
);

function checkEig(a, scale, label) {
  const {
    values,
    vectors: { re, im },
  } = linalg.eig(scaled(a, scale));
  const [real, imaginary] = scaled([values.re, values.im], 1 / scale);
  const n = a.length;
  checkRatio(
    minus(times(a, re), minus(scaleColumns(re, real), scaleColumns(im, imaginary))),
    norm(a) * norm(re),
    n,
    label,
  );
  checkRatio(
    minus(minus(times(a, im), scaleColumns(im, real)), scaleColumns(re, imaginary)),
    norm(a) * norm(re),
    n,
    label,
  );
  close(
    transpose([...re, ...im]).map((vector) => Math.hypot(...vector)),
    Array(n).fill(1),
    label,
    30 * n * EPS,
  );
  checkRatio([[real.reduce((sum, x, at) => sum + x - a[at][at], 0)]], n * norm(a), n, `trace, ${label}`);
}

onEveryKind("eig", SQUARES, checkEig);

test("eig finds the same values when rows and columns are in very different units", () => {
  const random = generator(3);
  for (const n of [2, 3, 13, 60]) {
    const a = uniform(random, n, n);
    const { values: expected } = linalg.eig(a);
    for (const spread of [20, 100, 450]) {
      const units = Array.from(random.floats(n), (x) => 2 ** Math.round(x * spread));
      const [similar, label] = [build(n, n, (row, col) => a[row][col] * (units[col] / units[row])), `${n}, ${spread}`];
      const { values } = linalg.eig(similar);
      for (const part of ["re", "im"]) close(rising(values[part]), rising(expected[part]), label, 1e-11, 1);
      checkEig(similar, 1, label);
    }
  }
});

test("eig finds a polynomial's roots from its companion matrix", () => {
  const roots = Array.from({ length: 8 }, (_, at) => 1000 * (at + 1));
  const timesFactor = (known, root) => [...known, 0].map((x, at) => x - root * (known[at - 1] ?? 0));
  const coefficients = roots.reduce(timesFactor, [1]);
  const companion = build(8, 8, (row, col) => (row === 0 ? -coefficients[col + 1] : Number(row === col + 1)));
  close(rising(linalg.eig(companion).values.re), roots, "roots", 1e-9);
  checkEig(companion, 1, "companion");
});

test("eig keeps its residuals where balancing would spoil the vectors", () => {
  for (const corner of [1e-8, 1e-32, 1e-200]) {
    for (const n of [4, 30]) {
      const entry = (row, col) =>
        row === col ? row % 3 : row === n - 1 && col === 0 ? corner : Number(col === row + 1);
      checkEig(build(n, n, entry), 1, `${n}, ${corner}`);
      checkEig(
        build(n, n, (row, col) => (row === col ? 0 : entry(row, col))),
        1,
        `${n}, ${corner}, no diagonal`,
      );
    }
  }
});

const STRUCTURED = {
  identity: (row, col) => Number(row === col),
  ones: () => 1,
  "a Jordan block": (row, col) => Number(col === row || col === row + 1),
  nilpotent: (row, col) => Number(col === row + 1),
  "a cycle": (row, col, n) => Number(col === (row + 1) % n),
  "a zero column": (row, col) => (col === 1 ? 0 : Math.sin((row + 1) * (col + 2))),
  "repeated columns": (row, col) => Math.sin((row + 1) * ((col % 3) + 2)),
  Hilbert: (row, col) => 1 / (row + col + 1),
  Wilkinson: (row, col, n) => (row === col ? Math.abs(row - (n >> 1)) : Number(Math.abs(row - col) === 1)),
  "graded rows": (row, col, n) => Math.sin((row + 1) * (col + 2)) * 10 ** ((-300 * row) / n),
  "graded columns": (row, col, n) => Math.sin((row + 1) * (col + 2)) * 10 ** ((-10 * col) / n),
  "grading to underflow": (row, col, n) => Math.sin((row + 1) * (col + 2)) * 10 ** ((-160 * (row + col)) / n),
  "a graded diagonal": (row, col, n) => Number(row === col) * 10 ** ((-320 * row) / n),
};

for (const [kind, at] of Object.entries(STRUCTURED)) {
  test(`every factorisation takes ${kind}`, () => {
    for (const n of [2, 4, 21, 140]) {
      const [a, label] = [build(n, n, (row, col) => at(row, col, n)), `${n}`];
      const [{ u, s, vt }, { q, r }, lu] = [linalg.svd(a), linalg.qr(a), linalg.lu(a)];
      for (const factor of [u, vt, q]) checkOrthonormal(factor, label);
      checkRatio(minus(times(scaleColumns(u, s), vt), a), norm(a), n, `svd ${n}`);
      checkRatio(minus(times(q, r), a), norm(a), n, `qr ${n}`);
      checkRatio(
        minus(
          times(lu.l, lu.u),
          lu.permutation.map((row) => a[row]),
        ),
        norm(a),
        n,
        `lu ${n}`,
      );
      const symmetric = minus(a, scaled(transpose(a), -1));
      const { values, vectors } = linalg.eigh(symmetric);
      checkOrthonormal(vectors, `eigh ${n}`);
      checkRatio(minus(times(symmetric, vectors), scaleColumns(vectors, values)), norm(symmetric), n, `eigh ${n}`);
      checkEig(a, 1, `eig ${n}`);
    }
  });
}

onEveryKind(
  "det and slogdet",
  SQUARES,
  (a, scale, label, { n, values }) => {
    const { sign, log } = linalg.slogdet(scaled(a, scale));
    const expected = values.reduce((sum, x) => sum + Math.log(x) + Math.log(scale), 0);
    const tolerance = 30 * n * EPS * (1 / Math.min(...values) + Math.abs(expected));
    assert(sign === 1 && Math.abs(log - expected) < tolerance, `${label}: ${sign}, ${log}, not ${expected}`);
    if (Math.abs(log) < 700) close([linalg.det(scaled(a, scale))], [Math.exp(log)], label, 1e-12, 0);
    else if (log > 710) throws(() => linalg.det(scaled(a, scale)), "TOO_LARGE", /slogdet/);
  },
  { isSymmetric: true, isRegular: true },
);

test("a determinant has its sign, and no partial product leaves the range", () => {
  const diagonal = (values) => scaleColumns(identity(values.length), values);
  equal(
    [
      linalg.det([
        [1, 2],
        [3, 4],
      ]),
      linalg.det([
        [0, 1],
        [1, 0],
      ]),
      linalg.det([
        [1, 2],
        [2, 4],
      ]),
    ],
    [-2, -1, 0],
  );
  close([linalg.det(diagonal([1e300, 1e300, -1e-300, 1e-300, ...Array(20).fill(1)]))], [-1], "", 1e-14);
  close(
    [
      linalg.det([
        [1e200, 1e-200],
        [1e200, 2e-200],
      ]),
    ],
    [1],
    "",
    1e-14,
  );
  equal(linalg.slogdet(build(30, 30, () => 1)), { sign: 0, log: -Infinity });
  equal(linalg.cholesky(diagonal([2 ** 600, 2 ** -600])), diagonal([2 ** 300, 2 ** -300]));
});

test("small singular values of a tall matrix are resolved", () => {
  const values = [1, 1e-3, 1e-12];
  close(linalg.singularValues(withSingularValues(generator(1), 2000, 3, values)).slice(2), [1e-12], "", 1e-2, 0);
});

test("pca gives orthonormal components, and uncorrelated scores of the stated variances", () => {
  const random = generator(2);
  for (const [m, n, count] of [
    [300, 7, 7],
    [40, 25, 5],
    [6, 30, 4],
    [2, 1, 1],
  ]) {
    for (const scale of [1, 2 ** 400, 2 ** -400]) {
      const data = uniform(random, m, n).map((row) => row.map((x, col) => 1000 + x * (col + 1)));
      const found = linalg.pca(scaled(data, scale), count);
      const [[mean], scores] = [scaled([found.mean], 1 / scale), scaled(found.scores, 1 / scale)];
      const [[variances], centred] = [
        scaled([found.variances], scale ** -2),
        data.map((row) => minus([row], [mean])[0]),
      ];
      close(mean, times([Array(m).fill(1 / m)], data)[0], "mean", 1e-14);
      checkOrthonormal(transpose(found.components), "components");
      assert(found.components.every((row) => Math.max(...row) >= -Math.min(...row)));
      close(scores.flat(), times(centred, transpose(found.components)).flat(), "scores", 1e-12);
      close(
        scaled(times(transpose(scores), scores), 1 / (m - 1)).flat(),
        scaleColumns(identity(count), variances).flat(),
        "variances",
        1e-12,
      );
      close(
        variances,
        linalg
          .singularValues(centred)
          .slice(0, count)
          .map((x) => (x * x) / (m - 1)),
        "the largest",
        1e-12,
      );
      close(
        [found.totalVariance / scale ** 2],
        [centred.flat().reduce((sum, x) => sum + x * x, 0) / (m - 1)],
        "total",
        1e-12,
      );
    }
  }
});

test("empty matrices give empty results", () => {
  equal(
    [linalg.solve([], []), linalg.inverse([]), linalg.cholesky([]), linalg.det([]), linalg.slogdet([])],
    [[], [], [], 1, { sign: 1, log: 0 }],
  );
  equal(
    [linalg.eigh([]), linalg.eig([]).values],
    [
      { values: [], vectors: [] },
      { re: [], im: [] },
    ],
  );
  for (const [m, n] of [
    [0, 0],
    [3, 0],
    [0, 3],
  ]) {
    const a = { data: [], shape: [m, n] };
    const { u, s, vt } = linalg.svd(a, { full: true });
    equal([rowsOf(u), s, rowsOf(vt), linalg.singularValues(a)], [identity(m), [], identity(n), []]);
    equal(
      [rowsOf(linalg.qr(a, { full: true }).q), linalg.qr(a).r.shape, linalg.pinv(a).shape],
      [identity(m), [0, n], [n, m]],
    );
    equal(linalg.lu(a), {
      l: { data: [], shape: [m, 0] },
      u: { data: [], shape: [0, n] },
      permutation: [...Array(m).keys()],
    });
    equal(linalg.lstsq(a, Array(m).fill(1)), { x: Array(n).fill(0), rank: 0, residual: Math.sqrt(m) });
    equal(linalg.matmul(a, a, { transposeB: true }), dense(build(m, m, () => 0)));
  }
  equal(linalg.matmul({ data: [], shape: [9, 0] }, { data: [], shape: [0, 9] }).data, Array(81).fill(0));
});

testOnThreads();
