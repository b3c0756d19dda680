// The workers that share large CPU products: when they start and stop. The wasm module decides
// what each is sent, through the methods that `src/host/workers.rs` names.

import { builtin } from "./builtin.js";
import { Helper } from "./helper.js";
import { allocate } from "./values.js";

type Floats = Float32Array<ArrayBuffer>;

/** The thread that copies for them cannot keep more busy. */
const MAX_THREADS = 16;
const DEFAULT_THREADS = 8;
/** In multiply-adds, within a few seconds: about what starting them costs. */
const STARTING_WORK = 2 ** 27;
/** In elements. A smaller result faults in sooner than a worker answers, and a larger one comes back in blocks. */
const [LEAST_PREPARED, MOST_PREPARED] = [2 ** 20, 2 ** 24];
const IDLE_SECONDS = 5;
/** A browser says nothing when it ends a worker. No job takes this long, though a start may. */
const [SILENT_SECONDS, STARTING_SECONDS] = [5, 30];

/** Once a blob has been refused, it is not tried again. */
let fromFile = false;

export class Workers {
  /** How many may run. With 1, none does. */
  threads: number;
  readonly #helpers = new Set<Helper>();
  readonly #onFallback: (from: string, reason: string) => void;
  #waiting: (() => void)[] = [];
  #work = 0;
  #idle = 0;
  #timer: unknown;
  #hasStarted = false;

  constructor(onFallback: (from: string, reason: string) => void, threads?: number) {
    this.#onFallback = onFallback;
    this.threads = Math.min(threads ?? Math.min(cores(), DEFAULT_THREADS), MAX_THREADS);
  }

  expect(work: number): void {
    this.#work += work;
    this.#start(this.#work < STARTING_WORK ? 0 : this.threads);
  }

  take(): Helper | undefined {
    for (const helper of this.#helpers) {
      if (helper.isReady && !helper.isTaken && helper.pending === 0) return helper.take();
    }
  }

  change(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** A large new array, which a worker faults in while the caller does something else. */
  prepare(length: number): Promise<Floats> | undefined {
    if (length < LEAST_PREPARED || length > MOST_PREPARED) return undefined;
    this.#start(1);
    const helper = this.take();
    return helper && this.#prepareOn(helper, length);
  }

  async #prepareOn(helper: Helper, length: number): Promise<Floats> {
    helper.ask({ allocate: length });
    while (helper.pending > 0 && !helper.isDead) await this.change();
    helper.release();
    return helper.receive(true) ?? allocate(length);
  }

  stop(): void {
    const helpers = [...this.#helpers];
    this.#helpers.clear();
    for (const helper of helpers) helper.stop();
    clearTimeout(this.#timer as number);
    this.#timer = undefined;
    this.#work = 0;
  }

  #start(count: number): void {
    this.#idle = 0;
    while (this.threads > 1 && this.#helpers.size < count) {
      const helper = new Helper(fromFile, this.#changed);
      this.#helpers.add(helper);
      helper.start();
      if (helper.isDead) break;
    }
    if (this.threads > 1 && !this.#timer) this.#watch();
  }

  readonly #changed = (helper: Helper): void => {
    this.#hasStarted ||= helper.isReady;
    this.#idle = 0;
    if (helper.isDead && this.#helpers.delete(helper)) {
      if (this.#hasStarted) {
        this.#onFallback("threads", "a worker failed, and its work was done again");
      } else if (!helper.fromFile) {
        fromFile = true;
        this.#start(this.#helpers.size + 1);
      } else if (this.threads > 1) {
        this.threads = 1;
        this.#onFallback("threads", "no worker could start: see worker-src in the Content-Security-Policy");
      }
    }
    for (const resolve of this.#waiting.splice(0)) resolve();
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

/** Node 20 has no `navigator`. */
function cores(): number {
  return (
    globalThis.navigator?.hardwareConcurrency ??
    builtin<{ availableParallelism(): number }>("node:os")?.availableParallelism() ??
    1
  );
}
