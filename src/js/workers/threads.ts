import { builtin } from "../host/builtin.js";

/** The one thread that copies for the workers cannot keep more than this busy. */
const MAX_THREADS = 16;
const DEFAULT_THREADS = 8;

/** Node 20 has no `navigator`. */
function cores(): number {
  return (
    globalThis.navigator?.hardwareConcurrency ??
    builtin<{ availableParallelism(): number }>("node:os")?.availableParallelism() ??
    1
  );
}

/** Gives the number of threads to use, for the `threads` option. */
export function threadsFor(option?: number): number {
  return Math.min(option ?? Math.min(cores(), DEFAULT_THREADS), MAX_THREADS);
}
