import { operands } from "../cases.js";
import { patch } from "../devices.js";
import {
  after,
  assert,
  equal,
  eventually,
  fresh,
  freshModule,
  needs,
  nextTask,
  rejects,
  shared,
  test,
  tune,
} from "../harness.js";
import { close, closeAtSamples, exact, generator, product, roundToHalf } from "../reference.js";
import { A, B, countJobs, fail, LARGE, onJobs, spyOnWorkers, withOwnPool, withWorkers } from "../workers.js";

test("the option is checked, and info reports it", async () => {
  for (const threads of [0, -1, 1.5, "2", null, Number.NaN])
    await rejects(fresh({ threads }), "INVALID_ARGUMENT", /^threads/);
  equal((await fresh({ backend: "cpu", threads: 3 })).info.threads, 3);
  equal((await shared("cpu")).info.threads, Math.min(navigator.hardwareConcurrency, 8));
});

test("no worker starts for one thread, or for work that would not gain", async () => {
  const workers = spyOnWorkers();
  const { context, createContext } = await withOwnPool({ backend: "cpu", threads: 4 });
  await (await createContext({ backend: "cpu", threads: 1 })).matmul(A, B, LARGE);
  const wide = new Float32Array(1 << 24);
  await context.matmul(A.subarray(0, 65_536), B.subarray(0, 65_536), { m: 256, k: 256, n: 256 });
  await context.matmul(wide.subarray(0, 4096), wide, { m: 1, k: 4096, n: 4096 });
  await context.add(wide, wide);
  equal(workers.length, 0);
});

test("the bits depend on neither the threads nor the kernel, for arrays and for tensors", async () => {
  const [alone, random] = [await fresh({ backend: "cpu", threads: 1 }), generator(2)];
  const sent = countJobs();
  for (const threads of [2, 5]) {
    const { context } = await withWorkers(threads);
    for (const sizes of [
      { m: 515, k: 530, n: 517, activation: "gelu", alpha: 0.3 },
      { m: 97, k: 1301, n: 1030, transposeB: true, activation: "tanh", beta: 0.7 },
      { m: 1025, k: 259, n: 61, transposeA: true },
      { batch: 37, m: 70, k: 90, n: 73, activation: "silu" },
    ]) {
      const [a, b] = operands(random, sizes);
      const options = { ...sizes, bias: random.floats(sizes.n) };
      tune(alone, { kernel: "tiled-3x12" });
      const expected = await alone.matmul(a, b, options);
      closeAtSamples(expected, a, b, options);
      tune(alone, { kernel: threads === 2 ? "tiled-3x12" : "tiled-6x12" });
      const before = sent.jobs;
      exact(await context.matmul(a, b, options), expected);
      const between = sent.jobs;
      const { batch = 1, m, k, n, ...gemm } = sizes;
      const left = context.tensor(a, gemm.transposeA ? [batch, k, m] : [batch, m, k]);
      const right = context.tensor(b, gemm.transposeB ? [batch, n, k] : [batch, k, n]);
      exact(await left.matmul(right, { ...gemm, bias: context.tensor(options.bias, [n]) }).read(), expected);
      assert(before < between && between < sent.jobs, `no worker took part in ${JSON.stringify(sizes)}`);
    }
  }
});

test("some rows by a matrix that is read in place give the bits that packing it gives, in both kernels", async () => {
  const [context, random] = [await fresh({ backend: "cpu", threads: 1 }), generator(3)];
  for (let round = 0; round < 60; round++) {
    tune(context, { kernel: round % 2 ? "tiled-6x12" : "tiled-3x12" });
    const m = random.pick([5, 8, 13, 16, 65, 128]);
    const [k, n] = [random.pick([1, 3, 4, 30, 256, 259, 1030, 2052]), m + random.int(1, 21)];
    const [a, b] = [random.floats(m * k), random.floats(n * k).map(roundToHalf)];
    const [expected, ...others] = await Promise.all(
      context.scope(() => {
        const [x, w] = [context.tensor(a, [m, k]), context.tensor(b, [n, k], { dtype: random.pick(["f32", "f16"]) })];
        const packed = x.matmul(context.tensor(b, [n, k]).transpose());
        const inPlace = [
          x.matmul(w, { transposeB: true }),
          x.transpose().matmul(w, { transposeA: true, transposeB: true }),
          w.matmul(x, { transposeB: true }).transpose(),
          w.matmul(x.transpose()).transpose(),
        ];
        return [packed, ...inPlace].map((result) => result.read());
      }),
    );
    close(expected, product(a, b, { m, k, n, transposeB: true }));
    for (const [way, values] of others.entries()) exact(values, expected, `${m} × ${k} × ${n}, way ${way}`);
  }
});

test("workers take f16 operands and slices, and write into a slice", async () => {
  const { context } = await withWorkers(3);
  const [{ m, k, n }, b] = [LARGE, B.map(roundToHalf)];
  const [left, out] = [context.zeros([m + 1, k]), context.zeros([m + 2, n])];
  left.write(A, { row: 1 });
  left.slice(1).matmul(context.tensor(b, [k, n], { dtype: "f16" }), { out: out.slice(1, m + 1) });
  const values = await out.read();
  closeAtSamples(values.subarray(n, -n), A, b, LARGE);
  exact([...values.subarray(0, n), ...values.subarray(-n)], new Float32Array(2 * n));
});

test("a call does not wait for workers that never start", async () => {
  const workers = spyOnWorkers((Original) => new Original("data:text/javascript,"));
  closeAtSamples(await (await withOwnPool({ backend: "cpu", threads: 2 })).context.matmul(A, B, LARGE), A, B, LARGE);
  equal(workers.length, 2);
});

for (const [fate, strike] of Object.entries({
  fails: fail,
  "is ended in silence": (worker) => worker.terminate(),
  "cannot be sent its job": () => {
    throw new RangeError("injected");
  },
})) {
  const body = async () => {
    const { context } = await withWorkers(2);
    const expected = await context.matmul(A, B, LARGE);
    let jobs = 0;
    onJobs((worker) => {
      if (++jobs >= 3) strike(worker);
    });
    // A browser lets a worker that it ends finish what it is doing.
    const multiply = async () => exact(await context.matmul(A, B, LARGE), expected);
    await eventually(() => context.info.fallbacks.at(-1)?.from === "threads", multiply);
  };
  // Nothing can refuse a write to shared memory.
  needs("jobs in messages", !(crossOriginIsolated && fate.startsWith("cannot")), () =>
    test(`a call finishes with the same bits when a worker ${fate}`, body),
  );
}

needs("shared memory", crossOriginIsolated, () => {
  test("a call finds replies in shared memory whose messages were lost", async () => {
    const [{ context, workers }, sizes] = [await withWorkers(2), { m: 1500, k: 300, n: 1500 }];
    const [a, b] = operands(generator(4), sizes);
    const expected = await context.matmul(a, b, sizes);
    // A browser drops the messages of a worker that it ends, though the worker may still finish its jobs.
    for (const worker of workers) worker.onmessage = null;
    const sent = countJobs();
    exact(await context.matmul(a, b, sizes), expected);
    assert(sent.jobs > 4, "the workers were sent all their jobs before the first reply");
  });
});

test("idle workers take the part of one that dawdles", async () => {
  const { context, workers } = await withWorkers(3);
  const expected = await context.matmul(A, B, LARGE);
  const withheld = [];
  onJobs((worker) => worker !== workers[0] || !withheld.push(worker));
  exact(await context.matmul(A, B, LARGE), expected);
  // Had the call waited until the worker was taken for dead, that would be noted.
  equal([withheld.length > 0, context.info.fallbacks], [true, []]);
});

for (const [host, pattern, Stand] of [
  ["has no Worker", /no Worker/, undefined],
  [
    "requires Trusted Types",
    /TrustedScriptURL/,
    class {
      constructor() {
        throw new TypeError("This document requires 'TrustedScriptURL' assignment.");
      }
    },
  ],
]) {
  test(`a host that ${host} gets one thread, and the true reason`, async () => {
    const [Original, { createContext }] = [Worker, await freshModule()];
    globalThis.Worker = Stand;
    after(() => Object.assign(globalThis, { Worker: Original }));
    const context = await createContext({ backend: "cpu", threads: 2 });
    closeAtSamples(await context.matmul(A, B, LARGE), A, B, LARGE);
    assert(context.info.threads === 1 && pattern.test(context.info.fallbacks.at(-1).reason));
  });
}

needs("a page", globalThis.document, () => {
  test("a page with Node built in, as Electron makes, uses the web's workers", async () => {
    const refuse = () => {
      throw new Error("The V8 platform used by this instance of Node does not support creating Workers");
    };
    globalThis.process = { getBuiltinModule: () => ({ Worker: refuse }) };
    after(() => delete globalThis.process);
    equal((await withWorkers(2)).context.info.fallbacks, []);
  });
});

test("a stop leaves the workers fit for the next call, and calls at once share them", async () => {
  const { context, workers } = await withWorkers(3);
  const controller = new AbortController();
  const onProgress = (done) => done > 0 && controller.abort("enough");
  equal(await context.matmul(A, B, { ...LARGE, signal: controller.signal, onProgress }).catch(String), "enough");
  const inputs = [1, 2, 3, 4].map((seed) => operands(generator(seed + 10), LARGE));
  const results = await Promise.all(inputs.map(([a, b]) => context.matmul(a, b, LARGE)));
  for (const [index, [a, b]] of inputs.entries()) closeAtSamples(results[index], a, b, LARGE);
  equal(workers.length, 3);
});

test("workers stop when disposed of, and when idle, and start again", async () => {
  const own = (workers) => workers.filter(({ isEnded }) => isEnded).length;
  patch(Worker.prototype, "terminate", function (original) {
    this.isEnded = true;
    original();
  });
  const { context, workers } = await withWorkers(2);
  await eventually(() => own(workers) === 2);
  await context.matmul(A, B, LARGE);
  equal(workers.length, 4);
  context.dispose();
  equal(own(workers), 4);
});

test("a large product of tensors is queued, and keeps its order with what follows", async () => {
  const context = await fresh({ backend: "cpu", threads: 1 });
  const { m, k, n } = LARGE;
  const [a, b, small] = [context.tensor(A, [m, k]), context.tensor(B, [k, n]), context.tensor([1, 2], [2])];
  const order = [];
  // More than any machine gets through before the page has its turn.
  for (let ahead = 0; ahead < 16; ahead++) a.matmul(b).dispose();
  const c = a.matmul(b);
  const first = c.read().finally(() => order.push("product"));
  a.write(new Float32Array(k), { row: 0 });
  b.dispose();
  const halves = context.zeros([m, n], { dtype: "f16" });
  halves.write(c.mul(1e6));
  c.mul(2, { out: c });
  const kept = new Float32Array(m * n).fill(7);
  const overflow = rejects(halves.read(kept), "INVALID_ARGUMENT", /f16/);
  equal(
    await small
      .add(1)
      .read()
      .finally(() => order.push("small")),
    [2, 3],
  );
  closeAtSamples(await first, A, B, LARGE);
  exact(
    await c.read(),
    (await first).map((x) => 2 * x),
  );
  exact(await a.slice(0, 1).read(), new Float32Array(k));
  await overflow;
  equal([order, kept[0]], [["small", "product"], 7]);
});

test("sync waits for the queue, a read outlives its context, and a long loop stays in bounds", async () => {
  const context = await fresh({ backend: "cpu", threads: 2 });
  const sizes = { m: 300, k: 300, n: 300 };
  const [a, b] = operands(generator(3), sizes);
  const [weights, sum] = [context.tensor(b, [300, 300]), context.zeros([300, 300])];
  // Forty of these tables would be 1.3 GB.
  for (let step = 0; step < 40; step++) {
    context.scope(() => {
      const rows = context.zeros([27_000, 300]).slice(0, 300);
      rows.write(a);
      sum.add(rows.matmul(weights), { out: sum });
    });
  }
  await context.sync();
  let isRead = false;
  sum.read().then(() => {
    isRead = true;
  });
  await nextTask();
  assert(isRead);
  const last = sum.matmul(weights, { alpha: 0, bias: sum }).read();
  context.dispose();
  close(await last, product(a, b, { ...sizes, alpha: 40 }));
});

test("a worker prepares the result of a large call on the GPU", async () => {
  const workers = spyOnWorkers();
  const { context } = await withOwnPool({ backend: "webgpu", threads: 2 });
  const a = generator(4).floats(1 << 20);
  await context.add(a, a);
  await eventually(() => workers[0].isReady);
  const sum = await context.add(a, a);
  exact(
    sum,
    a.map((x) => 2 * x),
  );
  equal([workers.length, workers[0].replies, sum.byteOffset, sum.buffer.byteLength], [1, 1, 0, 4 << 20]);
  assert(sum.buffer instanceof ArrayBuffer);
  patch(Worker.prototype, "postMessage", function () {
    this.dispatchEvent(new ErrorEvent("error", { cancelable: true }));
  });
  exact(await context.add(a, a), sum);
});

test("where no worker can start, the calling thread does the work, info says so, and a later call tries again", async () => {
  let isRefused = true;
  const workers = spyOnWorkers((Original, ...args) => {
    if (isRefused) throw new DOMException("refused", "SecurityError");
    return new Original(...args);
  });
  const { context } = await withOwnPool({ backend: "cpu", threads: 4 });
  closeAtSamples(await context.matmul(A, B, LARGE), A, B, LARGE);
  equal([context.info.threads, context.info.fallbacks.map(({ from }) => from)], [1, ["threads"]]);
  isRefused = false;
  await context.matmul(A, B, LARGE);
  equal(workers.length, 0);
  patch(performance, "now", (original) => original() + 11_000);
  await context.matmul(A, B, LARGE);
  equal([workers.length, context.info.threads], [4, 4]);
});
