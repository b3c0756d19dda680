// A worker's side of linear algebra. It runs one job after another on its own instances.

import { type Details, Failure, Instance, type Job } from "./instance.js";
import { wasiImports } from "./wasi.js";

type Doubles = Float64Array<ArrayBuffer>;

/** `values` are the job's inputs, one after another. */
export interface Task {
  linalg: WebAssembly.Module;
  job: Job;
  values: Doubles;
}

/** A worker's part in a team's job, whose arrays are in shared memory. With no `job` it helps. */
export interface Turn {
  seat: number;
  job: Job | undefined;
  /** This comes with the first turn in each team. */
  thread: { module: WebAssembly.Module; memory: WebAssembly.Memory; start: number } | undefined;
}

/** `spare` is the task's array, to be filled again. */
export interface Outcome {
  outputs: Doubles[];
  failure?: Details;
  spare?: Doubles;
  /** A leader that has lost time by sharing asks to be left alone for this many milliseconds. */
  crowdedFor?: number;
}

/** A larger array is not worth keeping. */
const MOST_SPARE = 2 ** 22;

let ordinary: Instance;
/** This has the factors that were sent last, until the worker stops. */
let keeper: Instance | undefined;
let member: Instance;

export const isFatal = ({ failure }: Outcome): boolean => failure?.kind === "trap" || failure?.kind === "out_of_memory";

const failed = (error: unknown): Outcome => ({
  outputs: [],
  failure: error instanceof Failure ? error.details : { kind: "out_of_memory", numbers: [] },
});

function run(instance: Instance, { job, values }: Task, report: (done: number) => void): Outcome {
  let at = 0;
  for (const [index, count] of job.inputs.entries()) {
    instance.setInput(index, values.subarray(at, at + count));
    at += count;
  }
  instance.runJob(job, report);
  let spare: Doubles | undefined = values;
  const outputs = job.outputs.map((count, index) => {
    // A new array would cost its page faults.
    const output = spare?.length === count ? spare : new Float64Array(count);
    if (output === spare) spare = undefined;
    output.set(instance.viewOfOutput(index, count));
    return output;
  });
  return { outputs, spare: values.length <= MOST_SPARE ? spare : undefined };
}

export function answerTask(task: Task, report: (done: number) => void): [Outcome, ArrayBuffer[]] {
  const { linalg, job } = task;
  ordinary ??= new Instance(linalg);
  // Wasm's memory never shrinks, so new factors get a new instance.
  if (job.isKept && (!keeper || job.routine === "keep_factors")) keeper = new Instance(linalg);
  const instance = (job.isKept && keeper) || ordinary;
  let outcome: Outcome;
  try {
    outcome = run(instance, task, report);
  } catch (error) {
    outcome = failed(error);
  }
  if (outcome.failure || outcome.outputs.length > 0) ordinary.trim();
  return [outcome, [...outcome.outputs, outcome.spare].flatMap((array) => array?.buffer ?? [])];
}

export function takeTurn({ seat, job, thread }: Turn, report: (done: number) => void): Outcome {
  let outcome: Outcome = { outputs: [] };
  try {
    if (thread) {
      member = new Instance(thread.module, wasiImports(thread.memory));
      member.run("wasi_thread_start", [seat + 1, thread.start]);
    }
    member.run(job ? "lead" : "help", [seat]);
    if (job) member.runJob(job, report);
  } catch (error) {
    outcome = failed(error);
  }
  // After a trap the instance has lost its thread, and the team is ended anyway.
  if (job && !isFatal(outcome)) outcome.crowdedFor = member.run("end");
  return outcome;
}
