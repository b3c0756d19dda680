// The two places where a long job can run: a worker, and this thread.

import type { Progress } from "../interface/progress.js";
import { type Script, spawn, type Thread } from "../workers/spawn.js";
import { allocate } from "./failures.js";
import { Failure, Instance, type Job } from "./instance.js";
import { compiled } from "./module.js";
import { copyOf } from "./results.js";
import { inSlice } from "./slices.js";
import type { Reply, Request } from "./worker.js";

/** The build sets it to the text of linalg-worker.js. */
declare const WORKER_SOURCE: string;

const SCRIPT: Script = {
  source: WORKER_SOURCE,
  // Bundlers find a worker that is named in exactly this form.
  fromFile: () => new Worker(new URL("./tilemul-linalg-worker.js", import.meta.url), { type: "module" }),
};

/** Writes one of a job's inputs, from `at` on. */
export type Fill = (index: number, target: Float64Array, at: number) => Promise<void>;

export interface Lane {
  /** Resolves once the job is on its way, so that the next can be filled while it runs. */
  send(job: Job, fill: Fill, progress: Progress): Promise<{ outputs: Promise<Float64Array[]> }>;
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

  async send(job: Job, fill: Fill): Promise<{ outputs: Promise<Float64Array[]> }> {
    const length = job.inputs.reduce((sum, count) => sum + count, 0);
    const spare = this.#spares.pop();
    const values = spare && spare.length >= length ? spare : allocate(length);
    let at = 0;
    for (const [index, count] of job.inputs.entries()) {
      await fill(index, values, at);
      at += count;
    }
    const outputs = this.#ask({ job, values }, [values.buffer]).then(({ failure, outputs = [] }) => {
      if (failure) throw new Failure(failure);
      return outputs;
    });
    // The caller may have failed for another reason by the time that this does.
    outputs.catch(() => {});
    return { outputs };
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

  async send(job: Job, fill: Fill, progress: Progress): Promise<{ outputs: Promise<Float64Array[]> }> {
    const instance = this.#instance;
    for (const [index, count] of job.inputs.entries()) {
      const at = instance.input(index, count);
      await fill(index, instance.values, at);
    }
    await inSlice(progress, () => instance.run(job.routine, job.numbers));
    const outputs = job.outputs.map((count, index) => copyOf(instance.viewOfOutput(index, count), 0, count));
    return { outputs: Promise.resolve(outputs) };
  }

  trim(): void {
    this.#instance.trim();
  }
}
