// The record that `info.fallbacks` shows.

import type { Fallback } from "../types.js";

const KEPT = 32;

export class Fallbacks {
  latest: readonly Fallback[] = [];

  readonly note = (from: string, reason: string): void => {
    this.latest = [...this.latest.slice(1 - KEPT), { time: Date.now(), from, reason }];
  };
}
