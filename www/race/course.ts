// What the page and its worker agree on.

export const SIZES = [32, 64, 128, 256, 512, 1024, 2048, 4096];
export const RUNNERS = { webgpu: "WebGPU", cpu: "wasm SIMD", loop: "JavaScript loop" };
export type Runner = keyof typeof RUNNERS;

export interface Lap {
  runner: Runner;
  size: number;
  gflops: number;
}

export type Report =
  { lap: Lap } | { done: number; status: string } | { withdrawn: Runner; reason: string } | { finished: true };
