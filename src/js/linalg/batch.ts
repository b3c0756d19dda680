// Runs a batch in parts of a few milliseconds, which workers share.

import { inSlice } from "../host/slices.js";
import { allocate } from "./failures.js";
import { Failure, type Job } from "./instance.js";
import { onWorker } from "./jobs.js";
import { copyBlock, type Operand } from "./operand.js";
import type { Plan } from "./plan.js";
import { type Fill, inTurns, type Run } from "./run.js";

const PART_WORK = 2 ** 25;
/** A part's arrays stay in the cache, and go back and forth. */
const PART_VALUES = 2 ** 17;

/** Counts the matrices in a part. */
export function partSize({ job, batch = 1, work }: Plan, threads: number): number {
  const values = Math.max(...job.inputs, ...job.outputs);
  return Math.max(1, Math.floor(Math.min((PART_WORK * batch) / work, PART_VALUES / values, batch / threads)));
}

export function partOf({ job, inputs }: Plan, count: number): Job {
  const ofInputs = job.inputs.map((values, index) => values * (inputs[index]?.axes === 3 ? count : 1));
  return { ...job, batch: count, inputs: ofInputs, outputs: job.outputs.map((values) => values * count) };
}

/** Copies so many matrices of a batch from `first` on, or the one that the batch shares. */
export function copyPart(input: Operand, first: number, count: number, target: Float64Array, at: number): void {
  const { axes, rows, columns } = input;
  copyBlock(input, axes === 3 ? first * rows : 0, axes === 3 ? count * rows : rows, 0, columns, target, at);
}

/** A part counts its matrices from its own first. */
export const inWholeBatch = (error: unknown, first: number): unknown =>
  error instanceof Failure ? new Failure({ ...error.details, matrix: first + (error.details.matrix ?? 0) }) : error;

export async function runBatch(plan: Plan, run: Run): Promise<Float64Array[]> {
  const { job, inputs, batch = 0 } = plan;
  const size = partSize(plan, run.threads);
  const results = job.outputs.map((values) => allocate(values * batch));
  let done = 0;
  await inTurns(Math.ceil(batch / size), run.threads, async (part) => {
    const first = part * size;
    const count = Math.min(size, batch - first);
    const fill: Fill = (index, target, at) =>
      inSlice(() => copyPart(inputs[index] as Operand, first, count, target, at));
    try {
      const outputs = await onWorker(
        { ...run, report() {} },
        async (send) => (await send(partOf(plan, count), fill)).outputs,
      );
      await inSlice(() => {
        for (const [index, output] of outputs.entries())
          results[index]?.set(output, first * (job.outputs[index] as number));
      });
    } catch (error) {
      throw inWholeBatch(error, first);
    }
    done += count;
    run.report(done / batch);
  });
  return results;
}
