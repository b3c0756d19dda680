// One worker, as the calling thread sees it.

import { type Floats, Mailbox } from "./mailbox.js";
import type { Reply, Request } from "./script.js";
import { type Port, spawn } from "./spawn.js";

type Transferable = Float32Array<ArrayBuffer>;
/** Gives the memory for broadcasts, if jobs can pass through shared memory. */
type Share = () => Floats | undefined;

/** A Content-Security-Policy refuses a worker with no word of why. Other causes throw. */
const UNKNOWN_FAILURE = "see worker-src in the Content-Security-Policy";

export class PooledWorker {
  isReady = false;
  isDead = false;
  /** A worker that is lent may work for any length of time. */
  isLent = false;
  /** This counts the seconds since the last sign of life or use. */
  quiet = 0;
  /** This says why it died, unless it was stopped on purpose. */
  failure: string | undefined;
  /** This hears of a long job, while the worker is lent. */
  onProgress: ((done: number) => void) | undefined;
  /** This asks a worker that is only helping to come back soon. */
  recall: (() => void) | undefined;
  readonly seat: number;
  readonly fromFile: boolean;
  readonly #onChange: (worker: PooledWorker) => void;
  #isTaken = false;
  #port: Port | undefined;
  #module: WebAssembly.Module | undefined;
  #mailbox: Mailbox | undefined;
  /** Each takes the reply to one request, or `false` if the worker dies first. */
  readonly #listeners: ((reply: Reply) => void)[] = [];
  #replies: Transferable[] = [];
  readonly #spare: Transferable[] = [];

  constructor(seat: number, fromFile: boolean, onChange: (worker: PooledWorker) => void) {
    this.seat = seat;
    this.fromFile = fromFile;
    this.#onChange = onChange;
  }

  get pending(): number {
    return this.#listeners.length + (this.#mailbox?.pending ?? 0);
  }

  get isFree(): boolean {
    return this.isReady && !this.isDead && !this.#isTaken && this.pending === 0;
  }

  start(module: WebAssembly.Module | undefined, share: Share): void {
    this.#attempt(() => {
      this.#port = spawn(this.fromFile, (reply) => this.#hear(reply));
      this.#greet(module, share);
    });
  }

  /** Makes sure that the worker has an f32 module. */
  load(module: WebAssembly.Module | undefined, share: Share): void {
    if (module !== this.#module) this.#attempt(() => this.#greet(module, share));
  }

  #greet(module: WebAssembly.Module | undefined, share: Share): void {
    const broadcast = module && share();
    if (broadcast) this.#mailbox ??= new Mailbox();
    this.#module = module;
    this.#ask({ module, mailbox: this.#mailbox?.memory, broadcast }, [], () => {});
    // Nobody waits for this.
    this.#port?.unref?.();
  }

  #attempt(action: () => void): void {
    this.quiet = 0;
    try {
      action();
    } catch (error) {
      this.stop((error as Error).message);
    }
  }

  #hear(reply: Reply): void {
    if (reply === false || this.isDead) {
      this.stop(UNKNOWN_FAILURE);
      return;
    }
    if (typeof reply === "number") this.onProgress?.(reply);
    else if (reply !== "mail") this.#listeners.shift()?.(reply);
    if (this.#listeners.length === 0) this.#port?.unref?.();
    this.isReady = true;
    this.quiet = 0;
    this.#onChange(this);
  }

  #ask(request: Request, transfer: ArrayBuffer[], listener: (reply: Reply) => void): void {
    if (this.isDead) listener(false);
    else this.#listeners.push(listener);
    this.#port?.ref?.();
    this.#attempt(() => this.#port?.postMessage(request, transfer));
  }

  request<Answer extends Reply>(request: Request, transfer: ArrayBuffer[] = []): Promise<Answer | false> {
    return new Promise((resolve) => this.#ask(request, transfer, resolve as (reply: Reply) => void));
  }

  /** Makes sure that the next reply is heard. Returns whether one has come unheard already. */
  listen(): boolean {
    const state = this.#mailbox?.listen();
    if (state === "waiting") this.#port?.ref?.();
    return state === "replied";
  }

  stop(failure?: string): void {
    if (this.isDead) return;
    this.isDead = true;
    this.failure = failure;
    this.#port?.terminate();
    for (const listener of this.#listeners.splice(0)) listener(false);
    this.#onChange(this);
  }

  get isSilent(): boolean {
    return this.#mailbox?.isSilent ?? this.#replies.length === 0;
  }

  take(): this {
    this.#isTaken = true;
    this.#replies = [];
    this.#mailbox?.discardReplies();
    return this;
  }

  lend(): this {
    this.isLent = true;
    return this.take();
  }

  release(): void {
    this.#isTaken = this.isLent = false;
    this.onProgress = this.recall = undefined;
    this.#onChange(this);
  }

  /** Buffers go back and forth, since a new one costs its page faults. */
  buffer(words: number): Floats | undefined {
    if (this.#mailbox) return this.#mailbox.next();
    const spare = this.#spare.pop();
    try {
      return spare && spare.length >= words ? spare : new Float32Array(words);
    } catch {
      return void this.stop("there was no memory for its job");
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

  leaveGap(at: number, from: number, words: number): void {
    this.#mailbox?.leaveGap(at, from, words);
  }

  send(job: Transferable, words: number, results: number): void {
    this.quiet = 0;
    if (!this.#mailbox) this.#ask({ job, words, results }, [job.buffer], this.#keepReply);
    else if (this.#mailbox.send(words, results)) this.#attempt(() => this.#port?.postMessage("mail", []));
  }

  readonly #keepReply = (reply: Reply): void => {
    if (reply) this.#replies.push(reply as Transferable);
  };

  /** The reply to a job lasts until the next job. */
  receive(): Floats | undefined {
    if (this.#mailbox) return this.#mailbox.receive();
    const reply = this.#replies.shift();
    if (reply) this.#spare.push(reply);
    return reply;
  }
}
