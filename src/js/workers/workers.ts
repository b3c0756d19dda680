// The workers that share CPU work: when they start and stop. The wasm module decides
// what each is sent, through the methods that `src/host/workers.rs` names.

import { allocate } from "../interface/values.js";
import type { LazyModule } from "../loading/wasm.js";
import { Helper } from "./helper.js";
import { canShareMemory } from "./mailbox.js";
import { threadsFor } from "./threads.js";

type Floats = Float32Array<ArrayBuffer>;

/** Workers start after this many multiply-adds within a few seconds, which is about what starting them costs. */
const STARTING_WORK = 2 ** 27;
/** A result of fewer elements faults in sooner than a worker answers, and one of more comes back in parts. */
const [LEAST_PREPARED, MOST_PREPARED] = [2 ** 20, 2 ** 24];
/** This holds the weights of a model's layer, or the first panels of a larger product. */
const BROADCAST_BYTES = 2 ** 23;
const IDLE_SECONDS = 5;
/** A browser says nothing when it ends a worker. No job takes this long, though a start may. */
const [SILENT_SECONDS, STARTING_SECONDS] = [5, 30];
/** Every wait ends by itself, since a worker may be late, or be ended between a reply and the message about it. */
const LONGEST_WAIT_MILLISECONDS = 25;

/** Once a blob has been refused, it is not tried again. */
let fromFile = false;

const isFree = (helper: Helper): boolean => helper.isReady && !helper.isTaken && helper.pending === 0;

export class Workers {
  /** This many workers may run. With 1, none does. */
  threads: number;
  readonly sharesMemory = canShareMemory();
  readonly #module: LazyModule;
  /** A worker has its seat for life, so that it is sent the work whose weights it keeps. */
  #seats: (Helper | undefined)[] = [];
  readonly #onFallback: (from: string, reason: string) => void;
  /** Every worker reads this memory. It outlasts them, since an operation may have it while they stop and start. */
  #broadcast: Float32Array<SharedArrayBuffer> | undefined;
  #isBroadcasting = false;
  #waiting: (() => void)[] = [];
  #work = 0;
  #idle = 0;
  #timer: unknown;
  #alarm: unknown;
  #hasStarted = false;

  constructor(module: LazyModule, onFallback: (from: string, reason: string) => void, threads?: number) {
    this.#module = module;
    this.#onFallback = onFallback;
    this.threads = threadsFor(threads);
  }

  expect(work: number): void {
    this.#work += work;
    this.#start(this.#work < STARTING_WORK ? 0 : this.threads);
  }

  /** A helper calls this as it starts, so that a lack of memory counts as a failure to start. */
  readonly #share = (): Float32Array<SharedArrayBuffer> | undefined => {
    if (this.sharesMemory) this.#broadcast ??= new Float32Array(new SharedArrayBuffer(BROADCAST_BYTES));
    return this.#broadcast;
  };

  get #helpers(): Helper[] {
    return this.#seats.filter((helper) => helper !== undefined);
  }

  take(seat: number): Helper | undefined {
    const helper = this.#seats[seat];
    return helper && isFree(helper) ? helper.take() : undefined;
  }

  takeBroadcast(): Float32Array<SharedArrayBuffer> | undefined {
    if (this.#isBroadcasting) return undefined;
    this.#isBroadcasting = this.#broadcast !== undefined;
    return this.#broadcast;
  }

  releaseBroadcast(): void {
    this.#isBroadcasting = false;
  }

  change(): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      if (this.#helpers.filter((helper) => helper.listen()).length > 0) this.#wake();
      // One timer serves many brief waits.
      else this.#alarm ??= setTimeout(this.#ring, LONGEST_WAIT_MILLISECONDS);
    });
  }

  readonly #ring = (): void => {
    this.#alarm = undefined;
    this.#wake();
  };

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  /** Gives a large new array, which a worker faults in while the caller does something else. */
  prepare(length: number): Promise<Floats> | undefined {
    if (length < LEAST_PREPARED || length > MOST_PREPARED) return undefined;
    this.#start(1);
    const helper = this.#helpers.find(isFree)?.take();
    return helper && this.#prepareOn(helper, length);
  }

  async #prepareOn(helper: Helper, length: number): Promise<Floats> {
    helper.ask({ allocate: length });
    while (helper.pending > 0 && !helper.isDead) await this.change();
    helper.release();
    return helper.takeReply() ?? allocate(length);
  }

  stop(): void {
    const helpers = this.#helpers;
    this.#seats = [];
    for (const helper of helpers) helper.stop();
    clearTimeout(this.#timer as number);
    this.#timer = undefined;
    this.#work = 0;
  }

  #start(count: number): void {
    this.#idle = 0;
    for (let seat = 0; this.threads > 1 && seat < count; seat++) {
      if (this.#seats[seat]) continue;
      const helper = new Helper(fromFile, this.#changed);
      this.#seats[seat] = helper;
      helper.start(this.#module.compiled, this.#share);
      if (helper.isDead) break;
    }
    if (this.threads > 1 && !this.#timer) this.#watch();
  }

  readonly #changed = (helper: Helper): void => {
    this.#hasStarted ||= helper.isReady;
    this.#idle = 0;
    const seat = this.#seats.indexOf(helper);
    if (helper.isDead && seat >= 0) {
      this.#seats[seat] = undefined;
      if (this.#hasStarted) {
        this.#onFallback("threads", "a worker failed, and its work was done again");
      } else if (!helper.fromFile) {
        fromFile = true;
        this.#start(this.#seats.length);
      } else if (this.threads > 1) {
        this.threads = 1;
        this.#onFallback("threads", `no worker could start: ${helper.whyNotStarted}`);
      }
    }
    this.#wake();
  };

  /** Counts seconds while any worker may run. */
  #watch(): void {
    this.#timer = setTimeout(() => {
      let isBusy = false;
      for (const helper of this.#helpers) {
        isBusy ||= helper.isTaken || helper.pending > 0;
        if (helper.pending > 0 && ++helper.quiet > (helper.isReady ? SILENT_SECONDS : STARTING_SECONDS)) helper.stop();
      }
      if (isBusy || ++this.#idle < IDLE_SECONDS) this.#watch();
      else this.stop();
    }, 1000);
    (this.#timer as { unref?(): void }).unref?.();
  }
}
