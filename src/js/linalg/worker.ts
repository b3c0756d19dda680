// A worker's script. It runs one job after another on its own instance.

import { builtin } from "../host/builtin.js";
import { type Details, Failure, Instance, type Job } from "./instance.js";

type Doubles = Float64Array<ArrayBuffer>;

/** `values` are the inputs, one after another. */
export type Request = { module: WebAssembly.Module } | { job: Job; values: Doubles };

/** `spare` is the request's array, to be filled again. */
export interface Reply {
  outputs?: Doubles[];
  failure?: Details;
  spare?: Doubles;
}

interface Port {
  onmessage: unknown;
  postMessage(reply: Reply, transfer: ArrayBuffer[]): void;
}

/** A larger array is not worth keeping. */
const MOST_SPARE = 2 ** 20;

const port = builtin<{ parentPort?: Port }>("node:worker_threads")?.parentPort ?? (globalThis as unknown as Port);
let instance: Instance;

function answer(job: Job, values: Doubles): Reply {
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

port.onmessage = ({ data }: { data: Request }) => {
  let reply: Reply = {};
  try {
    if ("module" in data) instance = new Instance(data.module);
    else reply = answer(data.job, data.values);
  } catch (error) {
    reply = { failure: error instanceof Failure ? error.details : ["out_of_memory"] };
  }
  port.postMessage(
    reply,
    [...(reply.outputs ?? []), ...(reply.spare ? [reply.spare] : [])].map(({ buffer }) => buffer),
  );
  if (!reply.outputs || reply.outputs.length > 0) instance.trim();
};
