// What a call gives the work that it starts, and how that work passes over rows.

import { inBatches } from "../host/slices.js";
import type { Progress } from "../interface/progress.js";

export interface Run {
  threads: number;
  progress: Progress;
  /** Takes the fraction done. */
  report(done: number): void;
}

/** Copying this many values takes under a millisecond. */
const VALUES_AT_ONCE = 2 ** 16;

/** Gives how many rows make a small batch. A short row costs more than its values. */
export const rowsAtOnce = (columns: number): number => Math.ceil(VALUES_AT_ONCE / (columns + 16));

export function byRows(progress: Progress, rows: number, batch: number, work: (top: number, count: number) => void) {
  return inBatches(rows, batch, (top, count) => {
    progress.throwIfStopped();
    work(top, count);
  });
}
