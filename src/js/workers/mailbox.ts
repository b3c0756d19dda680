// Carries jobs and replies through shared memory, which spares them the trip through both threads' event loops.
// A message is then needed only to wake a thread that has gone back to its event loop.

/** A job and then its reply lie in one slot. These are `IN_FLIGHT` and `MAX_JOB_WORDS` of the crate. */
const SLOTS = 2;
const SLOT_WORDS = 2 ** 20 + 2 ** 14;
/** These are the places of the counters and flags. What each thread writes has a cache line to itself. */
const SENT = 0;
const SIZES = 1;
const DONE = 32;
const IS_AWAKE = 64;
const IS_LISTENING = 96;
const GAPS = 128;
const CONTROL_WORDS = 192;
/** Each slot has a list of gaps. A gap is its place in the job, its start in the broadcast, and its length. */
const GAP_LIST_WORDS = 32;
/** After a job, a worker may poll for the next for this many milliseconds, and then sleeps for this many. */
const POLLING = 1;
const WAITING = 10;
/** A worker that has given up polling tries again after this many jobs. */
const JOBS_BETWEEN_TRIALS = 16;
const MAX_CREDIT = 8;

export type Floats = Float32Array<ArrayBufferLike>;

/** A page may have the class without being allowed to send one. */
export const canShareMemory = (): boolean =>
  typeof SharedArrayBuffer === "function" && globalThis.crossOriginIsolated !== false;

const slot = (memory: SharedArrayBuffer, job: number): Floats =>
  new Float32Array(memory, 4 * (CONTROL_WORDS + (job & (SLOTS - 1)) * SLOT_WORDS), SLOT_WORDS);

const gapList = (job: number): number => GAPS + (job & (SLOTS - 1)) * GAP_LIST_WORDS;

/** The calling thread's end. Its counts wrap around as the shared ones do. */
export class Mailbox {
  readonly memory = new SharedArrayBuffer(4 * (CONTROL_WORDS + SLOTS * SLOT_WORDS));
  readonly #control = new Int32Array(this.memory, 0, CONTROL_WORDS);
  #sent = 0;
  #received = 0;
  #noticed = 0;
  #gaps: number[] = [];

  get #done(): number {
    return Atomics.load(this.#control, DONE);
  }

  get pending(): number {
    return (this.#sent - this.#done) | 0;
  }

  get isSilent(): boolean {
    return this.#received === this.#done;
  }

  /** Starts the next job, and gives the array to fill with it. */
  next(): Floats {
    this.#gaps = [];
    return slot(this.memory, this.#sent);
  }

  leaveGap(at: number, from: number, words: number): void {
    this.#gaps.push(at, from, words);
  }

  /** Returns whether the worker must be woken. */
  send(words: number, results: number): boolean {
    this.#control.set([words, results], SIZES + 2 * (this.#sent & (SLOTS - 1)));
    // An empty gap at the end of the job ends the list.
    this.leaveGap(words, 0, 0);
    this.#control.set(this.#gaps, gapList(this.#sent));
    this.#sent = (this.#sent + 1) | 0;
    Atomics.store(this.#control, SENT, this.#sent);
    Atomics.notify(this.#control, SENT);
    return Atomics.exchange(this.#control, IS_AWAKE, 1) === 0;
  }

  receive(): Floats | undefined {
    if (this.isSilent) return undefined;
    this.#received = (this.#received + 1) | 0;
    return slot(this.memory, this.#received - 1);
  }

  discardReplies(): void {
    this.#received = this.#noticed = this.#sent;
  }

  /** Asks for a message at the next reply, and says whether one has come since the last call, or is still to come. */
  listen(): "replied" | "waiting" | "idle" {
    if (this.#noticed === this.#sent) return "idle";
    Atomics.store(this.#control, IS_LISTENING, 1);
    const noticed = this.#noticed;
    this.#noticed = this.#done;
    return noticed === this.#noticed ? "waiting" : "replied";
  }
}

/**
 * Polling goes on only while it mostly finds a job. Where threads share a core it never does, since it keeps the core
 * from the thread that would send one.
 */
let credit = 0;

function poll(hasJob: () => boolean): void {
  const end = performance.now() + POLLING;
  while (!hasJob() && performance.now() < end);
  // A job that came while this thread was off its core does not count.
  credit = performance.now() < end ? Math.min(credit + 1, MAX_CREDIT) : Math.max(credit - 2, 0);
}

/** The worker's end, which runs jobs until none has come for a while. */
export function serve(
  memory: SharedArrayBuffer,
  run: (job: Floats, words: number, results: number, gaps: Int32Array) => void,
  wake: () => void,
): void {
  const control = new Int32Array(memory, 0, CONTROL_WORDS);
  for (let done = Atomics.load(control, DONE); ; ) {
    const hasJob = () => Atomics.load(control, SENT) !== done;
    if (credit > 0 || done % JOBS_BETWEEN_TRIALS === 0) poll(hasJob);
    Atomics.wait(control, SENT, done, WAITING);
    if (!hasJob()) {
      Atomics.store(control, IS_AWAKE, 0);
      // A job that came just before this was sent with no message.
      if (!hasJob() || Atomics.exchange(control, IS_AWAKE, 1) === 1) return;
    }
    const sizes = SIZES + 2 * (done & (SLOTS - 1));
    run(slot(memory, done), control[sizes] as number, control[sizes + 1] as number, control.subarray(gapList(done)));
    done = (done + 1) | 0;
    Atomics.store(control, DONE, done);
    if (Atomics.exchange(control, IS_LISTENING, 0) === 1) wake();
  }
}
