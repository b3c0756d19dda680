// What the page and its worker agree on.

export const SIZES = [32, 64, 128, 256, 512, 1024, 2048, 4096];
export const RUNNERS = { webgpu: "WebGPU", cores: "All cores", cpu: "One core", loop: "Plain loop" };
export type Runner = keyof typeof RUNNERS;

export interface Timing {
  milliseconds: number;
  kernel: string;
  /** The relative error against f64, on a sample. */
  error: number;
}

export interface Lap extends Timing {
  runner: Runner;
  size: number;
  gflops: number;
}

/** One piece of work, done in two ways. */
export interface Duel {
  title: string;
  work: string;
  sides: (Timing & { name: string })[];
}

export type Report =
  | { lap: Lap }
  | { duel: Duel }
  | { done: number; status: string }
  /** A remark is for the visitor, and a fact for the report alone. */
  | { remark: string }
  | { fact: string }
  | { failure: string }
  | { finished: true };
