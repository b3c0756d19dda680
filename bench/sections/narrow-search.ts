// Search in tables of every width. bench/native.py has faiss's side of `integerSearch`.

import { type Context, createContext, type Dtype, type Tensor } from "tilemul";
import { context as gpuContext } from "../libraries/tilemul.js";
import { meter } from "../meter.js";
import { type Cells, post } from "../report.js";
import { median } from "../statistics.js";
import { timeCall, wake } from "../timing.js";
import { randomValues } from "../work.js";

type Metric = "dot" | "cosine" | "l2" | "hamming";

const BLOCK_ROWS = 10_000;
const K = 10;

/** The rows repeat, but for the last, which is returned too. It is the only one whose every value is at its largest. */
function tableOf(context: Context, dtype: Dtype, rows: number, size: number): [Tensor, Float32Array] {
  const values = randomValues(BLOCK_ROWS * size, 1).map((value) => 127 * value);
  const last = randomValues(size, 2).map((value) => 126.9 * Math.sign(value));
  const table = context.zeros([rows, size], { dtype });
  using block = context.tensor(values, [BLOCK_ROWS, size], { dtype });
  for (let row = 0; row < rows; row += BLOCK_ROWS) table.write(block, { row });
  table.write(last, { row: rows - 1 });
  return [table, last];
}

function timeSearch(table: Tensor, queries: Tensor | Float32Array, metric: Metric): Promise<number> {
  return timeCall(
    () => table.search(queries, K, { metric }),
    ({ indices }) => {
      if (indices.at(-K) !== Number(table.shape[0]) - 1) throw new Error(`${table} has the wrong nearest row`);
    },
  );
}

export async function cpuSearch(): Promise<void> {
  using context = await createContext({ backend: "cpu", threads: 1 });
  for (const dtype of ["f32", "f16", "q8_0", "q4_0", "i8", "bit"] as const) {
    const [table, last] = tableOf(context, dtype, 100_000, 384);
    const forms = dtype === "i8" || dtype === "bit" ? [last, table.slice(-1)] : [last];
    for (const query of forms) {
      const cells: Cells = {};
      for (const metric of ["dot", "cosine", "l2"] as const) cells[metric] = await timeSearch(table, query, metric);
      if (dtype === "bit") cells.hamming = await timeSearch(table, query, "hamming");
      const label = query === last ? dtype : `${dtype}, by a query of ${dtype}`;
      await post({ table: "Top 10 of 100,000 × 384 on one CPU thread, ms", label, cells });
    }
    table.dispose();
  }
}

/** Gives the GPU's milliseconds in a call's kernels. */
async function timeKernels(call: () => Promise<unknown>): Promise<number> {
  const repeats = 20;
  const times: number[] = [];
  await call();
  for (let run = 0; run < 3; run++) {
    await wake(50);
    times.push((await meter(() => Promise.all(Array.from({ length: repeats }, call)))) / repeats);
  }
  return median(times);
}

export async function integerSearch(): Promise<void> {
  const rows = 1_000_000;
  const gpu = await gpuContext();
  using cpu = await createContext({ backend: "cpu" });
  using scores = gpu.tensor(randomValues(rows, 3));
  // What a search's kernels take beyond this is its scoring.
  const ranking = await timeKernels(() => scores.topk(1));
  for (const [dtype, size, rowBytes, metric] of [
    ["f32", 384, 1536, "dot"],
    ["i8", 384, 384, "dot"],
    ["bit", 384, 48, "hamming"],
    ["bit", 1024, 128, "hamming"],
  ] as const) {
    const cells: Cells = {};
    for (const context of dtype === "f32" ? [gpu] : [gpu, cpu]) {
      const [table] = tableOf(context, dtype, rows, size);
      const [one, many] = [1, 64].map((count) => table.gather(Array(count).fill(rows - 1), { keepDtype: true })) as [
        Tensor,
        Tensor,
      ];
      const name = context === gpu ? "GPU" : "8 threads";
      await wake(context === gpu ? 300 : 0);
      cells[`${name}, 1`] = await timeSearch(table, one, metric);
      cells[`${name}, 64`] = await timeSearch(table, many, metric);
      if (context === gpu) {
        const kernels = await timeKernels(() => table.search(one, 1, { metric }));
        Object.assign(cells, { Kernels: kernels, "Scoring, TB/s": (rows * rowBytes) / (kernels - ranking) / 1e9 });
      }
      for (const tensor of [table, one, many]) tensor.dispose();
    }
    await post({ table: "Top 10 of a million rows, ms", label: `${size} of ${dtype}`, cells });
  }
}
