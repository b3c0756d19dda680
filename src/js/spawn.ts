// Starts a worker in a browser, Node, Deno or Bun.

import { builtin } from "./builtin.js";
import type { Reply, Request } from "./worker.js";

/** The build sets it to the text of worker.js. */
declare const WORKER_SOURCE: string;

export interface Thread {
  postMessage(request: Request, transfer: ArrayBuffer[]): void;
  terminate(): unknown;
  /** Whether it keeps the process alive. */
  ref?(): void;
  unref?(): void;
}

type NodeWorker = Thread & { on(event: string, listener: (reply: Reply) => void): NodeWorker };
type NodeThreads = { Worker: new (source: string, options: object) => NodeWorker };

let blobUrl: string | undefined;

/**
 * A failure is heard as `false`, or thrown. From a blob, a worker needs no help from a bundler and may come from
 * another origin. A Content-Security-Policy may allow only `fromFile`.
 */
export function spawn(fromFile: boolean, hear: (reply: Reply) => void): Thread {
  const node = builtin<NodeThreads>("node:worker_threads");
  if (node) {
    const fail = () => hear(false);
    return new node.Worker(WORKER_SOURCE, { eval: true, execArgv: [] })
      .on("message", hear)
      .on("error", fail)
      .on("exit", fail);
  }
  blobUrl ??= URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
  // Bundlers find a worker that is named in exactly this form.
  const worker = fromFile
    ? new Worker(new URL("./worker.js", import.meta.url), { type: "module" })
    : new Worker(blobUrl);
  worker.onmessage = ({ data }) => hear(data);
  worker.onerror = worker.onmessageerror = (event: Event) => {
    event.preventDefault();
    hear(false);
  };
  return worker;
}
