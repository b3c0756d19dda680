// A call of an asynchronous function: its options, where it runs, and its result.

import { TilemulError } from "../error.js";
import { inSlice } from "../host/slices.js";
import { backendOf, threadsOf } from "../interface/arguments.js";
import { Progress } from "../interface/progress.js";
import { countOf } from "../interface/shaped.js";
import type { Backend } from "../types.js";
import { pool } from "../workers/pool.js";
import { threadsFor } from "../workers/threads.js";
import { runBatch } from "./batch.js";
import { worded } from "./failures.js";
import type { OnGpu } from "./gpu/attempt.js";
import { Held } from "./held.js";
import { runOnWorker } from "./jobs.js";
import { loadLinalg } from "./module.js";
import type { Plan } from "./plan.js";
import { multiply } from "./product.js";
import { nestedOf, resultOf } from "./results.js";
import { type Name, optionsOf, RULES } from "./rules.js";
import { byRows, type Run, rowsAtOnce } from "./run.js";
import { streamedPca } from "./streamed-pca.js";
import { runNow } from "./synchronous.js";

const COMMON_OPTIONS = ["backend", "threads", "signal", "onProgress"];
/** This much work takes a few milliseconds, and runs on this thread. */
const MOST_IMMEDIATE_WORK = 2 ** 23;
/** The last share of a call's progress is kept for its result. */
const BEFORE_RESULT = 0.98;

async function toUsersForm(isDense: boolean, shape: number[], values: Float64Array, progress: Progress) {
  if (isDense || shape.length < 2) return inSlice(() => resultOf(isDense, shape, values));
  const step = countOf(shape.slice(1));
  const items: unknown[] = [];
  await byRows(progress, shape[0] as number, rowsAtOnce(step), (top, count) => {
    for (let index = top; index < top + count; index++) items.push(nestedOf(shape, values, index * step, 1));
  });
  return items;
}

async function onWorkers(plan: Plan, run: Run): Promise<Float64Array[]> {
  pool.retry();
  if (plan.batch !== undefined) return runBatch(plan, run);
  if (plan.isStreamed) return streamedPca(plan, run);
  return plan.job.routine === "matmul" ? [await multiply(plan, run)] : runOnWorker(plan, run);
}

async function compute(name: Name, plan: Plan, backend: Backend, run: Run, onGpu?: OnGpu): Promise<unknown> {
  const { progress } = run;
  await progress.unlessStopped(loadLinalg());
  let outputs = onGpu && (await onGpu(plan, backend, run));
  if (!outputs && plan.work <= MOST_IMMEDIATE_WORK) {
    return inSlice(() => {
      progress.throwIfStopped();
      return runNow(name, plan);
    });
  }
  outputs ??= await onWorkers(plan, run);
  const parts: unknown[] = [];
  for (const [index, shape] of plan.shapes.entries()) {
    const whole = plan.batch === undefined ? shape : [plan.batch, ...shape];
    parts.push(await toUsersForm(plan.isDense, whole, outputs[index] as Float64Array, progress));
  }
  return plan.result(parts);
}

/** `onGpu` is an argument, so that a page whose functions have none ships no script for the GPU. */
export async function call<Result>(name: Name, args: unknown[], onGpu?: OnGpu): Promise<Result> {
  const given = optionsOf(name, RULES[name], args, COMMON_OPTIONS);
  const backend = backendOf(given);
  const threads = threadsFor(threadsOf(given));
  const progress = new Progress(given);
  const plan = RULES[name].plan(given, args[0], args[1]);
  const isOnCpu = !onGpu || plan.batch !== undefined || plan.factors;
  if (backend === "webgpu" && isOnCpu) {
    const what = onGpu ? `${name} ${plan.factors ? "from factors" : "of a batch"}` : name;
    throw new TilemulError("UNAVAILABLE", `${what} runs only on the CPU, since WebGPU has no f64. Leave out backend`);
  }
  const report = (done: number) => {
    if (!progress.checkpoint(done)) progress.throwIfStopped();
  };
  const held = new Held();
  try {
    const inputs = plan.inputs.map((input) => held.hold(input));
    report(0);
    if (held.reading) await progress.unlessStopped(held.reading);
    const run = { threads, progress, report: (done: number) => report(done * BEFORE_RESULT) };
    const result = await compute(name, { ...plan, inputs }, backend, run, isOnCpu ? undefined : onGpu);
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
