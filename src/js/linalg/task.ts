// A worker's side of linear algebra. It runs one job after another on its own instance.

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
const MOST_SPARE = 2 ** 20;

let instance: Instance;

function run({ job, values }: Task): Outcome {
  let at = 0;
  for (const [index, count] of job.inputs.entries()) {
    instance.setInput(index, values.subarray(at, at + count));
    at += count;
  }
  instance.run(job.routine, job.numbers);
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

export function answerTask(task: Task): [Outcome, ArrayBuffer[]] {
  instance ??= new Instance(task.linalg);
  let outcome: Outcome;
  try {
    outcome = run(task);
  } catch (error) {
    outcome = { outputs: [], failure: error instanceof Failure ? error.details : ["out_of_memory"] };
  }
  if (outcome.failure || outcome.outputs.length > 0) instance.trim();
  return [outcome, [...outcome.outputs, outcome.spare].flatMap((array) => array?.buffer ?? [])];
}
