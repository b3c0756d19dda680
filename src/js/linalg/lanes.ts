// The two places where a long job can run: a worker, and this thread.

import type { Progress } from "../interface/progress.js";
import { type Script, spawn, type Thread } from "../workers/spawn.js";
import { allocate } from "./failures.js";
import { Instance, type Job } from "./instance.js";
import { compiled } from "./module.js";
import { copyOf } from "./results.js";
import { inSlice } from "./slices.js";
import type { Reply, Request } from "./worker.js";

/** The build sets it to the text of linalg-worker.js. */
declare const WORKER_SOURCE: string;

const SCRIPT: Script = {
  source: WORKER_SOURCE,
  // Bundlers find a worker that is named in exactly this form.
  fromFile: () => new Worker(new URL("./linalg-worker.js", import.meta.url), { type: "module" }),
};

/** Writes a job's inputs, from `at` on. */
export type Fill = (target: Float64Array, at: number) => Promise<void>;

export interface Lane {
  /** Resolves once the job is on its way, so that the next can be filled while it runs. */
  send(job: Job, lengths: number[], fill: Fill, progress: Progress): Promise<{ reply: Promise<Reply> }>;
}

export class WorkerLost extends Error {}

export class WorkerLane implements Lane {
  isDead = false;
  #thread: Thread<Request> | undefined;
  readonly #waiting: { resolve(reply: Reply): void; reject(error: Error): void }[] = [];
  readonly #spares: Float64Array<ArrayBuffer>[] = [];

  get isBusy(): boolean {
    return this.#waiting.length > 0;
  }

  async start(fromFile: boolean): Promise<void> {
    this.#thread = spawn<Request, Reply>(SCRIPT, fromFile, (reply) => this.#hear(reply));
    await this.#ask({ module: compiled }, []);
  }

  async send(job: Job, lengths: number[], fill: Fill): Promise<{ reply: Promise<Reply> }> {
    const spare = this.#spares.pop();
    const values = spare && spare.length >= job.inputs ? spare : allocate(job.inputs);
    await fill(values, 0);
    const reply = this.#ask({ job, values, lengths }, [values.buffer]);
    // The caller may have failed for another reason by the time that this does.
    reply.catch(() => {});
    return { reply };
  }

  stop(): void {
    this.isDead = true;
    this.#thread?.terminate();
    for (const { reject } of this.#waiting.splice(0)) reject(new WorkerLost());
  }

  #ask(request: Request, transfer: ArrayBuffer[]): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ resolve, reject });
      try {
        this.#thread?.ref?.();
        this.#thread?.postMessage(request, transfer);
      } catch {
        this.isDead = true;
      }
      if (this.isDead) this.stop();
    });
  }

  #hear(reply: Reply | false): void {
    if (!reply) {
      this.stop();
      return;
    }
    if (reply.spare) this.#spares.push(reply.spare);
    this.#waiting.shift()?.resolve(reply);
    if (!this.isBusy) this.#thread?.unref?.();
  }
}

/** It has its own instance, since other calls run between its slices. */
export class LocalLane implements Lane {
  readonly #instance = new Instance(compiled);

  async send(job: Job, lengths: number[], fill: Fill, progress: Progress): Promise<{ reply: Promise<Reply> }> {
    const instance = this.#instance;
    const refusal = instance.reserve(job);
    if (!refusal) await fill(instance.values, job.outputs);
    const failure = refusal ?? (await inSlice(progress, () => instance.run(job)));
    let end = 0;
    const take = (length: number) => {
      end += length;
      return copyOf(instance.values, end - length, length);
    };
    return { reply: Promise.resolve(failure ? { failure } : { outputs: lengths.map(take) }) };
  }

  trim(): void {
    this.#instance.trim();
  }
}
