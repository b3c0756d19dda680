// A call of an asynchronous function: its options, where it runs, and its result.

import { TilemulError } from "../error.js";
import { inSlice } from "../host/slices.js";
import { backendOf, threadsOf } from "../interface/arguments.js";
import { Progress } from "../interface/progress.js";
import type { Backend } from "../types.js";
import { pool } from "../workers/pool.js";
import { threadsFor } from "../workers/threads.js";
import { worded } from "./failures.js";
import type { OnGpu } from "./gpu/attempt.js";
import { Held } from "./held.js";
import { runOnWorker } from "./jobs.js";
import { loadLinalg } from "./module.js";
import type { Operand } from "./operand.js";
import { type Name, optionsOf, type Plan, RULES, type Shape } from "./plans.js";
import { multiply } from "./product.js";
import { addRows, outputOf } from "./results.js";
import { byRows, type Run, rowsAtOnce } from "./run.js";
import { runNow } from "./synchronous.js";

const COMMON_OPTIONS = ["backend", "threads", "signal", "onProgress"];
/** This much work takes a few milliseconds, and runs on this thread. */
const MOST_IMMEDIATE_WORK = 2 ** 23;
/** The last share of a call's progress is kept for its result. */
const BEFORE_RESULT = 0.98;

/** A dense result takes over the array. */
async function toUsersForm(first: Operand, shape: Shape, values: Float64Array, progress: Progress): Promise<unknown> {
  if (first.form === "dense" && shape.length > 0) return shape.length === 1 ? values : { data: values, shape };
  if (shape.length !== 2) return inSlice(() => outputOf(first, shape, values, 0));
  const rows: number[][] = [];
  await byRows(progress, shape[0], rowsAtOnce(shape[1]), (_, count) => addRows(rows, count, shape[1], values, 0));
  return rows;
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
  pool.retry();
  outputs ??= name === "matmul" ? [await multiply(plan, run)] : await runOnWorker(plan, run);
  const parts: unknown[] = [];
  for (const [index, shape] of plan.shapes.entries())
    parts.push(await toUsersForm(plan.inputs[0] as Operand, shape, outputs[index] as Float64Array, progress));
  return plan.result(parts);
}

/** `onGpu` is an argument, so that a page whose functions have none ships no script for the GPU. */
export async function call<Result>(name: Name, args: unknown[], onGpu?: OnGpu): Promise<Result> {
  const given = optionsOf(name, RULES[name], args, COMMON_OPTIONS);
  const backend = backendOf(given);
  const threads = threadsFor(threadsOf(given));
  const progress = new Progress(given);
  const plan = RULES[name].plan(given, args[0], args[1]);
  if (backend === "webgpu" && !onGpu) {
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
    const result = await compute(name, { ...plan, inputs }, backend, run, onGpu);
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
