// The one record of work that went elsewhere because something failed.

import type { Fallback } from "../types.js";

const KEPT = 32;

let latest: readonly Fallback[] = [];

export function noteFallback(from: string, reason: string): void {
  latest = [...latest.slice(1 - KEPT), { time: Date.now(), from, reason }];
}

/** A missing GPU would otherwise be noted at every call, and push all else out. */
export function noteNoGpu(reason: string): void {
  if (latest.at(-1)?.reason !== reason) noteFallback("webgpu", reason);
}

/** Gives a function that lists what has been noted from now on. */
export function watchFallbacks(): () => readonly Fallback[] {
  const earlier = latest;
  return () => latest.filter((fallback) => !earlier.includes(fallback));
}
