// What tilemul/linalg takes beside one matrix: batches, factors and tensors.

import { patch, spy } from "../devices.js";
import { assert, equal, failureOf, onEachBackend, rejects, test, throws } from "../harness.js";
import { dense, identity, minus, norm, rowsOf, times, transpose, uniform } from "../matrices.js";
import { close, generator } from "../reference.js";

const linalg = await import("/package/dist/linalg.js");
const now = await linalg.synchronous();

const batchOf = (random, count, m, n) => Array.from({ length: count }, () => uniform(random, m, n));
const packed = (batch) => ({
  data: Float64Array.from(batch.flat(2)),
  shape: [batch.length, batch[0].length, batch[0][0].length],
});
const definite = (a) => linalg.add(times(a, transpose(a)), identity(a.length));
const isRising = (heard) => heard.at(-1) === 1 && heard.every((done, at) => at === 0 || done > heard[at - 1]);

test("a batch gives each matrix's own result, on this thread and on workers, in both forms", async () => {
  const random = generator(1);
  for (const [count, n] of [
    [1, 2],
    [5, 3],
    [3000, 4],
    [40, 60],
  ]) {
    const a = batchOf(random, count, n, n);
    const b = batchOf(random, count, n, 2);
    const symmetric = a.map(definite);
    for (const [name, batches, options] of [
      ["matmul", [a, b], { transposeA: true }],
      ["solve", [a, b]],
      ["solve", [symmetric, b], { assume: "positive-definite" }],
      ["inverse", [a]],
      ["det", [a]],
      ["cholesky", [symmetric]],
      ["eigh", [symmetric], { count: 1, b: symmetric[0] }],
      ["svd", [b]],
      ["svd", [a], { count: 1 }],
    ]) {
      const each = a.map((_, at) => now[name](...batches.map((batch) => batch[at]), options));
      const keys = ["eigh", "svd"].includes(name) ? Object.keys(each[0]) : [undefined];
      const results = [
        await linalg[name](...batches, options),
        await linalg[name](...batches.map(packed), { ...options, threads: 3 }),
        now[name](...batches.map(packed), options),
      ];
      for (const key of keys) {
        const [nested, ...others] = results.map((result) => result[key] ?? result);
        const expected = each.map((result) => result[key] ?? result);
        assert(JSON.stringify(nested) === JSON.stringify(expected), `${name} of ${count}`);
        for (const other of others) {
          equal(other.data ?? other, Float64Array.from(expected.flat(2)), name);
          equal(other.shape?.[0] ?? other.length, count);
        }
      }
    }
  }
});

test("a matrix or a vector beside a batch is shared, and an empty batch gives empty results", async () => {
  const random = generator(2);
  const batch = batchOf(random, 2000, 3, 3);
  const one = uniform(random, 3, 3);
  const vector = [1, 2, 3];
  for (const name of ["matmul", "solve"]) {
    equal(
      await linalg[name](batch, vector),
      batch.map((a) => now[name](a, vector)),
    );
    equal(
      await linalg[name](batch, one),
      batch.map((a) => now[name](a, one)),
    );
    equal(
      await linalg[name](one, batch),
      batch.map((b) => now[name](one, b)),
    );
  }
  const { values, vectors } = await linalg.eigh({ data: [], shape: [0, 3, 3] });
  equal(
    [values.shape, vectors.shape],
    [
      [0, 3],
      [0, 3, 3],
    ],
  );
  equal(await linalg.det({ data: [], shape: [2, 0, 0] }), [1, 1]);
});

test("an error in a batch names its first bad matrix", async () => {
  const good = () => Array.from({ length: 9000 }, () => identity(2));
  const spoilt = (matrix) => Object.assign(good(), { 5001: matrix, 8999: matrix });
  const singular = spoilt([
    [1, 1],
    [1, 1],
  ]);
  await rejects(linalg.solve(singular, [1, 1]), "SINGULAR", /^solve: a\[5001\] is singular/);
  throws(() => now.inverse(packed(singular)), "SINGULAR", /a\[5001\]/);
  await rejects(linalg.eigh(good(), { b: singular }), "NOT_POSITIVE_DEFINITE", /^eigh: b\[5001\] must be/);
  await rejects(
    linalg.eigh(
      spoilt([
        [1, 2],
        [3, 1],
      ]),
    ),
    "INVALID_ARGUMENT",
    /a\[5001\]\[0\]\[1\] is 2 and a\[5001\]\[1\]\[0\] is 3/,
  );
  const withNan = spoilt([
    [1, 0],
    [Number.NaN, 1],
  ]);
  await rejects(linalg.solve(good(), withNan), "INVALID_ARGUMENT", /^b\[5001\]\[1\]\[0\] must be finite/);
  await rejects(linalg.svd(packed(withNan)), "INVALID_ARGUMENT", /\(matrix 5001, row 1, column 0\)/);
  await rejects(
    linalg.det(
      spoilt([
        [1e200, 0],
        [0, 1e200],
      ]),
    ),
    "TOO_LARGE",
    /for matrix 5001/,
  );
  await rejects(linalg.det(spoilt([[1, 0]])), "SHAPE_MISMATCH", /^a\[5001\] must have 2 rows/);
  await rejects(linalg.det(spoilt([[1, 0], [1]])), "SHAPE_MISMATCH", /^a\[5001\]\[1\] must have 2 values/);
  await rejects(linalg.solve(good(), good().slice(1)), "SHAPE_MISMATCH", /^b must have 9000 matrices/);
  await rejects(
    linalg.solve(
      good(),
      good().map(([row]) => row),
    ),
    "SHAPE_MISMATCH",
    /\[count, 2, 1\]/,
  );
  await rejects(linalg.qr(good()), "INVALID_ARGUMENT", /takes no batch/);
  await rejects(linalg.solve(good(), [1, 1], { backend: "webgpu" }), "UNAVAILABLE", /of a batch/);
  await rejects(linalg.det({ data: { length: 2 ** 29 }, shape: [2 ** 27, 2, 2] }), "TOO_LARGE", /2\^28/);
});

test("a long batch is seen as it was, reports progress, can be stopped, and needs no workers", async () => {
  const batch = packed(batchOf(generator(3), 20_000, 3, 3));
  const expected = now.inverse(batch);
  const heard = [];
  const copy = { ...batch, data: batch.data.slice() };
  const running = linalg.inverse(copy, { onProgress: (done) => heard.push(done) });
  copy.data.fill(0);
  equal((await running).data, expected.data);
  assert(heard.length > 4 && isRising(heard), `${heard}`);
  const stop = new AbortController();
  const stopped = linalg.svd(batch, { signal: stop.signal, onProgress: (done) => done > 0 && stop.abort("enough") });
  equal(await stopped.catch((reason) => reason), "enough");
  patch(Worker.prototype, "postMessage", () => {
    throw new Error("refused");
  });
  equal((await linalg.inverse(batch)).data, expected.data);
});

test("factors give what their matrix does, in its form, however they take turns", async () => {
  const random = generator(4);
  for (const n of [0, 3, 600]) {
    const matrices = [
      uniform(random, n, n),
      dense(linalg.toRows(now.matmul(...Array(2).fill(uniform(random, n, n)), { transposeB: true }))),
    ];
    const assumed = [undefined, { assume: "positive-definite" }];
    const factors = await Promise.all(matrices.map((a, at) => linalg.factor(a, assumed[at])));
    const b = [...random.floats(n)];
    for (const at of [0, 1, 1, 0]) {
      const expected = now.solve(matrices[at], b, assumed[at]);
      equal([await linalg.solve(factors[at], b), now.solve(factors[at], b)], [expected, expected]);
      equal(Array.isArray(await linalg.solve(factors[at], b)), at === 0);
    }
    const wide = uniform(random, n, 40);
    equal(await linalg.solve(factors[0], wide), now.solve(matrices[0], wide));
    equal(await linalg.inverse(factors[0]), now.inverse(matrices[0]));
    equal(await linalg.slogdet(factors[0]), now.slogdet(matrices[0]));
    if (n < 9) close([await linalg.det(factors[1])], [now.det(matrices[1])], "det", 1e-12);
    else await rejects(linalg.det(factors[1]), "TOO_LARGE", /slogdet/);
  }
});

test("a worker is sent factors once, and again if it has been lost", async () => {
  const a = uniform(generator(5), 600, 600);
  const factors = await linalg.factor(a);
  const messages = spy(Worker.prototype, "postMessage");
  const sends = () => messages.filter(([{ job }]) => job?.routine === "keep_factors").length;
  const solutions = await Promise.all(a.slice(0, 5).map((b) => linalg.solve(factors, b)));
  equal(sends(), 1);
  const stop = new AbortController();
  patch(Worker.prototype, "postMessage", (original, message, transfer) => {
    original(message, transfer);
    if (message.job?.routine === "svd") stop.abort();
  });
  await failureOf(linalg.svd(a, { signal: stop.signal, threads: 1 }));
  equal([await linalg.solve(factors, a[0]), sends()], [solutions[0], 2]);
});

test("bad factors and options have their own messages", async () => {
  const a = identity(2);
  const factors = now.factor(a);
  await rejects(
    linalg.factor([
      [1, 1],
      [1, 1],
    ]),
    "SINGULAR",
    /^factor: a is singular/,
  );
  await rejects(linalg.factor(a, { assume: "lower" }), "INVALID_ARGUMENT", /^assume must be/);
  await rejects(linalg.solve(factors, [1]), "SHAPE_MISMATCH", /b must have 2 rows/);
  await rejects(linalg.solve(factors, [1, Number.NaN]), "INVALID_ARGUMENT", /^b\[1\] must be finite/);
  await rejects(linalg.solve(factors, [1, 1], { assume: "general" }), "INVALID_ARGUMENT", /Give it to factor/);
  await rejects(linalg.svd(factors), "INVALID_ARGUMENT", /but is a Factors/);
  for (const count of [0, 3, 1.5, "1"])
    await rejects(linalg.eigh(a, { count }), "INVALID_ARGUMENT", /^count must be an integer from 1 to 2/);
  await rejects(linalg.svd(a, { count: 1, full: true }), "INVALID_ARGUMENT", /^full must be/);
  await rejects(linalg.eigh(a, { which: "top" }), "INVALID_ARGUMENT", /^which must be/);
  await rejects(linalg.eigh(a, { b: identity(3) }), "SHAPE_MISMATCH", /b must be 2 × 2/);
  await rejects(
    linalg.eigh(a, {
      b: [
        [2, 1],
        [0, 2],
      ],
    }),
    "INVALID_ARGUMENT",
    /b must be symmetric, but b\[0\]\[1\] is 1/,
  );
  await rejects(linalg.expm([[800]]), "TOO_LARGE", /^expm: the result is past/);
});

test("an iteration on a worker reports progress, and a listener that throws ends it", async () => {
  const a = uniform(generator(6), 700, 500).map((row) => row.map((x, col) => x / Math.sqrt(1 + col)));
  const heard = [];
  const { u, s, vt } = await linalg.svd(a, { count: 4, onProgress: (done) => heard.push(done) });
  assert(heard.length > 4 && isRising(heard), `${heard}`);
  close(s, now.singularValues(a).slice(0, 4), "the values", 1e-13);
  assert(norm(minus(times(a, transpose(vt)), linalg.mul(u, s))) < 1e-12);
  const onProgress = (done) => assert(done === 0, "enough");
  equal(await linalg.singularValues(a, { count: 4, onProgress }).catch(({ message }) => message), "enough");
  equal(await linalg.singularValues(a, { count: 4 }), s);
});

onEachBackend("the asynchronous functions read a tensor as it was at the call", async (context) => {
  const rows = [
    [2, 1],
    [1, 3],
  ];
  const solving = context.scope(() => {
    const a = context.tensor(rows, { dtype: "f16" });
    const running = linalg.solve(a, context.tensor([4, 7]));
    a.write([0, 0, 0, 0]);
    return [running];
  });
  equal(await solving[0], Float64Array.of(1, 2));
  const batch = context.tensor([rows, identity(2)]);
  equal(rowsOf((await linalg.eigh(batch, { count: 1, which: "smallest" })).values)[1], [1]);
  throws(() => now.det(batch), "INVALID_ARGUMENT", /await tensor\.read\(\)/);
  await rejects(linalg.qr(batch), "INVALID_ARGUMENT", /^a\.shape must be \[rows, columns\]/);
  batch.dispose();
  await rejects(linalg.det(batch), "DISPOSED");
});
