// One worker, as the calling thread sees it.

import { type Floats, Mailbox } from "./mailbox.js";
import { type Script, spawn, type Thread } from "./spawn.js";
import type { Reply, Request } from "./worker.js";

type Transferable = Float32Array<ArrayBuffer>;

/** The build sets it to the text of worker.js. */
declare const WORKER_SOURCE: string;

const SCRIPT: Script = {
  source: WORKER_SOURCE,
  // Bundlers find a worker that is named in exactly this form.
  fromFile: () => new Worker(new URL("./tilemul-worker.js", import.meta.url), { type: "module" }),
};

export class Helper {
  isReady = false;
  isDead = false;
  isTaken = false;
  /** This counts the seconds since the last sign of life or use. */
  quiet = 0;
  /** A Content-Security-Policy refuses a worker with no word of why. Other causes throw, and replace this. */
  whyNotStarted = "see worker-src in the Content-Security-Policy";
  readonly fromFile: boolean;
  #thread: Thread<Request> | undefined;
  readonly #onChange: (helper: Helper) => void;
  #mailbox: Mailbox | undefined;
  #unanswered = 0;
  #replies: Transferable[] = [];
  #spare: Transferable[] = [];

  constructor(fromFile: boolean, onChange: (helper: Helper) => void) {
    this.fromFile = fromFile;
    this.#onChange = onChange;
  }

  /** This counts the requests with no reply yet. */
  get pending(): number {
    return this.#unanswered + (this.#mailbox?.pending ?? 0);
  }

  /** If `share` gives the memory for broadcasts, jobs pass through shared memory too. */
  start(module: WebAssembly.Module, share: () => Floats | undefined): void {
    let broadcast: Floats | undefined;
    try {
      broadcast = share();
      if (broadcast) this.#mailbox = new Mailbox();
      this.#thread = spawn<Request, Reply>(SCRIPT, this.fromFile, (reply) => this.#hear(reply));
    } catch (error) {
      this.whyNotStarted = (error as Error).message;
      this.stop();
    }
    this.ask({ module, mailbox: this.#mailbox?.memory, broadcast });
  }

  #hear(reply: Reply): void {
    if (reply === false || this.isDead) {
      this.stop();
      return;
    }
    if (typeof reply === "object") this.#replies.push(reply);
    if (reply !== "mail") this.#unanswered--;
    if (this.#unanswered === 0) this.#thread?.unref?.();
    this.isReady = true;
    this.quiet = 0;
    this.#onChange(this);
  }

  ask(request: Request, ...transfer: ArrayBuffer[]): void {
    this.#unanswered++;
    // Nobody waits for a start.
    this.#thread?.[this.isReady ? "ref" : "unref"]?.();
    this.#post(request, transfer);
  }

  /** Makes sure that the next reply is heard. Returns whether one has come unheard already. */
  listen(): boolean {
    const state = this.#mailbox?.listen();
    if (state === "waiting") this.#thread?.ref?.();
    return state === "replied";
  }

  #post(request: Request, transfer: ArrayBuffer[]): void {
    this.quiet = 0;
    try {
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

  get isSilent(): boolean {
    return this.#mailbox?.isSilent ?? this.#replies.length === 0;
  }

  take(): this {
    this.isTaken = true;
    this.#replies = [];
    this.#mailbox?.discardReplies();
    return this;
  }

  release(): void {
    this.isTaken = false;
  }

  /** Buffers go back and forth, since a new one costs its page faults. */
  buffer(words: number): Floats | undefined {
    if (this.#mailbox) return this.#mailbox.next();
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

  leaveGap(at: number, from: number, words: number): void {
    this.#mailbox?.leaveGap(at, from, words);
  }

  send(job: Transferable, words: number, results: number): void {
    this.quiet = 0;
    if (!this.#mailbox) this.ask({ job, words, results }, job.buffer);
    else if (this.#mailbox.send(words, results)) this.#post("mail", []);
  }

  /** The reply to a job lasts until the next job. */
  receive(): Floats | undefined {
    if (this.#mailbox) return this.#mailbox.receive();
    const reply = this.takeReply();
    if (reply) this.#spare.push(reply);
    return reply;
  }

  /** Gives a reply that came as a message, to keep. */
  takeReply(): Transferable | undefined {
    return this.#replies.shift();
  }
}
