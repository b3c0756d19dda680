// Runs a long plan on the CPU, while the page goes on.

import type { Progress } from "../interface/progress.js";
import type { Fill } from "./lanes.js";
import { copyBlock, type Operand } from "./operand.js";
import type { Plan } from "./plans.js";
import { onWorker } from "./pool.js";
import { byRows, rowsAtOnce } from "./slices.js";

export function runOnWorker({ job, inputs }: Plan, threads: number, progress: Progress): Promise<Float64Array[]> {
  const fill: Fill = (index, target, at) => {
    const input = inputs[index] as Operand;
    const { rows, columns } = input;
    return byRows(progress, rows, rowsAtOnce(columns), (top, count) =>
      copyBlock(input, top, count, 0, columns, target, at + top * columns),
    );
  };
  return onWorker(threads, progress, async (lane) => (await lane.send(job, fill, progress)).outputs);
}
