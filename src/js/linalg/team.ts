// Runs a job on several workers that share one memory. This thread writes the inputs there, one worker leads, and any
// that nobody else wants help it. modules/linalg/src/team.rs is the other side.

import { noteFallback } from "../host/fallbacks.js";
import { later } from "../host/timer.js";
import { canShareMemory } from "../workers/mailbox.js";
import { pool } from "../workers/pool.js";
import type { PooledWorker } from "../workers/pooled-worker.js";
import { allocate } from "./failures.js";
import { Failure, Instance, type Job, MAX_IDLE_BYTES } from "./instance.js";
import { loadThreaded, mayLoadThreaded, threaded } from "./module.js";
import { byRows, type Fill, type Run, rowsAtOnce, type Send } from "./run.js";
import { abandon, sharedMemory } from "./shared-memory.js";
import { isFatal, type Outcome } from "./task.js";
import { wasiImports } from "./wasi.js";

/** Less work than this takes one thread only a few milliseconds. */
const LEAST_WORK = 2 ** 25;
/** A call of this much work waits for the module to arrive, and calls its helpers even if the cores were crowded. */
const LEAST_LONG_WORK = 2 ** 30;
/** Memory that has grown past this is given up after its call, and any other once it has been idle. */
const MAX_KEPT_BYTES = 512 << 20;
const IDLE_MILLISECONDS = 5000;
/** After a failure, calls run on one thread for this long, so that few do their work twice. */
const REFUSED_MILLISECONDS = 30_000;
const PAGE_VALUES = 512;

let current: Team | undefined;
let refusedUntil = 0;
let crowdedUntil = 0;

function refuse(reason: string): undefined {
  if (performance.now() >= refusedUntil) noteFallback("threads", `linear algebra runs on one thread: ${reason}`);
  refusedUntil = performance.now() + REFUSED_MILLISECONDS;
}

export class Team {
  readonly #memory = sharedMemory();
  /** Each seat has a thread, which starts from this argument. */
  readonly #starts: number[] = [];
  readonly #instance = new Instance(
    threaded,
    wasiImports(this.#memory, (start) => this.#starts.push(start)),
  );
  /** These workers have started their seats' threads. A thread cannot move, so the team ends with any of them. */
  readonly #members = new Map<number, PooledWorker>();
  readonly #working = new Set<PooledWorker>();
  #leader: PooledWorker | undefined;
  #stopEnlisting: (() => void) | undefined;
  #idle: number | undefined;

  constructor() {
    this.#instance.run("_initialize");
    this.#instance.run("make_threads");
  }

  get isInUse(): boolean {
    return this.#leader !== undefined;
  }

  get isWhole(): boolean {
    return ![...this.#members.values()].some((worker) => worker.isDead);
  }

  /** Runs one call's jobs. If the team fails, its leader dies too, so that the call is made again. */
  async run<T>(leader: PooledWorker, run: Run, work: (send: Send) => Promise<T>): Promise<T> {
    this.#leader = leader;
    clearTimeout(this.#idle);
    try {
      return await work(async (job, fill) => ({ outputs: Promise.resolve(await this.#send(leader, run, job, fill)) }));
    } finally {
      this.#leader = undefined;
      const isLarge = this.#memory.buffer.byteLength > MAX_KEPT_BYTES;
      if (current === this) this.#idle = later(() => this.end(), isLarge ? 0 : IDLE_MILLISECONDS);
    }
  }

  async #send(leader: PooledWorker, run: Run, job: Job, fill: Fill): Promise<Float64Array[]> {
    const inputs = job.inputs.map((count, index) => this.#view("input", index, count));
    this.#order("begin", [run.threads]);
    // Helpers get ready while the inputs are copied.
    this.#stopEnlisting = pool.offerSpares(run.threads, (helper) => this.#enlist(helper));
    for (const [index, input] of inputs.entries()) await fill(index, input, 0);
    const reply = this.#ask(leader, job).finally(this.#stopEnlisting);
    const [{ failure, crowdedFor = 0 }, outputs] = await Promise.all([reply, touched(job.outputs, run)]);
    crowdedUntil = performance.now() + crowdedFor;
    if (failure) throw new Failure(failure);
    for (const [index, output] of outputs.entries()) {
      const values = this.#view("output", index, output.length);
      await byRows(run.progress, output.length, rowsAtOnce(1), (at, count) =>
        output.set(values.subarray(at, at + count), at),
      );
    }
    return outputs;
  }

  #enlist(helper: PooledWorker): void {
    if (this.#members.get(helper.seat)?.isDead) return;
    const want = (isWanted: boolean) => this.#instance.run("want", [helper.seat, isWanted]);
    want(true);
    helper.lend().recall = () => want(false);
    const release = () => helper.release();
    this.#ask(helper).then(release, release);
  }

  /** With no job, the worker helps. */
  async #ask(worker: PooledWorker, job?: Job): Promise<Outcome> {
    this.#throwIfEnded();
    const { seat } = worker;
    const start = this.#starts[seat] as number;
    const thread = this.#members.has(seat) ? undefined : { module: threaded, memory: this.#memory, start };
    this.#members.set(seat, worker);
    this.#working.add(worker);
    const outcome = await worker.request<Outcome>({ seat, job, thread });
    if (!outcome) return this.#fail("a worker was lost");
    // Alone, the job may find room, and otherwise it fails as any other does.
    if (isFatal(outcome)) return this.#fail("a thread trapped, or ran out of memory");
    this.#working.delete(worker);
    return outcome;
  }

  #throwIfEnded(): void {
    if (current !== this) throw new Error("the team has ended");
  }

  #order(routine: string, numbers: number[]): number {
    this.#throwIfEnded();
    try {
      return this.#instance.run(routine, numbers);
    } catch {
      return this.#fail("the shared memory is full");
    }
  }

  #view(routine: "input" | "output", index: number, count: number): Float64Array {
    const address = this.#order(routine, [index, count]) >>> 0;
    return new Float64Array(this.#memory.buffer, address, count);
  }

  #fail(reason: string): never {
    if (current === this) refuse(reason);
    this.end(reason);
    throw new Error(reason);
  }

  end(failure?: string): void {
    if (current !== this) return;
    current = undefined;
    abandon(this.#memory);
    this.#stopEnlisting?.();
    // Chromium lets a worker run for two seconds after it has been ended.
    this.#instance.run("stop");
    if (failure) this.#leader?.stop(failure);
    // A worker that lives on would hold the memory until some later collection.
    const isLarge = this.#memory.buffer.byteLength > MAX_IDLE_BYTES;
    for (const worker of this.#members.values())
      if (this.#working.has(worker) || (isLarge && worker.isFree)) worker.stop();
  }
}

/** Gives new arrays, whose pages this thread faults in while the team works. */
async function touched(lengths: number[], { progress }: Run): Promise<Float64Array[]> {
  const arrays = lengths.map(allocate);
  for (const array of arrays) {
    await byRows(progress, array.length, rowsAtOnce(1), (start, count) => {
      for (let at = start; at < start + count; at += PAGE_VALUES) array[at] = 0;
    });
  }
  return arrays;
}

/** Counts the threads that a long job would have, if nothing fails. */
export const teamSize = (threads: number): number => (canShareMemory() && mayLoadThreaded() ? threads : 1);

/** Says whether work of this size can have the team now. The first such call fetches its module. */
export async function suitsTeam(work: number, { threads, progress }: Run): Promise<boolean> {
  if (work < LEAST_WORK || teamSize(threads) === 1 || performance.now() < refusedUntil) return false;
  const isLong = work >= LEAST_LONG_WORK;
  if (!isLong && performance.now() < crowdedUntil) return false;
  const loading = loadThreaded()?.catch((error) => refuse(error.message));
  if (isLong) await progress.unlessStopped(loading);
  return Boolean(threaded) && !current?.isInUse;
}

/** Gives the team, unless another call has it or it cannot be had. */
export function freeTeam(): Team | undefined {
  if (current?.isInUse || performance.now() < refusedUntil) return undefined;
  if (!current?.isWhole) current?.end();
  try {
    current ??= new Team();
    return current;
  } catch (error) {
    return refuse(`shared memory was refused (${(error as Error).message})`);
  }
}
