// Starts a worker in a browser, Node, Deno or Bun.

import { builtin } from "../host/builtin.js";
import type { Reply, Request } from "./script.js";

/** The build sets it to the text of the workers' script. */
declare const WORKER_SOURCE: string;

export interface Port {
  postMessage(request: Request, transfer: ArrayBuffer[]): void;
  terminate(): unknown;
  /** Whether it keeps the process alive. */
  ref?(): void;
  unref?(): void;
}

type NodeWorker = Port & { on(event: string, listener: (reply: never) => void): NodeWorker };
type NodeThreads = { Worker: new (source: string, options: object) => NodeWorker };

let blobUrl: string | undefined;

/**
 * A failure is heard as `false`, or thrown. From a blob, a worker needs no help from a bundler and may come from
 * another origin. A Content-Security-Policy may allow only `fromFile`.
 */
export function spawn(fromFile: boolean, hear: (reply: Reply) => void): Port {
  const fail = () => hear(false);
  const node = builtin<NodeThreads>("node:worker_threads");
  // A page of Electron has Node's module, but only the web's workers start there.
  if (node && !(globalThis.document && globalThis.Worker)) {
    return new node.Worker(WORKER_SOURCE, { eval: true, execArgv: [] })
      .on("message", hear)
      .on("error", fail)
      .on("exit", fail);
  }
  if (!globalThis.Worker) throw new Error("this host has no Worker");
  blobUrl ??= URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
  // Bundlers find a worker that is named in exactly this form.
  const worker = fromFile
    ? new Worker(new URL("./tilemul-worker.js", import.meta.url), { type: "module" })
    : new Worker(blobUrl);
  worker.onmessage = ({ data }) => {
    // A browser says nothing when it ends a worker, but it frees the worker's lock.
    if (data.lock) navigator.locks.request(data.lock, fail).catch(() => {});
    hear(data);
  };
  worker.onerror = worker.onmessageerror = (event: Event) => {
    event.preventDefault();
    fail();
  };
  return worker;
}
