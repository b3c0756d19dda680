import { rounded } from "../dom.js";
import type { Matrix } from "./parse.js";

/** One of the matrices that an operation gives. */
export interface Part extends Matrix {
  name: string;
  /** Values in f64 are shown to this many digits. Those in f32 have none here. */
  digits?: number;
}

export interface Result {
  parts: Part[];
  summary: string;
}

export const sizeOf = ({ rows, cols }: Matrix): string => `${rows} × ${cols}`;

export function timeSince(start: number): string {
  const time = performance.now() - start;
  return `${time < 0.1 ? "under 0.1" : rounded(time, 2)} ms`;
}
