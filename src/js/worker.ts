// A worker's script. It calls two exports of the wasm module and needs none of its glue.

import { builtin } from "./builtin.js";

export type Request =
  | { module: WebAssembly.Module }
  | { job: Float32Array<ArrayBuffer>; words: number; results: number }
  | { allocate: number };

/** An array, or `true` once the module is ready. `false` means that this worker has failed. */
export type Reply = Float32Array<ArrayBuffer> | boolean;

interface Port {
  onmessage: unknown;
  postMessage(reply: Reply, transfer: ArrayBuffer[]): void;
}

interface Exports {
  memory: WebAssembly.Memory;
  worker_job(): number;
  worker_multiply(): number;
}

const PAGE_ELEMENTS = 1024;

const port = builtin<{ parentPort?: Port }>("node:worker_threads")?.parentPort ?? (globalThis as unknown as Port);
let wasm: Exports;

function answer(request: Request): Reply {
  if ("module" in request) {
    const imports: Record<string, Record<string, () => void>> = {};
    for (const { module, name } of WebAssembly.Module.imports(request.module)) {
      imports[module] ??= {};
      imports[module][name] = () => {};
    }
    wasm = new WebAssembly.Instance(request.module, imports).exports as unknown as Exports;
    return true;
  }
  if ("allocate" in request) {
    const array = new Float32Array(request.allocate);
    for (let at = 0; at < array.length; at += PAGE_ELEMENTS) array[at] = 0;
    return array;
  }
  const { job, words, results } = request;
  const start = wasm.worker_job();
  if (start === 0) return false;
  new Float32Array(wasm.memory.buffer, start, words).set(job.subarray(0, words));
  const sums = wasm.worker_multiply();
  job.set(new Float32Array(wasm.memory.buffer, sums, results));
  return sums > 0 && job;
}

port.onmessage = ({ data }: { data: Request }) => {
  try {
    const reply = answer(data);
    port.postMessage(reply, typeof reply === "boolean" ? [] : [reply.buffer]);
  } catch {
    port.postMessage(false, []);
  }
};
