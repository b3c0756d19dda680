import { createContext } from "tilemul";
import { open } from "../libraries/open.js";
import { context, resident } from "../libraries/tilemul.js";
import { compare, post } from "../report.js";
import { timeCall, timeKernel, wake } from "../timing.js";
import { check, dot, randomValues } from "../work.js";

const [rows, width, k] = [1_000_000, 384, 10];

export async function search(): Promise<void> {
  const table = randomValues(rows * width, 1);
  const allQueries = randomValues(64 * width, 2);
  // Every search ends with this query, and its results are the ones checked.
  const query = allQueries.slice(-width);
  const scores = Float64Array.from({ length: rows }, (_, row) => dot(table, row * width, 1, query, 0, 1, width));
  const best = scores.toSorted().slice(-k).reverse();
  const verify = (indices: ArrayLike<number | bigint>) => {
    const found = Array.from(indices, (index) => scores[Number(index)] as number).slice(-k);
    if (!best.every((score, rank) => Math.abs(score - (found[rank] as number)) < 1e-4))
      throw new Error("wrong indices");
  };

  for (const queries of [1, 64]) {
    const cells = await compare(async (name) => {
      const library = await open(name);
      const index = await library.index({ rows, width, queries, k }, table);
      const given = allQueries.slice(-queries * width);
      try {
        await index.search(given);
        await library.settle?.();
        await wake();
        return await timeCall(() => index.search(given), verify);
      } finally {
        await index.dispose();
      }
    });
    await post({ table: "Top 10 of 1,000,000 × 384, ms", label: `${queries} at once`, cells });
  }

  const gpu = await context();
  const time = (dtype: "f32" | "f16") => {
    const [stored, vector] = [gpu.tensor(table, [rows, width], { dtype }), gpu.tensor(query, [width])];
    const verifyScores = (result: Float32Array<ArrayBuffer>) => check(result, (row) => scores[row] as number, 1e-3);
    return timeKernel(
      resident([stored, vector], () => stored.matmul(vector)),
      verifyScores,
    );
  };
  const [f32, f16] = [await time("f32"), await time("f16")];
  await post({
    table: "Scoring one query: kernel, ms",
    label: "1,000,000 × 384",
    cells: { f32, f16, "Speed-up": f32 / f16 },
  });
}

export async function filtered(): Promise<void> {
  const [table, filter] = [randomValues(rows * width, 1), new Uint8Array(rows)];
  for (let row = 0; row < rows; row += 100) filter[row + (row % 97)] = 1;
  const wanted = filter.lastIndexOf(1);
  for (const backend of ["webgpu", "cpu"] as const) {
    using own = await createContext({ backend });
    const stored = own.tensor(table, [rows, width]);
    const query = stored.slice(wanted, wanted + 1);
    const verify = ({ indices }: { indices: Uint32Array }) => {
      if (indices[0] !== wanted) throw new Error("wrong indices");
    };
    const whole = await timeCall(() => stored.search(query, k), verify);
    const few = await timeCall(() => stored.search(query, k, { filter }), verify);
    const cells = { "All rows": whole, "1% of them": few, Ratio: few / whole };
    await post({ table: "A filtered search of 1,000,000 × 384, ms", label: backend, cells });
  }
}
