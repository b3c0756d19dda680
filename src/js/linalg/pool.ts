// Lends lanes to calls. Workers start when one is waited for, and stop when they have been idle for a while.

import type { Progress } from "../interface/progress.js";
import { threadsFor } from "../workers/threads.js";
import { type Lane, LocalLane, WorkerLane, WorkerLost } from "./lanes.js";
import { unlessStopped } from "./slices.js";

const IDLE_MILLISECONDS = 5000;
/** A browser may refuse a worker without a word. */
const STARTING_MILLISECONDS = 30_000;
/** After it has lost this many workers, a piece of work runs on this thread. */
const MOST_LOSSES = 2;

const idle = new Map<WorkerLane, unknown>();
/** These wait for a worker, and are given nothing if none can start. */
const waiting = new Set<(worker?: WorkerLane) => void>();
let [running, starting, most] = [0, 0, 0];
/** A blob is tried first, then the file, and then no worker at all. */
let source: "blob" | "file" | "none" = "blob";
let local: LocalLane | undefined;
let localTurn: Promise<unknown> | undefined;

function unreferenced(callback: () => void, milliseconds: number): unknown {
  const timer = setTimeout(callback, milliseconds);
  (timer as unknown as { unref?(): void }).unref?.();
  return timer;
}

function giveBack(worker: WorkerLane): void {
  if (worker.isDead) running--;
  else
    idle.set(
      worker,
      unreferenced(() => retire(worker), IDLE_MILLISECONDS),
    );
  serve();
}

function retire(worker: WorkerLane): void {
  idle.delete(worker);
  worker.stop();
  running--;
}

async function start(): Promise<void> {
  const [worker, tried] = [new WorkerLane(), source];
  const timer = unreferenced(() => worker.stop(), STARTING_MILLISECONDS);
  running++;
  starting++;
  await worker.start(tried === "file").catch(() => {
    worker.stop();
    if (source === tried) source = tried === "blob" ? "file" : "none";
  });
  clearTimeout(timer as number);
  starting--;
  giveBack(worker);
}

function serve(): void {
  for (const take of waiting) {
    const [worker, timer] = idle.entries().next().value ?? [];
    if (!worker && (source !== "none" || running > 0)) break;
    if (worker) idle.delete(worker);
    clearTimeout(timer as number);
    waiting.delete(take);
    take(worker);
  }
  while (source !== "none" && starting < waiting.size && running < most) void start();
}

async function borrow(progress: Progress): Promise<WorkerLane | undefined> {
  let take: (worker?: WorkerLane) => void = () => {};
  const taken = new Promise<WorkerLane | undefined>((resolve) => {
    take = resolve;
  });
  waiting.add(take);
  serve();
  return unlessStopped(progress, taken).catch((reason) => {
    if (!waiting.delete(take)) void taken.then((worker) => worker && giveBack(worker));
    throw reason;
  });
}

/** Pieces of work take turns on this thread. */
export function locally<T>(progress: Progress, work: (lane: Lane) => Promise<T>): Promise<T> {
  local ??= new LocalLane();
  const lane = local;
  const turn = Promise.resolve(localTurn).then(() => {
    progress.throwIfStopped();
    return work(lane).finally(() => lane.trim());
  });
  localTurn = turn.then(
    () => {},
    () => {},
  );
  return unlessStopped(progress, turn);
}

/** Runs some work on a worker, and again if that is lost. Where no worker can start, it runs on this thread. */
export async function onWorker<T>(threads: number, progress: Progress, work: (lane: Lane) => Promise<T>): Promise<T> {
  most = Math.max(most, threads, threadsFor());
  for (let losses = 0; losses < MOST_LOSSES; losses++) {
    const worker = await borrow(progress);
    if (!worker) break;
    try {
      return await unlessStopped(progress, work(worker));
    } catch (error) {
      // Ending a worker is the only way to stop a factorisation, and leaves no part of this work for the next to find.
      worker.stop();
      if (!(error instanceof WorkerLost)) throw error;
    } finally {
      giveBack(worker);
    }
  }
  return locally(progress, work);
}
