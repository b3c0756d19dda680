// The maths around a product: the four examples, and operations that only move bytes.

import { createContext, type Tensor } from "tilemul";
import { jobsWithInputs } from "../jobs/inputs.js";
import type { Runner } from "../jobs/job.js";
import { runner } from "../jobs/tilemul.js";
import { open } from "../libraries/open.js";
import { context, resident, settle } from "../libraries/tilemul.js";
import { meter } from "../meter.js";
import { compare, post } from "../report.js";
import { timeCall, timeKernel, wake } from "../timing.js";
import { check, type Floats, randomValues } from "../work.js";

export async function examples(): Promise<void> {
  using cpu = await createContext({ backend: "cpu" });
  const gpu = await context();
  await Promise.all([open("TF.js"), open("jax-js")]);
  const runners: Record<string, Runner> = {
    tilemul: runner(gpu),
    "TF.js": (await import("../jobs/tfjs.js")).run,
    "jax-js": (await import("../jobs/jax.js")).run,
  };
  for (const [job, label, inputs] of jobsWithInputs()) {
    const expected = await runner(cpu)(job, inputs);
    const call = (name: string) => () => (runners[name] as Runner)(job, inputs);
    const verify = (result: Floats) => check(result, (index) => expected[index] as number, 1e-3);
    const names = ["tilemul", "TF.js", "jax-js"] as const;
    const wall = await compare(
      (name) => timeCall(call(name), verify, name === "tilemul" ? () => settle(gpu) : undefined),
      names,
    );
    await post({ table: "The examples: round trip, ms", label, cells: wall });
    const kernels = await compare((name) => wake(100).then(() => meter(call(name))), names);
    await post({ table: "The examples: kernel, ms", label, cells: kernels });
  }
}

/** Each operation reads and writes as many bytes as the copy beside it. */
export async function copies(): Promise<void> {
  const [gpu, size] = [await context(), 4096];
  const values = randomValues(size * (size + 8), 1);
  using wide = gpu.tensor(values, [size, size + 8]);
  using all = wide.reshape([-1]);
  using square = gpu.scope(() => all.slice(0, size * size).reshape([size, size]));
  const part = (first: number, width: number) => square.crop([0, first], [size, first + width]);
  const pieces = [part(0, 2048), part(2048, 2048), part(0, 1001), part(1001, 3095)];
  const same = (index: number) => values[index] as number;
  const cropped = (first: number) => (index: number) => same(index + 8 * Math.floor(index / size) + first);
  const rows: [string, () => Tensor, (index: number) => number][] = [
    ["A copy", () => square.crop([]), same],
    [
      "sqrt(exp(−|x|) · 3 + 1), clamped",
      () => square.abs().neg().exp().mul(3).add(1).sqrt().clamp(0, 1.9),
      (index) => Math.min(Math.sqrt(Math.exp(-Math.abs(same(index))) * 3 + 1), 1.9),
    ],
    ["crop from column 4", () => wide.crop([0, 4], [size, size + 4]), cropped(4)],
    ["crop from column 3", () => wide.crop([0, 3], [size, size + 3]), cropped(3)],
    ["concat of rows", () => gpu.concat([square.slice(0, 1001), square.slice(1001)]), same],
    ["concat of 2048 and 2048 columns", () => gpu.concat(pieces.slice(0, 2), 1), same],
    ["concat of 1001 and 3095 columns", () => gpu.concat(pieces.slice(2), 1), same],
  ];
  let copy: number | undefined;
  for (const [label, run, expected] of rows) {
    const ms = await timeKernel(
      resident([], () => gpu.scope(run)),
      (result) => check(result, expected),
      100,
    );
    copy ??= ms;
    await post({ table: "Moving 4096²: kernel", label, cells: { ms, "Times a copy": ms / copy } });
  }
  for (const piece of pieces) piece.dispose();
}
