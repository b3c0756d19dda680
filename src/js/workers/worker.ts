// A worker's script. It calls two exports of the wasm module and needs none of its glue.

import { builtin } from "../host/builtin.js";
import { type Floats, serve } from "./mailbox.js";

/** `"mail"`, in either direction, says to look in the mailbox. */
export type Request =
  | { module: WebAssembly.Module; mailbox: SharedArrayBuffer | undefined; broadcast: Floats | undefined }
  | { job: Float32Array<ArrayBuffer>; words: number; results: number }
  | { allocate: number }
  | "mail";

/** An array, or `true` once the module is ready. `false` means that this worker has failed. */
export type Reply = Float32Array<ArrayBuffer> | boolean | "mail";

interface Port {
  onmessage: unknown;
  postMessage(reply: Reply, transfer: ArrayBuffer[]): void;
}

interface Exports {
  memory: WebAssembly.Memory;
  worker_job(words: number): number;
  worker_run(): number;
}

const PAGE_ELEMENTS = 1024;

const port = builtin<{ parentPort?: Port }>("node:worker_threads")?.parentPort ?? (globalThis as unknown as Port);
let wasm: Exports;
let mailbox: SharedArrayBuffer;
let broadcast: Floats;

/** Copies a job, and fills its gaps from the broadcast. */
function load(job: Floats, gaps: ArrayLike<number>, to: Floats): void {
  for (let done = 0, next = 0; done < to.length; next += 3) {
    const [at = to.length, from = 0, length = 0] = [gaps[next], gaps[next + 1], gaps[next + 2]];
    to.set(job.subarray(done, at), done);
    if (length > 0) to.set(broadcast.subarray(from, from + length), at);
    done = at + length;
  }
}

/** Puts the results in place of the job. */
function run(job: Floats, words: number, results: number, gaps: ArrayLike<number> = []): void {
  const start = wasm.worker_job(words) >>> 0;
  if (start > 0) load(job, gaps, new Float32Array(wasm.memory.buffer, start, words));
  const values = start && wasm.worker_run() >>> 0;
  if (values === 0) throw new RangeError("the memory ran out");
  job.set(new Float32Array(wasm.memory.buffer, values, results));
}

function answer(request: Exclude<Request, "mail">): Float32Array<ArrayBuffer> | true {
  if ("module" in request) {
    const imports: Record<string, Record<string, () => void>> = {};
    for (const { module, name } of WebAssembly.Module.imports(request.module)) {
      imports[module] ??= {};
      imports[module][name] = () => {};
    }
    wasm = new WebAssembly.Instance(request.module, imports).exports as unknown as Exports;
    mailbox = request.mailbox as SharedArrayBuffer;
    broadcast = request.broadcast as Floats;
    return true;
  }
  if ("allocate" in request) {
    const array = new Float32Array(request.allocate);
    for (let at = 0; at < array.length; at += PAGE_ELEMENTS) array[at] = 0;
    return array;
  }
  run(request.job, request.words, request.results);
  return request.job;
}

port.onmessage = ({ data }: { data: Request }) => {
  try {
    if (data === "mail") return serve(mailbox, run, () => port.postMessage("mail", []));
    const reply = answer(data);
    port.postMessage(reply, reply === true ? [] : [reply.buffer]);
  } catch {
    port.postMessage(false, []);
  }
};
