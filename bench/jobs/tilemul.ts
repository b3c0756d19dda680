import type { Context, Tensor } from "tilemul";
import { mixColours } from "../../examples/maths/colour.js";
import { correlation } from "../../examples/maths/correlation.js";
import { gaussianKernel } from "../../examples/maths/gaussian-kernel.js";
import { logisticRegression } from "../../examples/maths/regression.js";
import type { Pair } from "../work.js";
import { GAMMA, type JobName, RATE, type Runner, STEPS } from "./job.js";

export function runner(context: Context): Runner {
  const jobs: Record<JobName, (...inputs: Pair<Tensor>) => Tensor> = {
    kernel: (data) => gaussianKernel(data, GAMMA),
    correlation,
    regression: (data, labels) => logisticRegression(context, data, labels, STEPS, RATE),
    colour: (pixels, matrix) => mixColours(context, pixels, matrix),
  };
  return (job, inputs) =>
    context.scope(() =>
      jobs[job](...(inputs.map(({ values, shape }) => context.tensor(values, shape)) as Pair<Tensor>)).read(),
    );
}
