// A worker's side of linear algebra. It runs one job after another on its own instances.

import { type Details, Failure, Instance, type Job } from "./instance.js";

type Doubles = Float64Array<ArrayBuffer>;

/** `values` are the job's inputs, one after another. */
export interface Task {
  linalg: WebAssembly.Module;
  job: Job;
  values: Doubles;
}

/** `spare` is the task's array, to be filled again. */
export interface Outcome {
  outputs: Doubles[];
  failure?: Details;
  spare?: Doubles;
}

/** A larger array is not worth keeping. */
const MOST_SPARE = 2 ** 22;

let ordinary: Instance;
/** This has the factors that were sent last, until the worker stops. */
let keeper: Instance | undefined;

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
    outcome = {
      outputs: [],
      failure: error instanceof Failure ? error.details : { kind: "out_of_memory", numbers: [] },
    };
  }
  if (outcome.failure || outcome.outputs.length > 0) ordinary.trim();
  return [outcome, [...outcome.outputs, outcome.spare].flatMap((array) => array?.buffer ?? [])];
}
