// The one pool of workers: when they start and stop, and who has each. The f32 modules take workers for brief jobs,
// through the methods that `crates/host/src/workers.rs` names. Linear algebra borrows them for long ones.

import { noteFallback } from "../host/fallbacks.js";
import { later } from "../host/timer.js";
import { allocate } from "../interface/values.js";
import { canShareMemory, type Floats } from "./mailbox.js";
import { PooledWorker } from "./pooled-worker.js";
import { countCores } from "./threads.js";

/** Workers start after this many multiply-adds within a few seconds, which is about what starting them costs. */
const STARTING_WORK = 2 ** 27;
/** A result of fewer elements faults in sooner than a worker answers, and one of more comes back in parts. */
const LEAST_PREPARED = 2 ** 20;
const MOST_PREPARED = 2 ** 24;
/** This holds the weights of a model's layer, or the first panels of a larger product. */
const BROADCAST_BYTES = 2 ** 23;
const IDLE_SECONDS = 5;
/** No brief job takes this long, though a start may. */
const SILENT_SECONDS = 5;
const STARTING_SECONDS = 30;
/** Products go on without workers for this long after a refusal, since each try may cost a report to the site. */
const REFUSED_MILLISECONDS = 10_000;
/** Every wait ends by itself, since a worker may be late, or be ended between a reply and the message about it. */
const LONGEST_WAIT_MILLISECONDS = 25;
/** A worker that takes longer than this to start is not waiting for this thread. */
const PROMPT_START_MILLISECONDS = 100;
/** A GPU that takes longer than this to get ready is not waiting for a core. */
const MOST_SPARING_MILLISECONDS = 2000;

interface Borrower {
  threads: number;
  lend(worker: PooledWorker | undefined): void;
}

/** A caller that may use so many `threads` uses the first so many seats, so there are never more workers than that. */
class Pool {
  /** This is the latest f32 module to load. The full one takes the jobs of the one for the CPU too. */
  module: WebAssembly.Module | undefined;
  /** Whether the latest try to start a worker has failed. */
  hasFailed = false;
  /** A worker has its seat for life, so that it is sent the work whose weights it keeps. */
  #seats: (PooledWorker | undefined)[] = [];
  readonly #borrowers: Borrower[] = [];
  #team: { threads: number; lend(worker: PooledWorker): void } | undefined;
  /** No borrower may use more seats than this. */
  #lentSeats = 0;
  /** Every worker reads this memory. It outlasts them, since an operation may have it while they stop and start. */
  #broadcast: Floats | undefined;
  #isBroadcasting = false;
  #waiting: (() => void)[] = [];
  #work = 0;
  #idle = 0;
  #timer: number | undefined;
  #alarm: number | undefined;
  #fromFile = false;
  #refusedUntil = 0;
  #contexts = 0;
  #sparesCoreUntil = 0;
  #startsUntil = 0;

  get sharesMemory(): boolean {
    return canShareMemory();
  }

  /** A browser takes several tasks on this thread to start a worker, and so three times as long if that is busy. */
  get isStarting(): boolean {
    return performance.now() < this.#startsUntil && this.#workers.some((worker) => !worker.isReady);
  }

  get #workers(): PooledWorker[] {
    return this.#seats.filter((worker) => worker !== undefined);
  }

  get #isRefused(): boolean {
    return this.hasFailed && performance.now() < this.#refusedUntil;
  }

  usable(threads: number): number {
    return this.#isRefused && this.#workers.length === 0 ? 1 : threads;
  }

  /** Forgets a refusal, so that the next need for a worker tries to start one. */
  retry(): void {
    this.hasFailed = false;
  }

  /** Counts a context as a user, and gives a function that undoes that. The workers stop with the last user. */
  join(): () => void {
    this.retry();
    this.#contexts++;
    return () => {
      if (--this.#contexts === 0 && !this.#isBusy) this.#stop();
    };
  }

  expect(work: number, threads: number): void {
    this.#work += work;
    this.#fill(this.#work < STARTING_WORK ? 0 : threads);
  }

  /** Keeps brief jobs off the last core, which the browser needs to open a GPU or to compile. It gives a function that ends that. */
  spareCore(): () => void {
    this.#sparesCoreUntil = performance.now() + MOST_SPARING_MILLISECONDS;
    return () => {
      this.#sparesCoreUntil = 0;
    };
  }

  take(seat: number): PooledWorker | undefined {
    if (seat >= countCores() - 1 && performance.now() < this.#sparesCoreUntil) return undefined;
    const worker = this.#seats[seat];
    if (worker?.isFree) worker.load(this.module, this.#share);
    return worker?.isFree ? worker.take() : undefined;
  }

  /** Gives a worker for long work once one is free, or nothing if none can start. It must be released. */
  borrow(threads: number): Promise<PooledWorker | undefined> {
    return new Promise((lend) => {
      this.#lentSeats = Math.max(threads, this.#borrowers.length > 0 ? this.#lentSeats : 0);
      this.#borrowers.push({ threads, lend });
      this.#lend();
    });
  }

  /** Offers each worker that no borrower wants, until the function that it gives is called. One caller may at a time. */
  offerSpares(threads: number, lend: (worker: PooledWorker) => void): () => void {
    const team = { threads, lend };
    this.#team = team;
    this.#lend();
    return () => {
      if (this.#team === team) this.#team = undefined;
    };
  }

  #lend(): void {
    const borrowers = this.#borrowers;
    let starting = 0;
    for (let seat = 0; seat < this.#lentSeats && borrowers.length > 0; seat++) {
      const worker = this.#seats[seat];
      const place = worker?.isFree ? borrowers.findIndex(({ threads }) => seat < threads) : -1;
      if (place >= 0) borrowers.splice(place, 1)[0]?.lend(worker?.lend());
    }
    for (let seat = 0; seat < this.#lentSeats && starting < borrowers.length; seat++) {
      const worker = this.#start(seat);
      // A worker with a brief job is as good as one that is starting.
      if (worker && !worker.isLent) starting++;
      else if (worker?.recall && borrowers.some(({ threads }) => seat < threads)) {
        worker.recall();
        starting++;
      }
    }
    for (let seat = 0; seat < (this.#team?.threads ?? 0); seat++) {
      const worker = this.#start(seat);
      if (worker?.isFree) this.#team?.lend(worker);
    }
    if (this.#isRefused && !this.#seats[0]) for (const { lend } of borrowers.splice(0)) lend(undefined);
    // The timer also keeps a process alive while its first worker starts.
    if (borrowers.length > 0) this.#alarm ??= setTimeout(this.#ring, LONGEST_WAIT_MILLISECONDS);
  }

  readonly #share = (): Floats | undefined => {
    if (this.sharesMemory) this.#broadcast ??= new Float32Array(new SharedArrayBuffer(BROADCAST_BYTES));
    return this.#broadcast;
  };

  takeBroadcast(): Floats | undefined {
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
      if (this.#workers.filter((worker) => worker.listen()).length > 0) this.#wake();
      // One timer serves many brief waits.
      else this.#alarm ??= setTimeout(this.#ring, LONGEST_WAIT_MILLISECONDS);
    });
  }

  readonly #ring = (): void => {
    this.#alarm = undefined;
    this.#lend();
    this.#wake();
  };

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  /** Gives a large new array, which a worker faults in while the caller does something else. */
  prepare(length: number, threads: number): Promise<Float32Array<ArrayBuffer>> | undefined {
    if (length < LEAST_PREPARED || length > MOST_PREPARED || threads === 1) return undefined;
    this.#fill(1);
    const worker = this.#workers.find(({ isFree }) => isFree);
    return worker?.request<Float32Array<ArrayBuffer>>({ allocate: length }).then((array) => array || allocate(length));
  }

  #fill(seats: number): void {
    this.#idle = 0;
    for (let seat = 0; seat < seats; seat++) this.#start(seat, this.module);
    this.#timer ??= later(this.#watch, 1000);
  }

  #start(seat: number, module?: WebAssembly.Module): PooledWorker | undefined {
    if (this.#seats[seat] || this.#isRefused) return this.#seats[seat];
    this.hasFailed = false;
    const worker = new PooledWorker(seat, this.#fromFile, this.#changed);
    this.#seats[seat] = worker;
    this.#startsUntil = performance.now() + PROMPT_START_MILLISECONDS;
    this.#timer ??= later(this.#watch, 1000);
    worker.start(module, this.#share);
    return this.#seats[seat];
  }

  readonly #changed = (worker: PooledWorker): void => {
    const { seat } = worker;
    this.#idle = 0;
    if (worker.isDead && this.#seats[seat] === worker) {
      this.#seats[seat] = undefined;
      if (!worker.isReady) this.#failedToStart(worker);
      else if (worker.failure) noteFallback("threads", "a worker failed, and its work was done again");
    }
    this.#lend();
    this.#wake();
  };

  /** A blob is tried first, and then the file. A later try starts from the blob again. */
  #failedToStart({ fromFile, failure, seat }: PooledWorker): void {
    if (this.#isRefused) return;
    this.#fromFile = !fromFile;
    if (!fromFile) return void this.#start(seat);
    this.hasFailed = true;
    this.#refusedUntil = performance.now() + REFUSED_MILLISECONDS;
    noteFallback("threads", `no worker could start: ${failure}`);
  }

  get #isBusy(): boolean {
    return this.#borrowers.length > 0 || this.#workers.some((worker) => worker.isReady && !worker.isFree);
  }

  /** Counts seconds while any worker may run. */
  readonly #watch = (): void => {
    for (const worker of this.#workers) {
      const isLate = worker.pending > 0 && ++worker.quiet > (worker.isReady ? SILENT_SECONDS : STARTING_SECONDS);
      if (isLate && !worker.isLent) worker.stop("it did not answer");
    }
    const isStarting = this.#workers.some((worker) => !worker.isReady);
    if (this.#isBusy || isStarting || ++this.#idle < IDLE_SECONDS) this.#timer = later(this.#watch, 1000);
    else this.#stop();
  };

  #stop(): void {
    const workers = this.#workers;
    this.#seats = [];
    for (const worker of workers) worker.stop();
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#work = 0;
  }
}

export const pool = /* @__PURE__ */ new Pool();
