// Work on the page's thread, in slices between which the page goes on.

import type { Progress } from "../interface/progress.js";

/** What a call gives the work that it starts. */
export interface Run {
  threads: number;
  progress: Progress;
  /** Takes the fraction done. */
  report(done: number): void;
}

const SLICE_MILLISECONDS = 8;
/** Copying this many values takes under a millisecond. */
const VALUES_AT_ONCE = 2 ** 16;

let deadline = 0;
let nextSlice: Promise<void> | undefined;

/** Waits for a message, since a background tab delays timers by a second or more. */
function nextTask(): Promise<unknown> {
  if (!globalThis.MessageChannel) return new Promise((resolve) => setTimeout(resolve));
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(0);
  return new Promise((resolve) => {
    port1.onmessage = resolve;
  }).then(() => port1.close());
}

/** All calls share one slice, so that many at once stall the page no longer than one. */
export async function inSlice<T>(progress: Progress, work: () => T): Promise<T> {
  while (performance.now() > deadline) {
    nextSlice ??= nextTask().then(() => {
      nextSlice = undefined;
      deadline = performance.now() + SLICE_MILLISECONDS;
    });
    await nextSlice;
  }
  progress.throwIfStopped();
  return work();
}

/** Gives how many rows make a small batch. A short row costs more than its values. */
export const rowsAtOnce = (columns: number): number => Math.ceil(VALUES_AT_ONCE / (columns + 16));

export async function byRows(
  progress: Progress,
  rows: number,
  batch: number,
  work: (top: number, count: number) => void,
): Promise<void> {
  for (let top = 0; top < rows; top += batch) await inSlice(progress, () => work(top, Math.min(batch, rows - top)));
}

/** Rejects as soon as the call is stopped, and leaves the promise to itself. */
export function unlessStopped<T>(progress: Progress, promise: Promise<T> | T): Promise<T> {
  return new Promise((resolve, reject) => {
    const check = () => {
      try {
        progress.throwIfStopped();
      } catch (reason) {
        reject(reason);
      }
    };
    Promise.resolve(promise).then(resolve, reject).finally(progress.onAbort(check));
    check();
  });
}
