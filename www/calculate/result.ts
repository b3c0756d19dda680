import { rounded } from "../dom.js";
import type { Matrix } from "./parse.js";

/** One of the matrices that an operation gives. */
export interface Part extends Matrix {
  name: string;
  /** Values in f64 are shown to this many digits. Those in f32 have none here. */
  digits?: number;
  headings?: string[];
  /** Each value is a plain sum of the inputs or their products, so all of them may cancel. */
  isSum?: boolean;
}

export interface Result {
  parts: Part[];
  summary: string;
}

export const sizeOf = ({ rows, cols }: Matrix): string => `${rows} × ${cols}`;

/** Gives the fewest digits that read back as the same f32. */
const digitsOfFloat = (value: number) =>
  [6, 7, 8].find((digits) => Math.fround(Number(value.toPrecision(digits))) === value) ?? 9;

/** Rounds an f64 to some digits, but keeps all of a whole number that it holds exactly. Without digits, it is an f32. */
export function toCell(value: number, decimalMark: string, digits?: number): string {
  const isWhole = Number.isInteger(value) && Math.abs(value) <= (digits ? 2 ** 53 : 2 ** 24);
  return String(isWhole ? value : Number(value.toPrecision(digits ?? digitsOfFloat(value)))).replace(".", decimalMark);
}

export function timeSince(start: number): string {
  const time = performance.now() - start;
  return `${time < 0.1 ? "under 0.1" : rounded(time, 2)} ms`;
}
