// The calls of tilemul/linalg: forms, errors, workers, progress and aborts.

import { patch, spy } from "../devices.js";
import {
  assert,
  equal,
  eventually,
  failureOf,
  freshModule,
  nextTask,
  rejects,
  test,
  throws,
  traits,
} from "../harness.js";
import { build, checkRatio, dense, identity, minus, norm, rowsOf, times, transpose, uniform } from "../matrices.js";
import { close, generator } from "../reference.js";

const linalg = await import("/package/dist/linalg.js");
const now = await linalg.synchronous();
const A = [
  [2, 1],
  [1, 3],
];

/** Calls `onJob` with each worker that is sent a job. */
function watchJobs(onJob) {
  patch(Worker.prototype, "postMessage", function (original, message, transfer) {
    original(message, transfer);
    if (message.job) onJob(this);
  });
}

test("a result has the form of the first argument, and inputs stay as they are", async () => {
  const forms = [A, A.map((row) => Float32Array.from(row)), A.map((row) => Int32Array.from(row))];
  for (const a of forms) {
    const x = await linalg.solve(a, Float64Array.of(4, 7));
    assert(Array.isArray(x));
    equal([x, await linalg.solve(a, dense([[4], [7]])), a], [[1, 2], [[1], [2]], A]);
  }
  for (const a of [dense(A), dense(A, Float32Array), dense(A, Array)]) {
    const [x, c] = [await linalg.solve(a, [4, 7]), await linalg.matmul(a, A)];
    assert(x instanceof Float64Array && c.data instanceof Float64Array);
    equal([x, c, a], [[1, 2], dense(times(A, A)), dense(A)]);
    assert(Array.isArray((await linalg.lu(a)).permutation));
  }
  equal(await linalg.matmul([[0.1, 0.2]], [1, 1]), [0.1 + 0.2]);
  equal(
    await linalg.matmul(
      [
        [Number.NaN, 1],
        [Infinity, 1],
      ],
      [1, 1],
    ),
    [Number.NaN, Infinity],
  );
});

test("a long call gives what its synchronous twin does, in both forms", async () => {
  const random = generator(1);
  const [square, tall] = [uniform(random, 270, 270), uniform(random, 900, 80)];
  const definite = now.matmul(square, square, { transposeA: true });
  const calls = {
    solve: [square, square[0]],
    lstsq: [tall, uniform(random, 900, 2)],
    pca: [tall, 3],
    ...Object.fromEntries(["inverse", "slogdet", "lu", "eig"].map((name) => [name, [square]])),
    ...Object.fromEntries(["pinv", "qr", "svd", "singularValues"].map((name) => [name, [tall]])),
    ...Object.fromEntries(["cholesky", "eigh"].map((name) => [name, [definite]])),
  };
  for (const [index, [name, [first, ...rest]]] of Object.entries(calls).entries()) {
    const a = index % 2 ? first : dense(first);
    equal(await linalg[name](a, ...rest), now[name](a, ...rest), name);
  }
});

test("each kind of bad input has its own message", async () => {
  const cases = [
    [
      "solve",
      [
        [
          [1, 2],
          [2, 4],
        ],
        [1, 2],
      ],
      "SINGULAR",
      /^solve: a is singular.*lstsq/,
    ],
    [
      "inverse",
      [build(14, 14, (row, col) => 1 / (row + col + 1))],
      "SINGULAR",
      /condition number is about \de\+1\d.*pinv/,
    ],
    ["inverse", [build(30, 30, () => 0)], "SINGULAR", /singular/],
    [
      "solve",
      [
        [
          [1, 0],
          [5, 0],
        ],
        [1, 1],
        { assume: "lower" },
      ],
      "SINGULAR",
      /singular/,
    ],
    ["solve", [A, [1, 1], { assume: "lower" }], "INVALID_ARGUMENT", /lower triangular, but a\[0\]\[1\] is 1/],
    ["solve", [A, [1, 1], { assume: "spd" }], "INVALID_ARGUMENT", /^assume must be one of/],
    [
      "cholesky",
      [
        [
          [1, 2],
          [2, 1],
        ],
      ],
      "NOT_POSITIVE_DEFINITE",
      /leading 2 × 2/,
    ],
    ["solve", [[[-1]], [1], { assume: "positive-definite" }], "NOT_POSITIVE_DEFINITE", /leading 1 × 1/],
    [
      "eigh",
      [
        [
          [1, 2],
          [3, 1],
        ],
      ],
      "INVALID_ARGUMENT",
      /symmetric, but a\[0\]\[1\] is 2 and a\[1\]\[0\] is 3/,
    ],
    [
      "svd",
      [
        [
          [1, 2],
          [Number.NaN, 1],
        ],
      ],
      "INVALID_ARGUMENT",
      /^a\[1\]\[0\] must be finite, but is NaN/,
    ],
    ["lstsq", [A, dense([[1], [Infinity]])], "INVALID_ARGUMENT", /^b.data\[1\] \(row 1, column 0\) must be finite/],
    ["qr", [[[1, 2], [3]]], "SHAPE_MISMATCH", /^a\[1\] must have 2 values.* has 1/],
    [
      "qr",
      [
        [
          [1, 2],
          [3, "4"],
        ],
      ],
      "INVALID_ARGUMENT",
      /^a\[1\]\[1\] must be a number, but is "4"/,
    ],
    ["qr", [[BigInt64Array.of(1n)]], "INVALID_ARGUMENT", /^a\[0\]\[0\] must be a number, but is 1n/],
    ["qr", [[1, 2]], "INVALID_ARGUMENT", /^a must be a matrix, but is a flat array\. Pass \{ data: a,/],
    ["qr", [new Float64Array(4)], "INVALID_ARGUMENT", /^a must be a matrix, but is a flat array/],
    ["qr", [{ data: [1, 2, 3], shape: [2, 2] }], "SHAPE_MISMATCH", /4 values for 2 × 2, but has 3/],
    ["qr", [{ data: [1], shape: [1] }], "INVALID_ARGUMENT", /^a.shape must be \[rows, columns\]/],
    ["det", [[[1, 2]]], "SHAPE_MISMATCH", /square, but is 1 × 2/],
    ["solve", [A, [1, 2, 3]], "SHAPE_MISMATCH", /b must have 2 rows.* a vector of 3/],
    ["solve", [A], "INVALID_ARGUMENT", /^b must be/],
    ["matmul", [A, [[1, 2]]], "SHAPE_MISMATCH", /b must have 2 rows.* 1 × 2/],
    ["lu", [{ data: { length: 8193 * 8192 }, shape: [8193, 8192] }], "TOO_LARGE", /8193 × 8192.*2\^26/],
    ["qr", [{ data: new Float64Array(9000), shape: [9000, 1] }, { full: true }], "TOO_LARGE", /result is 9000 × 9000/],
    ["solve", [[[1e-200]], [1e200]], "TOO_LARGE", /range of f64/],
    ["pca", [A, 3], "INVALID_ARGUMENT", /^count must be an integer from 1 to 2, but is 3/],
    ["pca", [[[1, 2]], 1], "SHAPE_MISMATCH", /at least 2 rows/],
    ["pinv", [A, { rcond: -1 }], "INVALID_ARGUMENT", /^rcond must be/],
    ["svd", [A, { Full: true }], "INVALID_ARGUMENT", /did you mean "full"/],
    ["det", [A, {}, 1], "INVALID_ARGUMENT", /argument 3/],
  ];
  for (const [name, args, code, pattern] of cases) {
    await rejects(linalg[name](...args), code, pattern);
    throws(() => now[name](...args), code, pattern);
  }
  await rejects(linalg.svd(A, { backend: "webgpu" }), "UNAVAILABLE", /only on the CPU/);
  await rejects(linalg.svd(A, { threads: 0 }), "INVALID_ARGUMENT", /^threads/);
  throws(() => now.svd(A, { threads: 1 }), "INVALID_ARGUMENT", /unknown option "threads"/);
  if (traits.has("no-webgpu")) await rejects(linalg.solve(A, [1, 2], { backend: "webgpu" }), "UNAVAILABLE", /WebGPU/);

  const large = identity(400);
  large[399][7] = Number.NaN;
  await rejects(linalg.inverse(large), "INVALID_ARGUMENT", /^a\[399\]\[7\] must be finite/);
  large[399][7] = null;
  await rejects(linalg.matmul(large, large), "INVALID_ARGUMENT", /^[ab]\[399\]\[7\] must be a number/);
});

test("a long product is right in any shape, and its bits do not depend on the threads", async () => {
  const random = generator(2);
  for (const [m, k, n] of [
    [301, 523, 207],
    [1100, 40, 530],
    [9, 30_000, 8],
    [70_000, 7, 6],
    [700, 900, 1],
    [2, 900, 700],
  ]) {
    const [a, b, transposeA, transposeB] = [
      uniform(random, m, k),
      uniform(random, k, n),
      random.chance(),
      random.chance(),
    ];
    const run = (threads) =>
      linalg.matmul(dense(transposeA ? transpose(a) : a), transposeB ? transpose(b) : b, {
        transposeA,
        transposeB,
        threads,
      });
    const c = await run(1);
    checkRatio(minus(rowsOf(c), times(a, b)), norm(a) * norm(b), 1, `${[m, k, n]}`);
    for (const threads of [3, 8]) assert((await run(threads)).data.every((x, at) => x === c.data[at]));
  }
});

test("progress rises to 1, and the page goes on during a long call", async () => {
  const a = uniform(generator(3), 600, 600);
  for (const [name, args, leastSteps] of [
    ["matmul", [a, a], 5],
    ["svd", [a], 2],
  ]) {
    const [steps, timer] = [[], setInterval(() => steps.push("tick"), 1)];
    await linalg[name](...args, { onProgress: (done) => steps.push(done) }).finally(() => clearInterval(timer));
    const fractions = steps.filter((step) => step !== "tick");
    assert(
      steps.length > fractions.length + 3 && fractions.length >= leastSteps && fractions.at(-1) === 1,
      `${fractions}`,
    );
    assert(fractions.every((done, at) => done > (fractions[at - 1] ?? -1)));
  }
});

test("an abort ends the worker of a factorisation, and later calls work", async () => {
  const [a, reason, ended] = [dense(uniform(generator(4), 700, 700)), new Error("enough"), []];
  const reasonOf = (promise) => promise.catch((error) => error);
  assert((await reasonOf(linalg.det(A, { signal: AbortSignal.abort(reason) }))) === reason);
  let [controller, busy] = [];
  watchJobs((worker) => {
    busy = worker;
    void nextTask().then(() => controller?.abort(reason));
  });
  patch(Worker.prototype, "terminate", function (original) {
    ended.push(this);
    original();
  });
  for (const [name, ...args] of [
    ["svd", a],
    ["matmul", a, a],
  ]) {
    controller = new AbortController();
    assert((await reasonOf(linalg[name](...args, { signal: controller.signal }))) === reason, name);
    await eventually(() => ended.includes(busy));
  }
  controller = undefined;
  const onProgress = (done) => {
    if (done > 0) throw reason;
  };
  assert((await reasonOf(linalg.matmul(a, a, { onProgress }))) === reason);
  equal(await linalg.det(identity(400)), 1);
});

test("workers that die cost only time", async () => {
  const [a, random] = [dense(uniform(generator(5), 520, 520)), generator(6)];
  let deaths = 0;
  watchJobs((worker) => {
    if (deaths++ > 0 && random.chance()) return;
    worker.terminate();
    worker.dispatchEvent(new Event("error"));
  });
  close((await linalg.inverse(a)).data, now.inverse(a).data, "inverse", 0);
  close((await linalg.matmul(a, a, { threads: 3 })).data, now.matmul(a, a).data, "matmul", 0);
});

test("where no worker can start, many calls at once still give their answers", async () => {
  patch(globalThis, "Worker", () => {
    throw new Error("refused");
  });
  const [own, a] = [await freshModule("linalg"), dense(uniform(generator(7), 300, 300))];
  const now = await own.synchronous();
  const results = await Promise.all([0, 1, 2].flatMap(() => [own.matmul(a, a), own.inverse(a), own.inverse(A)]));
  const expected = [now.matmul(a, a), now.inverse(a), now.inverse(A)];
  for (const [at, result] of results.entries()) equal(result, expected[at % 3]);
});

test("a failure to start workers is not for ever", async () => {
  const restore = patch(globalThis, "Worker", () => {
    throw new Error("refused");
  });
  const own = await freshModule("linalg");
  equal(await own.det(identity(400)), 1);
  restore();
  let jobs = 0;
  watchJobs(() => jobs++);
  equal([await own.det(identity(400)), jobs], [1, 1]);
});

test("the work of a worker that vanishes with no error is done again", async () => {
  const a = dense(uniform(generator(8), 400, 400));
  let jobs = 0;
  watchJobs((worker) => jobs++ === 0 && worker.terminate());
  equal([await linalg.singularValues(a), jobs], [now.singularValues(a), 2]);
});

test("calls that wait for their slice of time wake once each", async () => {
  const a = dense(identity(24));
  const clock = spy(performance, "now");
  const count = 8000;
  const results = await Promise.all(Array.from({ length: count }, () => linalg.svd(a)));
  assert(results.every(({ s }) => s[23] === 1) && clock.length <= 3 * count, `${clock.length} looks at the clock`);
});

test("a wasm file that fails to load says so, and the next call tries again", async () => {
  const own = await freshModule("linalg");
  assert(
    /^UNAVAILABLE.*tilemul-linalg\.wasm/.test(await failureOf(own.synchronous({ wasm: "/package/dist/tilemul.wasm" }))),
  );
  equal(await own.det(A), 5);
});
