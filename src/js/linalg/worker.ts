// A worker's script. It runs one job after another on its own instance.

import { builtin } from "../host/builtin.js";
import { type Failure, Instance, type Job, OUT_OF_MEMORY } from "./instance.js";

type Doubles = Float64Array<ArrayBuffer>;

/** `lengths` are those of the outputs to send back. With none, they stay for the next job to add to. */
export type Request = { module: WebAssembly.Module } | { job: Job; values: Doubles; lengths: number[] };

/** `spare` is the request's array, to be filled again. */
export interface Reply {
  outputs?: Doubles[];
  failure?: Failure;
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

function answer(job: Job, values: Doubles, lengths: number[]): Reply {
  const refusal = instance.reserve(job);
  if (refusal) return { failure: refusal };
  instance.values.set(values.subarray(0, job.inputs), job.outputs);
  const failure = instance.run(job);
  if (failure) return { failure };
  let [at, spare]: [number, Doubles | undefined] = [0, values];
  const outputs = lengths.map((length) => {
    // A new array would cost its page faults.
    const output = spare?.length === length ? spare : new Float64Array(length);
    if (output === spare) spare = undefined;
    output.set(instance.values.subarray(at, at + length));
    at += length;
    return output;
  });
  return { outputs, spare: values.length <= MOST_SPARE ? spare : undefined };
}

port.onmessage = ({ data }: { data: Request }) => {
  let reply: Reply = {};
  try {
    if ("module" in data) instance = new Instance(data.module);
    else reply = answer(data.job, data.values, data.lengths);
  } catch {
    reply = { failure: [OUT_OF_MEMORY] };
  }
  port.postMessage(
    reply,
    [...(reply.outputs ?? []), ...(reply.spare ? [reply.spare] : [])].map(({ buffer }) => buffer),
  );
  if (!reply.outputs || reply.outputs.length > 0) instance.trim();
};
