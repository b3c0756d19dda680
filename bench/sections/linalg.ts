// Linear algebra in f64, beside other libraries, on threads and on the GPU.

import * as ml from "ml-matrix";
import { matmul, pca, solve, svd, synchronous } from "tilemul/linalg";
import { longestStall, now } from "../clock.js";
import { type Dense, type Job, jobsOf, LIBRARIES } from "../libraries/linear-algebra.js";
import { type Cells, post } from "../report.js";
import { median } from "../statistics.js";
import { randomValues } from "../work.js";

export const random = (m: number, n: number): Dense => ({
  data: new Float64Array(randomValues(m * n, m + n)),
  shape: [m, n],
});

/** Gives the median once warm. A call of over half a second has warmed itself, and is made only once. */
export async function time(call: () => unknown, budget = 500): Promise<number> {
  const times: number[] = [];
  for (
    const start = now();
    now() - start < budget || (times.length < 4 && now() - start < 2 * budget && Number(times[0]) < budget);
  ) {
    const before = now();
    await call();
    times.push(now() - before);
  }
  return median(times.slice(times.length >> 1));
}

export function agree(actual: number, expected: number, label: string): void {
  if (!(Math.abs(actual - expected) <= 1e-7 * Math.abs(expected)))
    throw new Error(`${label} gives ${actual}, not ${expected}`);
}

export async function linalg(): Promise<void> {
  const [square, vector] = [random(512, 512), random(512, 1)];
  const definite = await matmul(square, square, { transposeB: true });
  const jobs: [Job, string, Dense, Dense][] = [
    ["matmul", "Product, 512", square, square],
    ["solve", "Solve, 512", square, vector],
    ["cholesky", "Cholesky, 512", definite, vector],
    ["inverse", "Inverse, 512", square, vector],
    ["eigh", "Symmetric eigenvectors, 512", definite, vector],
    ["svd", "SVD, 512", square, vector],
    ["lstsq", "Least squares, 4000 × 200", random(4000, 200), random(4000, 1)],
  ];
  for (const [job, label, a, b] of jobs) {
    const times: Record<string, number> = {};
    let expected: number | undefined;
    for (const [name, open] of Object.entries(LIBRARIES)) {
      const run = (await open(a, b))[job];
      if (!run) continue;
      times[name] = await time(async () => {
        const value = Number((await run())[0]);
        expected ??= value;
        agree(value, expected, `${name}'s ${job}`);
      });
    }
    const { tilemul = 0, ...peers } = times;
    const alone = await time(jobsOf(a, b, { threads: 1 })[job], 250);
    await post({
      table: "Linear algebra, ms",
      label,
      cells: { ...times, "Speed-up": Math.min(...Object.values(peers)) / tilemul, "One thread": alone },
    });
  }
  await tiny();
}

async function tiny(): Promise<void> {
  const [own, calls] = [await synchronous(), 10_000];
  const rows = [0, 1, 2, 3].map((seed) => Array.from(randomValues(4, seed)));
  const [b, a, column] = [[1, 2, 3, 4.5], new ml.Matrix(rows), ml.Matrix.columnVector([1, 2, 3, 4.5])];
  for (const [label, ...pair] of [
    ["Product", () => own.matmul(rows, rows)[0]?.[0], () => a.mmul(a).get(0, 0)],
    ["Solve", () => own.solve(rows, b)[0], () => ml.solve(a, column).get(0, 0)],
  ] as const) {
    agree(Number(pair[0]()), pair[1](), label);
    const times: number[] = [];
    for (const call of pair) {
      const repeat = () => {
        for (let count = 0; count < calls; count++) call();
      };
      times.push((1000 * (await time(repeat))) / calls);
    }
    const [tilemul = 0, peer = 0] = times;
    await post({
      table: "Synchronous 4 × 4, µs",
      label,
      cells: { tilemul, "ml-matrix": peer, "Speed-up": peer / tilemul },
    });
  }
}

/** Checks the first row of A x = b. */
function checkFirstRow({ data, shape: [, n] }: Dense, x: Dense, expected: number, label: string): void {
  agree(
    data.subarray(0, n).reduce((sum, value, at) => sum + value * Number(x.data[at * x.shape[1]]), 0),
    expected,
    label,
  );
}

/** bench/native.py has the same jobs. */
const THREADED: [Job, string, number[][]][] = [
  ["matmul", "Product", [[1024], [2048], [2051]]],
  ["solve", "Solve", [[1024], [1501], [2048]]],
  ["cholesky", "Cholesky", [[1024], [1501], [2048]]],
  ["inverse", "Inverse", [[1024], [1501], [2048]]],
  ["eigh", "Symmetric eigenvectors", [[1024], [1501]]],
  ["svd", "SVD", [[1024], [8001, 501]]],
  ["lstsq", "Least squares", [[20000, 500]]],
];

function definiteOf({ data, shape }: Dense): Dense {
  const [n] = shape;
  const mirrored = (at: number) => Number(data[(at % n) * n + Math.floor(at / n)]);
  return { data: data.map((value, at) => value + mirrored(at) + (at % (n + 1) === 0 ? n : 0)), shape };
}

export async function linalgOnThreads(): Promise<void> {
  for (const [job, name, shapes] of THREADED) {
    for (const shape of shapes) {
      const [m = 0, n = m] = shape;
      const a = job === "cholesky" || job === "eigh" ? definiteOf(random(m, n)) : random(m, n);
      const b = job === "matmul" ? a : random(m, 1);
      const cells: Cells = {};
      let expected: number | undefined;
      for (const [column, threads, budget] of [
        ["tilemul", 8, 500],
        ["One thread", 1, 150],
      ] as const) {
        const run = jobsOf(a, b, { backend: "cpu", threads })[job];
        cells[column] = await time(async () => {
          const value = Number((await run())[0]);
          expected ??= value;
          agree(value, expected, job);
        }, budget);
      }
      await post({ table: "Linear algebra on 8 threads, ms", label: `${name}, ${shape.join(" × ")}`, cells });
    }
  }
}

export async function largeLinalg(): Promise<void> {
  for (const size of [1501, 2048, 2897, 4096]) {
    const a = random(size, size);
    const b = random(size, 1);
    const on = (backend: "cpu" | "webgpu") => async () =>
      checkFirstRow(a, await solve(a, b, { backend }), Number(b.data[0]), "solve");
    const cells = {
      "GPU, first call": await time(on("webgpu"), 1),
      GPU: await time(on("webgpu"), 800),
      "8 threads": await time(on("cpu"), 800),
    };
    await post({ table: "Large linear algebra, ms", label: `Solve, ${size}`, cells });
  }

  const table = { data: randomValues(100_000 * 384, 1), shape: [100_000, 384] };
  const fit = (backend: "cpu" | "webgpu") => async () => {
    const { totalVariance } = await pca(table, 50, { backend });
    if (Math.abs(totalVariance / 128 - 1) > 1e-2) throw new Error("pca's variance is wrong");
  };
  const cells: Cells = {
    "GPU, first call": await time(fit("webgpu"), 1),
    GPU: await time(fit("webgpu"), 1000),
    "8 threads": await time(fit("cpu"), 1500),
  };
  await post({ table: "Large linear algebra, ms", label: "pca of 100,000 × 384 to 50", cells });

  const a = random(1024, 1024);
  const rows = Array.from({ length: 1024 }, (_, row) => Array.from(a.data.subarray(row * 1024, (row + 1) * 1024)));
  const [stall, signal] = [await longestStall(() => svd(rows)), AbortSignal.timeout(200)];
  let aborted = 0;
  signal.onabort = () => {
    aborted = now();
  };
  await svd(rows, { signal }).catch(() => {});
  await post({
    table: "An SVD of 1024 rows, ms",
    label: "1024",
    cells: { "Longest stall": stall, "From an abort to the end": now() - aborted },
  });
}
