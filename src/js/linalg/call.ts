// A call of an asynchronous function: its options, where it runs, and its result.

import { TilemulError } from "../error.js";
import { backendOf, threadsOf } from "../interface/arguments.js";
import { Progress } from "../interface/progress.js";
import type { Backend } from "../types.js";
import { threadsFor } from "../workers/threads.js";
import { runOnWorker } from "./cpu.js";
import { worded } from "./failures.js";
import { type GpuMethod, openGpu } from "./gpu/device.js";
import { GPU_PCA } from "./gpu/pca.js";
import { GPU_SOLVE } from "./gpu/solve.js";
import { Held } from "./held.js";
import { Failure } from "./instance.js";
import { load } from "./module.js";
import type { Operand } from "./operand.js";
import { type Name, optionsOf, type Plan, RULES, type Shape } from "./plans.js";
import { multiply } from "./product.js";
import { addRows, outputOf } from "./results.js";
import { byRows, inSlice, type Run, rowsAtOnce, unlessStopped } from "./slices.js";
import { runNow } from "./synchronous.js";

const COMMON_OPTIONS = ["backend", "threads", "signal", "onProgress"];
const ON_GPU: Partial<Record<Name, GpuMethod>> = { solve: GPU_SOLVE, pca: GPU_PCA };
/** This much work takes a few milliseconds, and runs on this thread. */
const MOST_IMMEDIATE_WORK = 2 ** 23;
/** The last share of a call's progress is kept for its result. */
const BEFORE_RESULT = 0.98;

/** Gives nothing where the CPU is to do the work. */
async function tryGpu(method: GpuMethod, plan: Plan, backend: Backend, run: Run): Promise<Float64Array[] | undefined> {
  const { progress } = run;
  try {
    const gpu = await unlessStopped(progress, openGpu(backend === "webgpu"));
    return gpu && (await unlessStopped(progress, method.run(gpu, plan, run)));
  } catch (error) {
    progress.throwIfStopped();
    // The f64 side has found the GPU's result wanting.
    if (backend === "webgpu" && !(error instanceof Failure)) throw error;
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

async function compute(name: Name, plan: Plan, backend: Backend, run: Run): Promise<unknown> {
  const { threads, progress } = run;
  await unlessStopped(progress, load());
  const method = ON_GPU[name];
  const wantsGpu = method && (backend === "webgpu" || (backend === "auto" && method.pays(plan)));
  let outputs = wantsGpu ? await tryGpu(method, plan, backend, run) : undefined;
  if (!outputs && plan.work <= MOST_IMMEDIATE_WORK) return inSlice(progress, () => runNow(name, plan));
  outputs ??= name === "matmul" ? [await multiply(plan, run)] : await runOnWorker(plan, threads, progress);
  const parts: unknown[] = [];
  for (const [index, shape] of plan.shapes.entries())
    parts.push(await toUsersForm(plan.inputs[0] as Operand, shape, outputs[index] as Float64Array, progress));
  return plan.result(parts);
}

export async function call<Result>(name: Name, args: unknown[]): Promise<Result> {
  const given = optionsOf(name, RULES[name], args, COMMON_OPTIONS);
  const backend = backendOf(given);
  const threads = threadsFor(threadsOf(given));
  const progress = new Progress(given);
  const plan = RULES[name].plan(given, args[0], args[1]);
  if (backend === "webgpu" && !ON_GPU[name]) {
    throw new TilemulError("UNAVAILABLE", `${name} runs only on the CPU, since WebGPU has no f64`);
  }
  const report = (done: number) => {
    if (!progress.checkpoint(done)) progress.throwIfStopped();
  };
  const held = new Held();
  try {
    const inputs = plan.inputs.map((input) => held.hold(input));
    report(0);
    const run = { threads, progress, report: (done: number) => report(done * BEFORE_RESULT) };
    const result = await compute(name, { ...plan, inputs }, backend, run);
    held.verify();
    report(1);
    return result as Result;
  } catch (error) {
    progress.throwIfStopped();
    held.verify();
    throw worded(error, name, plan.inputs);
  } finally {
    held.release();
  }
}
