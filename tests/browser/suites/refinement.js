// Linear algebra on the GPU, which must be as right as on the CPU, whatever the GPU does.

import { pca, solve } from "/package/dist/linalg.js";
import { disguiseAdapters, dropSubmit, patch, patchOnce, throwing } from "../devices.js";
import { assert, equal, failureOf, freshCopy, freshModule, rejects, test, traits } from "../harness.js";
import {
  backwardError,
  build,
  dense,
  EPS,
  graded,
  scaled,
  times,
  transpose,
  uniform,
  withEigenvalues,
  withSingularValues,
} from "../matrices.js";
import { close, generator } from "../reference.js";

const ON_GPU = { backend: "webgpu" };
/** From this size on, the CPU's factorisation runs on a worker, which shows that it ran. */
const SIZE = 211;
const CPU_ERROR = 8 * EPS;

/** Gives a solution, and whether the CPU had to factor the matrix. */
async function watched(run) {
  let usedCpu = false;
  const restore = patch(Worker.prototype, "postMessage", (original, message, transfer) => {
    usedCpu ||= Boolean(message.job?.routine?.startsWith("solve"));
    original(message, transfer);
  });
  return [await run().finally(restore), usedCpu];
}

async function checkSolve(a, b, options, label) {
  const [x, usedCpu] = await watched(() => solve(a, b, { ...ON_GPU, ...options }));
  const [error, cpuError] = [x, await solve(a, b, { backend: "cpu", ...options })].map((own) =>
    backwardError(a, own, b),
  );
  assert(error <= Math.max(cpuError, CPU_ERROR), `${label}: the backward error is ${error}, and the CPU's ${cpuError}`);
  return usedCpu;
}

test("solves at condition numbers from 1e2 to 1e14 have the CPU's backward error", async () => {
  const random = generator(1);
  for (const n of traits.has("real-gpu") ? [SIZE, 1030] : [SIZE]) {
    for (let digits = 2; digits <= 14; digits += 2) {
      const [values, [b]] = [graded(n, 10 ** digits), uniform(random, 1, n)];
      for (const [assume, a] of [
        ["general", withSingularValues(random, n, n, values)],
        ["positive-definite", withEigenvalues(random, values)],
      ]) {
        const usedCpu = await checkSolve(a, b, { assume }, `${assume}, 1e${digits}`);
        assert(digits > 4 || !usedCpu, `${assume}, 1e${digits}: the GPU's answer did not converge`);
      }
    }
  }
});

test("the GPU solves matrices that need pivots, at any size and scale", async () => {
  const random = generator(2);
  for (const n of [1, 2, 31, 32, 33, SIZE, 288, ...(traits.has("real-gpu") ? [1501] : [])]) {
    const [a, [b]] = [uniform(random, n, n), uniform(random, 1, n)];
    assert(!(await checkSolve(scaled(a, random.pick([1, 1e60, 1e-60])), b, {}, n)), `${n} went to the CPU`);
  }
  const [a, b] = [uniform(random, SIZE, SIZE), uniform(random, SIZE, 21).map((row) => row.with(3, 0))];
  const [x, usedCpu] = await watched(() => solve(dense(a), b, ON_GPU));
  close(x.data, (await solve(a, b)).flat(), "many sides", 1e-10);
  equal([x.shape, usedCpu, await solve([], [], ON_GPU)], [[SIZE, 21], false, []]);
  for (const scale of [1e170, 1e-170]) await checkSolve(scaled(a, scale), a[0], {}, scale);
});

test("the GPU gives the CPU's errors", async () => {
  const random = generator(3);
  const a = uniform(random, 70, 70);
  // This system has exact solutions, though its matrix is singular.
  const singular = a.with(69, a[0]);
  await rejects(
    solve(
      singular,
      singular.map((row) => row[0]),
      ON_GPU,
    ),
    "SINGULAR",
  );
  await rejects(solve(a, a[0].with(5, Number.NaN), ON_GPU), "INVALID_ARGUMENT", /^b\[5\] must be finite/);
  await rejects(solve(a.with(2, a[2].with(3, Infinity)), a[0], ON_GPU), "INVALID_ARGUMENT", /^a\[2\]\[3\]/);
  await rejects(solve(a.with(2, a[2].with(3, "1")), a[0], ON_GPU), "INVALID_ARGUMENT", /^a\[2\]\[3\]/);
  const definite = { ...ON_GPU, assume: "positive-definite" };
  await rejects(solve(withEigenvalues(random, graded(70, 9).with(9, -1)), a[0], definite), "NOT_POSITIVE_DEFINITE");
  const lopsided = withEigenvalues(random, graded(70, 9));
  lopsided[60][1] += 1e-3;
  await rejects(solve(lopsided, a[0], definite), "INVALID_ARGUMENT", /symmetric/);
});

/** `"auto"` sends this to the GPU. Its band keeps the test's own arithmetic short. */
function largeSystem() {
  const n = 1400;
  const data = new Float64Array(n * n);
  for (let row = 0; row < n; row++) data.set(row + 1 < n ? [4, 1] : [4], row * (n + 1));
  data[n] = 1;
  data[n + 1] = 3;
  return [
    { data, shape: [n, n] },
    Array(n)
      .fill(5)
      .with(n - 1, 4),
  ];
}

test('a failure of the GPU rejects a solve under "webgpu", and the next call works', async () => {
  const random = generator(4);
  const a = uniform(random, 70, 70);
  const [b] = uniform(random, 1, 70);
  const devices = [];
  patch(GPUDevice.prototype, "createCommandEncoder", function (original, ...args) {
    devices.push(this);
    return original(...args);
  });
  const faults = [
    ["GPU_ERROR", () => patchOnce(GPUQueue.prototype, "submit", throwing)],
    ["GPU_ERROR", dropSubmit],
    ["DEVICE_LOST", () => patchOnce(GPUQueue.prototype, "submit", () => devices.at(-1).destroy())],
  ];
  for (const [code, inject] of faults) {
    await checkSolve(a, b, {}, "before a fault");
    inject();
    await rejects(solve(a, b, ON_GPU), code);
  }
  await checkSolve(a, b, {}, "after the faults");
});

test('a failure of the GPU costs a solve under "auto" only time, and is in info', async () => {
  disguiseAdapters();
  const folder = freshCopy();
  const context = await (await import(`${folder}/index.js`)).createContext({ backend: "cpu" });
  const own = await import(`${folder}/linalg.js`);
  patch(GPUDevice.prototype, "createShaderModule", throwing);
  const x = await own.solve(...largeSystem());
  close(x, Array(x.length).fill(1), "x", 1e-14);
  assert(context.info.fallbacks.some(({ from, reason }) => from === "webgpu" && /injected/.test(reason)));
});

test("a miscompiled kernel of the LU is caught by its known answer", async () => {
  for (const [from, to] of [
    ["-= sums[row]", "+= sums[row]"],
    ["own -= factor *", "own += factor *"],
    ["(own[at] - sum) / pivot", "own[at] / pivot"],
  ]) {
    const restore = patch(GPUDevice.prototype, "createShaderModule", (original, { code }) =>
      original({ code: code.replaceAll(from, to) }),
    );
    const own = await freshModule("linalg");
    const failure = await failureOf(own.solve([[2]], [1], ON_GPU)).finally(restore);
    assert(/^GPU_ERROR the kernel lu is not trusted/.test(failure), failure);
  }
});

test("pca on the GPU is right beside a large mean", async () => {
  const [samples, features, count] = traits.has("real-gpu") ? [60_000, 301, 20] : [9000, 21, 5];
  const values = generator(6)
    .floats(samples * features)
    .map((x, at) => 1000 + x * 0.9 ** (at % features));
  const data = { data: values, shape: [samples, features] };
  let submits = 0;
  patch(GPUQueue.prototype, "submit", (original, buffers) => ++submits && original(buffers));
  const [gpu, cpu] = [await pca(data, count, ON_GPU), await pca(data, count, { backend: "cpu" })];
  assert(submits > 0 && gpu.totalVariance !== cpu.totalVariance);
  close([...gpu.variances, gpu.totalVariance], [...cpu.variances, cpu.totalVariance], "variances", 1e-6, 0);
  close(gpu.mean, cpu.mean, "mean", 1e-13);
  for (const name of ["components", "scores"]) close(gpu[name].data, cpu[name].data, name, 2e-4);
  const distant = { data: Float64Array.from(values, (x) => x + 1e9), shape: data.shape };
  close((await pca(distant, count, ON_GPU)).variances, cpu.variances, "f64 data", 1e-6, 0);
  values[77] = Number.NaN;
  await rejects(pca(data, count, ON_GPU), "INVALID_ARGUMENT", /^data.data\[77\].* finite/);
  for (const scale of [1e30, 1e-30])
    close((await pca([[scale], [-scale]], 1, ON_GPU)).variances, [2 * scale ** 2], "", 1e-12, 0);
});

test("a solve on the GPU has the CPU's accuracy in each row, whatever that row's units", async () => {
  const n = traits.has("real-gpu") ? 1400 : SIZE;
  const a = build(n, n, (row, col) => (row === 0 ? 1e9 * (col === 0) : ([2.1, -1][Math.abs(row - col)] ?? 0)));
  const [flat] = uniform(generator(7), 1, n);
  for (const [x, isForGpu] of [
    [flat.map((value) => 2 + value), true],
    // Refinement cannot reach values this far apart.
    [flat.map((_, at) => 0.73 ** (at % 200)), false],
  ]) {
    const b = times([x], transpose(a))[0];
    const [found, usedCpu] = await watched(() => solve(a, b, ON_GPU));
    const worst = (own) => own.reduce((worst, value, at) => Math.max(worst, Math.abs(value / x[at] - 1)), 0);
    const ofCpu = worst(await solve(a, b, { backend: "cpu" }));
    assert(worst(found) <= 3 * ofCpu + 8 * EPS && !(isForGpu && usedCpu), `${worst(found)} beside the CPU's ${ofCpu}`);
  }
});

test("pca on the GPU gives each variance to 1e-4 of itself, or leaves it to the CPU", async () => {
  const [samples, features] = traits.has("real-gpu") ? [65_536, 256] : [6000, 21];
  for (const large of [3, 30, 1e3, 1e5]) {
    const values = generator(8).floats(samples * features);
    for (let at = 0; at < values.length; at += features) {
      values[at] *= large;
      values[at + 1] = values[at] + 3 * values[at + 1];
      // Sums of repeated values have rounding errors that do not cancel.
      values[at + 2] = values[at + 2] > 0.4 ? 4.7 : 0.1;
    }
    const data = { data: values, shape: [samples, features] };
    const [gpu, cpu] = [await pca(data, 4, ON_GPU), await pca(data, 4, { backend: "cpu" })];
    assert(
      gpu.variances.every((x, at) => Math.abs(x / cpu.variances[at] - 1) < 1e-4),
      `${large}: ${gpu.variances}`,
    );
    assert(large > 3 || gpu.variances[1] !== cpu.variances[1], "it went to the CPU");
  }
});
