// Operations other than products.

import { createContext, type Tensor } from "tilemul";
import { open } from "../libraries/open.js";
import { context, resident, settle } from "../libraries/tilemul.js";
import { peakBytes } from "../meter.js";
import { compare, post } from "../report.js";
import { timeCall, timeKernel, wake } from "../timing.js";
import { check, type Floats, randomValues } from "../work.js";

/** Times tanh((x − row) · x / 3 + 1) · row, which is six operations. */
export async function chains(): Promise<void> {
  for (const [rows, cols] of [
    [64, 64],
    [4096, 4096],
    [100_000, 7],
  ] as const) {
    const [x, row] = [randomValues(rows * cols, 1), randomValues(cols, 2)];
    const expected = (index: number) => {
      const [own, shared] = [Number(x[index]), Number(row[index % cols])];
      return Math.tanh(((own - shared) * own) / 3 + 1) * shared;
    };
    const modules = {
      tilemul: () => import("../libraries/tilemul.js"),
      "TF.js": () => import("../libraries/tfjs.js"),
      "jax-js": () => import("../libraries/jax.js"),
    };
    const time = async (name: keyof typeof modules) => {
      await open(name);
      return timeKernel(await (await modules[name]()).chain(x, row), (result) => check(result, expected), 100);
    };
    const cells = await compare((name) => time(name as keyof typeof modules), ["tilemul", "TF.js", "jax-js"]);
    await post({ table: "A chain of six operations: kernel, ms", label: `${rows} × ${cols}`, cells });
  }
}

export async function attention(): Promise<void> {
  const gpu = await context();
  for (const [tokens, positions, heads, size] of [
    [2048, 2048, 12, 64],
    [2048, 2048, 8, 128],
    [1, 16_384, 16, 128],
  ] as const) {
    const [q, k, v] = [tokens, positions, positions].map((rows, seed) =>
      gpu.tensor(randomValues(rows * heads * size, seed), [rows, heads, size]),
    ) as [Tensor, Tensor, Tensor];
    const [byQ, byK, byV] = [q, k, v].map((tensor) => tensor.transpose([1, 0, 2])) as [Tensor, Tensor, Tensor];
    const separate = () =>
      gpu.scope(() =>
        byQ
          .matmul(byK, { transposeB: true, alpha: size ** -0.5 })
          .softmax()
          .matmul(byV),
      );
    const expected = await gpu.scope(() => separate().transpose([1, 0, 2]).read());
    const cells = {
      attention: await timeKernel(
        resident([], () => q.attention(k, v)),
        (result) => check(result, (index) => expected[index] as number),
      ),
      "matmul, softmax, matmul": await timeKernel(resident([q, k, v, byQ, byK, byV], separate), () => {}),
    };
    await post({ table: "Attention: kernel, ms", label: `${tokens} × ${positions}, ${heads} heads of ${size}`, cells });
  }
}

export async function reductions(): Promise<void> {
  const values = randomValues(2 ** 24, 1);
  using x = (await context()).tensor(values, [values.length]);
  for (const [rows, cols, axis] of [
    [1, 2 ** 24, 1],
    [2 ** 22, 4, 1],
    [2 ** 22, 4, 0],
    [4096, 4096, 1],
    [4096, 4096, 0],
  ] as const) {
    const [length, step, gap] = axis === 1 ? [cols, 1, cols] : [rows, cols, 1];
    const known = new Map<number, number>();
    const sumAt = (index: number) => {
      let sum = known.get(index) ?? 0;
      for (let at = known.has(index) ? length : 0; at < length; at++) sum += values[index * gap + at * step] as number;
      known.set(index, sum);
      return sum;
    };
    const view = x.reshape([rows, cols]);
    const sum = await timeKernel(
      resident([view], () => view.sum(axis)),
      (result) => check(result, sumAt),
      50,
    );
    await post({ table: "Sums of 64 MiB: kernel, ms", label: `${rows} × ${cols}, axis ${axis}`, cells: { sum } });
  }
}

export async function neighbours(): Promise<void> {
  // A context of its own, whose pool is empty.
  using gpu = await createContext({ backend: "webgpu" });
  const [rows, size] = [100_000, 64];
  const values = randomValues(rows * size, 1);
  using points = gpu.tensor(values, [rows, size]);
  const distance = (row: number) =>
    Math.hypot(...values.subarray(-size).map((x, at) => x - Number(values[row * size + at])));
  const nearest = Float64Array.from({ length: rows }, (_, row) => distance(row)).sort();
  await wake();
  const call = async () => (await points.search(points, 15, { metric: "l2" })).values.slice(-15);
  const verify = (result: Floats) => check(result, (rank) => nearest[rank] as number);
  const bytes = await peakBytes(() =>
    call()
      .then(() => settle(gpu))
      .then(call),
  );
  const cells = { ms: await timeCall(call, verify, () => settle(gpu)), "MiB beyond the table": bytes / 2 ** 20 };
  await post({ table: "The 15 nearest of every point", label: "100,000 × 64", cells });
}
