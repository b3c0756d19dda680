// The four maths examples, as each library is given them.

import type { Floats } from "../work.js";

export const [GAMMA, STEPS, RATE] = [1 / 64, 100, 0.5];

export type JobName = "kernel" | "correlation" | "regression" | "colour";

export interface Input {
  values: Floats;
  shape: number[];
}

/** Uploads the inputs, runs a job, and reads its result. */
export type Runner = (job: JobName, inputs: Input[]) => Promise<Floats>;
