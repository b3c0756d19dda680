// Runs long jobs on a worker of the pool, or else in slices on this thread.

import { inSlice } from "../host/slices.js";
import { pool } from "../workers/pool.js";
import type { PooledWorker } from "../workers/pooled-worker.js";
import { jobsToKeep, type Stored } from "./factors.js";
import { allocate } from "./failures.js";
import { Failure, Instance, type Job } from "./instance.js";
import { compiled } from "./module.js";
import { copyBlock, denseOf, type Operand } from "./operand.js";
import type { Plan } from "./plan.js";
import { copyOf } from "./results.js";
import { byRows, type Fill, type Run, rowsAtOnce, type Send } from "./run.js";
import type { Outcome } from "./task.js";
import { freeTeam, suitsTeam } from "./team.js";

/** After it has lost this many workers, a piece of work runs on this thread. */
const MOST_LOSSES = 2;

const spares = /* @__PURE__ */ new WeakMap<PooledWorker, Float64Array<ArrayBuffer>[]>();
/** This thread's jobs have their own instance, since other calls run between their slices. */
let local: Instance | undefined;
let localTurn: Promise<unknown> | undefined;

async function sendTo(worker: PooledWorker, job: Job, fill: Fill): ReturnType<Send> {
  const own = spares.get(worker) ?? [];
  spares.set(worker, own);
  const length = job.inputs.reduce((sum, count) => sum + count, 0);
  const spare = own.pop();
  const values = spare && spare.length >= length ? spare : allocate(length);
  let at = 0;
  for (const [index, count] of job.inputs.entries()) {
    await fill(index, values, at);
    at += count;
  }
  const outputs = worker.request<Outcome>({ linalg: compiled, job, values }, [values.buffer]).then((outcome) => {
    if (!outcome) throw new Error("the worker has died");
    if (outcome.failure) throw new Failure(outcome.failure);
    if (outcome.spare) own.push(outcome.spare);
    return outcome.outputs;
  });
  // The caller may have failed for another reason by the time that this does.
  outputs.catch(() => {});
  return { outputs };
}

async function runHere(instance: Instance, job: Job, fill: Fill, report: Run["report"]): ReturnType<Send> {
  for (const [index, count] of job.inputs.entries()) {
    const at = instance.input(index, count);
    await fill(index, instance.values, at);
  }
  await inSlice(() => instance.runJob(job, report));
  const outputs = job.outputs.map((count, index) => copyOf(instance.viewOfOutput(index, count), 0, count));
  return { outputs: Promise.resolve(outputs) };
}

/** Pieces of work take turns on this thread. */
export function locally<T>({ progress, report }: Run, work: (send: Send) => Promise<T>): Promise<T> {
  local ??= new Instance(compiled);
  const instance = local;
  const turn = Promise.resolve(localTurn).then(() => {
    progress.throwIfStopped();
    return work((job, fill) => runHere(instance, job, fill, report)).finally(() => instance.trim());
  });
  localTurn = Promise.allSettled([turn]).then(() => {});
  return progress.unlessStopped(turn);
}

/** Runs some work on a worker, and again if that is lost. Where no worker can start, it runs on this thread. */
export async function onWorker<T>(run: Run, work: (send: Send) => Promise<T>, mayLead = false): Promise<T> {
  const { threads, progress } = run;
  for (let losses = 0; losses < MOST_LOSSES; losses++) {
    const borrowed = pool.borrow(threads);
    try {
      const worker = await progress.unlessStopped(borrowed);
      if (!worker) break;
      const team = mayLead ? freeTeam() : undefined;
      try {
        // A listener that throws stops the call, as an abort does.
        const stopped = new Promise<never>((_, reject) => {
          worker.onProgress = (done) => void Promise.resolve(done).then(run.report).catch(reject);
        });
        const working = team ? team.run(worker, run, work) : work((job, fill) => sendTo(worker, job, fill));
        return await progress.unlessStopped(Promise.race([working, stopped]));
      } catch (error) {
        // Ending a worker is the only way to stop a factorisation.
        if (worker.pending > 0 || !(error instanceof Failure)) {
          team?.end();
          worker.stop();
        }
        if (!worker.failure) throw error;
      }
    } finally {
      void borrowed.then((worker) => worker?.release());
    }
  }
  return locally(run, work);
}

export function fillRows(run: Run, input: Operand, top: number, rows: number, target: Float64Array, at: number) {
  const { columns } = input;
  return byRows(run.progress, rows, rowsAtOnce(columns), (first, count) =>
    copyBlock(input, top + first, count, 0, columns, target, at + first * columns),
  );
}

function fillFrom(inputs: Operand[], run: Run): Fill {
  return (index, target, at) => fillRows(run, inputs[index] as Operand, 0, inputs[index]?.rows as number, target, at);
}

async function keep(factors: Stored, isKept: boolean | undefined, send: Send, run: Run): Promise<void> {
  const [question, job] = jobsToKeep(factors, isKept);
  const fill = fillFrom(
    factors.lists.map((list) => denseOf(list, list.length, 1)),
    run,
  );
  const [answer] = await (await send(question, fill)).outputs;
  if (!answer?.[0]) await (await send(job, fill)).outputs;
}

export async function runOnWorker({ job, inputs, factors, work }: Plan, run: Run): Promise<Float64Array[]> {
  async function runJob(send: Send): Promise<Float64Array[]> {
    if (factors) await keep(factors, job.isKept, send, run);
    return (await send(job, fillFrom(inputs, run))).outputs;
  }
  // Only the first worker keeps factors, so that there is one further copy of them.
  return job.isKept ? onWorker({ ...run, threads: 1 }, runJob) : onWorker(run, runJob, await suitsTeam(work, run));
}
