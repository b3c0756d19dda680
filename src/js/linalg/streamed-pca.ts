// Principal components of data that is too large for wasm's memory. Workers reduce each block of rows to a square
// summary by a QR, which loses none of the digits that a covariance matrix would.

import { allocate } from "./failures.js";
import { Failure, type Job } from "./instance.js";
import { fillRows, onWorker, runOnWorker } from "./jobs.js";
import { denseOf, MAX_VALUES, type Operand } from "./operand.js";
import { type Plan, planOf } from "./plan.js";
import { type Fill, inTurns, type Run } from "./run.js";

/** A block has at least twice as many rows as its summary. */
export const MAX_STREAMED_FEATURES = 4096;
const ROWS_FOR_EACH_FEATURE = 16;
const LEAST_BLOCK_VALUES = 2 ** 20;
const MOST_BLOCK_VALUES = 2 * MAX_STREAMED_FEATURES ** 2;
/** These are the shares of the time that have passed when the summaries and the components are done. */
const SUMMARISED = 0.75;
const SOLVED = 0.85;

const within = (run: Run, from: number, to: number): Run => ({
  ...run,
  report: (done) => run.report(from + (to - from) * done),
});

const heightOf = ({ columns }: Operand): number =>
  Math.floor(Math.min(Math.max(ROWS_FOR_EACH_FEATURE * columns ** 2, LEAST_BLOCK_VALUES), MOST_BLOCK_VALUES) / columns);

/** Runs a job on each block of rows. `second` is every job's second input. */
function eachBlock(
  data: Operand,
  run: Run,
  jobFor: (rows: number) => Job,
  take: (outputs: Float64Array[], block: number, rows: number) => void,
  second?: Operand,
): Promise<void> {
  const height = heightOf(data);
  const blocks = Math.ceil(data.rows / height);
  const threads = Math.min(run.threads, Math.floor(MAX_VALUES / (height * data.columns)));
  let done = 0;
  return inTurns(blocks, threads, async (block) => {
    const top = block * height;
    const rows = Math.min(height, data.rows - top);
    const fill: Fill = (index, target, at) =>
      second && index === 1
        ? fillRows(run, second, 0, second.rows, target, at)
        : fillRows(run, data, top, rows, target, at);
    try {
      take(await onWorker({ ...run, threads }, async (send) => (await send(jobFor(rows), fill)).outputs), block, rows);
    } catch (error) {
      // The module counts rows from the top of the block.
      if (error instanceof Failure && error.details.kind === "not_finite") (error.details.numbers[0] as number) += top;
      throw error;
    }
    run.report(++done / blocks);
  });
}

/** Gives the summaries, one above another. If it `centres` the data, each is followed by its block's mean. */
async function summarise(data: Operand, centres: boolean, run: Run): Promise<Operand> {
  const n = data.columns;
  const pitch = (n + Number(centres)) * n;
  const stack = allocate(Math.ceil(data.rows / heightOf(data)) * pitch);
  const outputs = centres ? [n * n, n] : [n * n];
  const jobFor = (rows: number) => ({ routine: "summarise", numbers: [rows, n, centres], inputs: [rows * n], outputs });
  await eachBlock(data, run, jobFor, (parts, block) => {
    for (const [index, part] of parts.entries()) stack.set(part, block * pitch + index * n * n);
  });
  return denseOf(stack, stack.length / n, n);
}

/** Gives the mean of the data. Each block's mean becomes a row that adds the spread between the blocks. */
function mergeMeans(data: Operand, summaries: Operand): Float64Array {
  const { rows: samples, columns: n } = data;
  const height = heightOf(data);
  const stack = summaries.lists[0] as Float64Array;
  const blocks = Array.from({ length: Math.ceil(samples / height) }, (_, block) => ({
    rows: Math.min(height, samples - block * height),
    mean: stack.subarray((block * (n + 1) + n) * n, (block + 1) * (n + 1) * n),
  }));
  return stack.subarray(n * n, (n + 1) * n).map((origin, feature) => {
    const gap = (mean: Float64Array) => (mean[feature] as number) - origin;
    const shift = blocks.reduce((sum, { rows, mean }) => sum + rows * gap(mean), 0) / samples;
    for (const { rows, mean } of blocks) mean[feature] = Math.sqrt(rows) * (gap(mean) - shift);
    return origin + shift;
  });
}

export async function streamedPca({ job, inputs }: Plan, run: Run): Promise<Float64Array[]> {
  const data = inputs[0] as Operand;
  const [samples, n, count] = job.numbers as [number, number, number];
  let summaries = await summarise(data, true, within(run, 0, SUMMARISED));
  const mean = mergeMeans(data, summaries);
  while (summaries.rows > heightOf(summaries))
    summaries = await summarise(summaries, false, within(run, SUMMARISED, SUMMARISED));
  const plan = planOf(
    "pca_of_summaries",
    [summaries.rows, n, samples, count],
    [summaries],
    [[count, n], [count], []],
    0,
  );
  const found = await runOnWorker(plan, within(run, SUMMARISED, SOLVED));

  const model = allocate((count + 1) * n);
  model.set(mean);
  model.set(found[0] as Float64Array, n);
  const scores = allocate(samples * count);
  await eachBlock(
    data,
    within(run, SOLVED, 1),
    (rows) => ({
      routine: "scores",
      numbers: [rows, n, count],
      inputs: [rows * n, model.length],
      outputs: [rows * count],
    }),
    ([part], block) => scores.set(part as Float64Array, block * heightOf(data) * count),
    denseOf(model, count + 1, n),
  );
  return [...found, mean, scores];
}
