// What a call gives the work that it starts, and how that work passes over rows.

import { inBatches } from "../host/slices.js";
import type { Progress } from "../interface/progress.js";
import type { Job } from "./instance.js";

/** Writes one of a job's inputs, from `at` on. */
export type Fill = (index: number, target: Float64Array, at: number) => Promise<void>;
/** Resolves once the job is on its way, so that the next can be filled while it runs. */
export type Send = (job: Job, fill: Fill) => Promise<{ outputs: Promise<Float64Array[]> }>;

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

/** Runs numbered pieces of work, so many at a time. Of those that fail, the first in order gives the error. */
export async function inTurns(pieces: number, atOnce: number, work: (piece: number) => Promise<void>): Promise<void> {
  let next = 0;
  let failed: { piece: number; error: unknown } | undefined;
  const takePieces = async () => {
    while (next < pieces && !failed) {
      const piece = next++;
      await work(piece).catch((error) => {
        if (!failed || piece < failed.piece) failed = { piece, error };
      });
    }
  };
  await Promise.all(Array.from({ length: atOnce }, takePieces));
  if (failed) throw failed.error;
}
