// A call of an asynchronous function: its options, where it runs, and its result.

import { TilemulError } from "../error.js";
import { backendOf, threadsOf } from "../interface/arguments.js";
import { Progress } from "../interface/progress.js";
import type { Backend } from "../types.js";
import { threadsFor } from "../workers/threads.js";
import { runOnWorker } from "./cpu.js";
import { type GpuMethod, openGpu } from "./gpu/device.js";
import { GPU_PCA } from "./gpu/pca.js";
import { GPU_SOLVE } from "./gpu/solve.js";
import { load } from "./module.js";
import type { Operand } from "./operand.js";
import { type Name, optionsOf, type Plan, RULES, type Shape } from "./plans.js";
import { multiply } from "./product.js";
import { addRows, outputOf } from "./results.js";
import { byRows, inSlice, rowsAtOnce, unlessStopped } from "./slices.js";
import { runNow } from "./synchronous.js";

const COMMON_OPTIONS = ["backend", "threads", "signal", "onProgress"];
const ON_GPU: Partial<Record<Name, GpuMethod>> = { solve: GPU_SOLVE, pca: GPU_PCA };
/** This much work takes a few milliseconds, and runs on this thread. */
const MOST_IMMEDIATE_WORK = 2 ** 23;
/** The last share of a call's progress is kept for its result. */
const BEFORE_RESULT = 0.98;

/** Gives nothing where the CPU is to do the work. */
async function tryGpu(
  name: Name,
  plan: Plan,
  backend: Backend,
  threads: number,
  progress: Progress,
  report: (done: number) => void,
): Promise<Float64Array[] | undefined> {
  const method = ON_GPU[name] as GpuMethod;
  try {
    const gpu = await unlessStopped(progress, openGpu(backend === "webgpu"));
    return gpu && (await unlessStopped(progress, method.run(gpu, plan, threads, progress, report)));
  } catch (error) {
    progress.throwIfStopped();
    if (backend === "webgpu") throw error;
  }
}

/** A dense result takes over the array. */
async function toUsersForm(first: Operand, shape: Shape, values: Float64Array, progress: Progress): Promise<unknown> {
  if (first.form === "dense" && shape.length > 0) return shape.length === 1 ? values : { data: values, shape };
  if (shape.length !== 2) return inSlice(progress, () => outputOf(first, shape, values, 0));
  const rows: number[][] = [];
  await byRows(progress, shape[0], rowsAtOnce(shape[1]), (_, count) => addRows(rows, count, shape[1], values, 0));
  return rows;
}

export async function call<Result>(name: Name, args: unknown[]): Promise<Result> {
  const given = optionsOf(name, RULES[name], args, COMMON_OPTIONS);
  const [backend, threads, progress] = [backendOf(given), threadsFor(threadsOf(given)), new Progress(given)];
  const plan = RULES[name].plan(given, args[0], args[1]);
  if (backend === "webgpu" && !ON_GPU[name]) {
    throw new TilemulError("UNAVAILABLE", `${name} runs only on the CPU, since WebGPU has no f64`);
  }
  const report = (done: number) => {
    if (!progress.checkpoint(done)) progress.throwIfStopped();
  };
  const reportWork = (done: number) => report(done * BEFORE_RESULT);
  report(0);
  await unlessStopped(progress, load());

  const wantsGpu = backend === "webgpu" || (backend === "auto" && ON_GPU[name]?.pays(plan));
  let outputs = wantsGpu ? await tryGpu(name, plan, backend, threads, progress, reportWork) : undefined;
  let result: unknown;
  if (!outputs && plan.work <= MOST_IMMEDIATE_WORK) {
    result = await inSlice(progress, () => runNow(name, plan));
  } else {
    outputs ??=
      name === "matmul"
        ? [await multiply(plan, threads, progress, reportWork)]
        : await runOnWorker(name, plan, progress);
    const parts: unknown[] = [];
    for (const [index, shape] of plan.shapes.entries())
      parts.push(await toUsersForm(plan.inputs[0] as Operand, shape, outputs[index] as Float64Array, progress));
    result = plan.result(parts);
  }
  report(1);
  return result as Result;
}
