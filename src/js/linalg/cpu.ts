// Runs a long plan on the CPU, while the page goes on.

import type { Progress } from "../interface/progress.js";
import { errorOf } from "./failures.js";
import type { Fill } from "./lanes.js";
import { copyBlock } from "./operand.js";
import { countOf, type Name, type Plan } from "./plans.js";
import { onWorker } from "./pool.js";
import { byRows, rowsAtOnce } from "./slices.js";

export async function runOnWorker(
  name: Name,
  { job, inputs, shapes }: Plan,
  progress: Progress,
): Promise<Float64Array[]> {
  const fill: Fill = async (target, at) => {
    for (const input of inputs) {
      const { rows, columns } = input;
      await byRows(progress, rows, rowsAtOnce(columns), (top, count) =>
        copyBlock(input, top, count, 0, columns, target, at + top * columns),
      );
      at += rows * columns;
    }
  };
  const { failure, outputs = [] } = await onWorker(
    1,
    progress,
    async (lane) => (await lane.send(job, shapes.map(countOf), fill, progress)).reply,
  );
  if (failure) throw errorOf(failure, name, inputs);
  return outputs;
}
