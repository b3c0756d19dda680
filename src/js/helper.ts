// One worker, as the calling thread sees it.

import { spawn, type Thread } from "./spawn.js";
import { compiled } from "./wasm.js";
import type { Reply, Request } from "./worker.js";

type Floats = Float32Array<ArrayBuffer>;

export class Helper {
  isReady = false;
  isDead = false;
  isTaken = false;
  /** Requests with no reply yet, and the seconds since the last sign of life or use. */
  pending = 0;
  quiet = 0;
  readonly fromFile: boolean;
  #thread: Thread | undefined;
  readonly #onChange: (helper: Helper) => void;
  #replies: Floats[] = [];
  #spare: Floats[] = [];

  constructor(fromFile: boolean, onChange: (helper: Helper) => void) {
    this.fromFile = fromFile;
    this.#onChange = onChange;
  }

  start(): void {
    try {
      this.#thread = spawn(this.fromFile, (reply) => this.#hear(reply));
    } catch {
      this.stop();
    }
    this.ask({ module: compiled });
  }

  #hear(reply: Reply): void {
    if (reply === false || this.isDead) {
      this.stop();
      return;
    }
    if (reply !== true) this.#replies.push(reply);
    if (--this.pending === 0) this.#thread?.unref?.();
    this.isReady = true;
    this.quiet = 0;
    this.#onChange(this);
  }

  ask(request: Request, ...transfer: ArrayBuffer[]): void {
    this.pending++;
    this.quiet = 0;
    try {
      // Nobody waits for a start.
      this.#thread?.[this.isReady ? "ref" : "unref"]?.();
      this.#thread?.postMessage(request, transfer);
    } catch {
      this.stop();
    }
  }

  stop(): void {
    if (this.isDead) return;
    this.isDead = true;
    this.#thread?.terminate();
    this.#onChange(this);
  }

  take(): this {
    this.isTaken = true;
    this.#replies = [];
    return this;
  }

  release(): void {
    this.isTaken = false;
  }

  /** Buffers go back and forth, since a new one costs its page faults. */
  buffer(words: number): Floats | undefined {
    const spare = this.#spare.pop();
    try {
      return spare && spare.length >= words ? spare : new Float32Array(words);
    } catch {
      return void this.stop();
    }
  }

  /** From the wasm module, each run would cost as much in calls as in copying. */
  copyRuns(
    from: Floats,
    start: number,
    stride: number,
    to: Floats,
    at: number,
    pitch: number,
    length: number,
    count: number,
  ): void {
    for (let run = 0; run < count; run++, start += stride, at += pitch)
      to.set(from.subarray(start, start + length), at);
  }

  send(job: Floats, words: number, results: number): void {
    this.ask({ job, words, results }, job.buffer);
  }

  receive(isOwn = false): Floats | undefined {
    const reply = this.#replies.shift();
    if (reply && !isOwn) this.#spare.push(reply);
    return reply;
  }
}
