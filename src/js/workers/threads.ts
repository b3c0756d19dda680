import { builtin } from "../host/builtin.js";

type Os = { availableParallelism(): number };

/** The one thread that copies for the workers cannot keep more than this busy. */
const MAX_THREADS = 16;
const DEFAULT_THREADS = 8;

let cores: number | undefined;

export function countCores(): number {
  // Node 20 has no `navigator`.
  cores ??= globalThis.navigator?.hardwareConcurrency ?? builtin<Os>("node:os")?.availableParallelism() ?? 1;
  return cores;
}

export function threadsFor(option?: number): number {
  return Math.min(option ?? Math.min(countCores(), DEFAULT_THREADS), MAX_THREADS);
}
