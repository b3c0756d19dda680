// The data of each example.

import { SEPIA } from "../../examples/maths/colour.js";
import { randomValues } from "../work.js";
import type { Input, JobName } from "./job.js";

function random(shape: [number, number], change = (x: number) => x): Input {
  return { values: randomValues(shape[0] * shape[1], 1).map(change), shape };
}

const labelsOf = ({ values, shape: [rows = 0, columns = 0] }: Input): Input => ({
  values: Float32Array.from({ length: rows }, (_, row) => Number(Number(values[row * columns]) > 0.3)),
  shape: [rows],
});

export function jobsWithInputs(): [job: JobName, label: string, inputs: Input[]][] {
  const samples = random([20_000, 100]);
  const matrix = { values: Float32Array.from(SEPIA.flat()), shape: [3, 3] };
  return [
    ["kernel", "Gaussian kernel, 2000 × 64", [random([2000, 64])]],
    ["correlation", "Correlation, 10,000 × 500", [random([10_000, 500])]],
    ["regression", "Logistic regression, 100 steps on 20,000 × 100", [samples, labelsOf(samples)]],
    ["colour", "Colour transform, 1920 × 1080", [random([1920 * 1080, 4], (x) => Math.round(127.5 * (x + 1))), matrix]],
  ];
}
