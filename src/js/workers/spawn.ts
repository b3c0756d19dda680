// Starts a worker in a browser, Node, Deno or Bun.

import { builtin } from "../host/builtin.js";

export interface Script {
  source: string;
  fromFile(): Worker;
  /** This is the URL of its blob, once that has been made. */
  url?: string;
}

export interface Thread<Request> {
  postMessage(request: Request, transfer: ArrayBuffer[]): void;
  terminate(): unknown;
  /** Whether it keeps the process alive. */
  ref?(): void;
  unref?(): void;
}

type NodeWorker = Thread<unknown> & { on(event: string, listener: (reply: never) => void): NodeWorker };
type NodeThreads = { Worker: new (source: string, options: object) => NodeWorker };

/**
 * A failure is heard as `false`, or thrown. From a blob, a worker needs no help from a bundler and may come from
 * another origin. A Content-Security-Policy may allow only `fromFile`.
 */
export function spawn<Request, Reply>(
  script: Script,
  fromFile: boolean,
  hear: (reply: Reply | false) => void,
): Thread<Request> {
  const node = builtin<NodeThreads>("node:worker_threads");
  // A page of Electron has Node's module, but only the web's workers start there.
  if (node && !(globalThis.document && globalThis.Worker)) {
    const fail = () => hear(false);
    return new node.Worker(script.source, { eval: true, execArgv: [] })
      .on("message", hear)
      .on("error", fail)
      .on("exit", fail);
  }
  if (!globalThis.Worker) throw new Error("this host has no Worker");
  script.url ??= URL.createObjectURL(new Blob([script.source], { type: "text/javascript" }));
  const worker = fromFile ? script.fromFile() : new Worker(script.url);
  worker.onmessage = ({ data }) => hear(data);
  worker.onerror = worker.onmessageerror = (event: Event) => {
    event.preventDefault();
    hear(false);
  };
  return worker;
}
