// The workers' script. It calls two exports of an f32 module, which need none of its glue, and runs linear algebra.

import { builtin } from "../host/builtin.js";
import { answerTask, type Outcome, type Task, type Turn, takeTurn } from "../linalg/task.js";
import { type Floats, serve } from "./mailbox.js";

/** `"mail"`, in either direction, says to look in the mailbox. */
export type Request =
  | { module: WebAssembly.Module | undefined; mailbox: SharedArrayBuffer | undefined; broadcast: Floats | undefined }
  | { job: Float32Array<ArrayBuffer>; words: number; results: number }
  | { allocate: number }
  | Task
  | Turn
  | "mail";

/** A greeting's reply names the lock that the worker holds for life, if it can. `false` means that it has failed, and
 * a number is the fraction done of a long job. */
export type Reply = Float32Array<ArrayBuffer> | Outcome | { lock?: string } | false | "mail" | number;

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

const parentPort = builtin<{ parentPort?: Port }>("node:worker_threads")?.parentPort;
const port = parentPort ?? (globalThis as unknown as Port);
let isGreeted = false;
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

function instantiate(module: WebAssembly.Module): void {
  const imports: Record<string, Record<string, () => void>> = {};
  for (const { module: from, name } of WebAssembly.Module.imports(module)) {
    imports[from] ??= {};
    imports[from][name] = () => {};
  }
  wasm = new WebAssembly.Instance(module, imports).exports as unknown as Exports;
}

function greet(): void {
  const lock = `tilemul ${Math.random()}`;
  const hold = () => new Promise(() => port.postMessage({ lock }, []));
  // Node tells of a worker's end by itself, and a page that is not secure has no locks.
  if (isGreeted || parentPort || !navigator.locks) port.postMessage({}, []);
  else navigator.locks.request(lock, hold).catch(() => port.postMessage({}, []));
  isGreeted = true;
}

const report = (done: number) => port.postMessage(done, []);

function answer(request: Request): void {
  if (request === "mail") {
    serve(mailbox, run, () => port.postMessage("mail", []));
  } else if ("mailbox" in request) {
    if (request.module) instantiate(request.module);
    mailbox = request.mailbox as SharedArrayBuffer;
    broadcast = request.broadcast as Floats;
    greet();
  } else if ("allocate" in request) {
    const array = new Float32Array(request.allocate);
    for (let at = 0; at < array.length; at += PAGE_ELEMENTS) array[at] = 0;
    port.postMessage(array, [array.buffer]);
  } else if ("values" in request) {
    port.postMessage(...answerTask(request, report));
  } else if ("seat" in request) {
    port.postMessage(takeTurn(request, report), []);
  } else {
    run(request.job, request.words, request.results);
    port.postMessage(request.job, [request.job.buffer]);
  }
}

port.onmessage = ({ data }: { data: Request }) => {
  try {
    answer(data);
  } catch {
    port.postMessage(false, []);
  }
};
