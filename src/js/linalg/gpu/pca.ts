// Principal components with their products on the GPU. crates/linalg/src/mixed/centring.rs centres and judges.

import type { Context, Tensor } from "../../types.js";
import { allocate } from "../failures.js";
import { Instance } from "../instance.js";
import { runOnWorker } from "../jobs.js";
import { compiled } from "../module.js";
import { denseOf, type Operand } from "../operand.js";
import { type Plan, planOf } from "../plan.js";
import { copyOf } from "../results.js";
import { byRows, type Run, rowsAtOnce } from "../run.js";
import { feedRows } from "./rows.js";

type Numbers = [samples: number, features: number, count: number];

/** Each piece is one tensor. Its rows are summed in f32, whose error grows with their number. */
const PIECE_VALUES = 2 ** 20;
const MOST_PIECE_ROWS = 4096;
const MOST_VALUES = 2 ** 27;

function covarianceOf(pieces: Tensor[], samples: number, centre: (piece: Tensor) => Tensor): Promise<Float32Array> {
  let sum: Tensor | undefined;
  for (const piece of pieces) {
    const rows = centre(piece);
    sum = rows.matmul(rows, { transposeA: true, alpha: 1 / (samples - 1), bias: sum });
  }
  return (sum as Tensor).read();
}

export async function pcaOnGpu(context: Context, { job, inputs }: Plan, run: Run): Promise<Float64Array[] | undefined> {
  const { progress, report } = run;
  const [samples, features, count] = job.numbers as Numbers;
  // The covariance matrix would be larger than the data, or the data too much for a GPU to hold.
  if (features > samples || samples * features > MOST_VALUES) return undefined;
  const instance = new Instance(compiled);
  const block = Math.min(rowsAtOnce(features), MOST_PIECE_ROWS);
  const height = block * Math.max(1, Math.floor(Math.min(PIECE_VALUES / features, MOST_PIECE_ROWS) / block));
  const pieces: Tensor[] = [];
  const staged = new Float32Array(Math.min(height, samples) * features);
  try {
    instance.run("centring_begin", [features, count]);
    await feedRows(instance, "centring_narrow_rows", inputs[0] as Operand, block, progress, (top, rows) => {
      staged.set(instance.narrowed(rows * features), (top % height) * features);
      const filled = (top % height) + rows;
      if (filled < height && top + rows < samples) return;
      pieces.push(context.tensor(staged.subarray(0, filled * features), [filled, features]));
      report((0.6 * top) / samples);
    });
    instance.run("centring_offset");
    const offset = Float32Array.from(instance.viewOfOutput(0, features));
    const covariance = await context.scope(() => {
      const mean = context.tensor(offset);
      return covarianceOf(pieces, samples, (piece) => piece.sub(mean));
    });
    const square = denseOf(new Float64Array(covariance), features, features);
    const small = planOf("principal_directions", [features], [square], [[features, features]], 0);
    const [directions] = (await runOnWorker(small, run)) as [Float64Array];
    report(0.9);

    const reads = context.scope(() => {
      const mean = context.tensor(offset);
      const all = context.tensor(directions, [features, features]);
      const scores: Promise<Float32Array>[] = [];
      const ofScores = covarianceOf(pieces, samples, (piece) => {
        const turned = piece.sub(mean).matmul(all, { transposeB: true });
        scores.push(turned.crop([0, 0], [piece.shape[0] as number, count]).read());
        return turned;
      });
      return [ofScores, ...scores];
    });
    const [ofScores, ...parts] = await Promise.all(reads);
    const scores = allocate(samples * count);
    await byRows(progress, parts.length, 1, (index) => {
      scores.set(parts[index] as Float32Array, index * height * count);
      instance.setInput(0, parts[index] as Float32Array);
      instance.run("centring_add_scores");
    });
    instance.setInput(0, ofScores as Float32Array);
    instance.run("centring_confirm", [features]);
    const confirmed = [count, 1, features].map((length, index) =>
      copyOf(instance.viewOfOutput(index, length), 0, length),
    );
    return [directions.slice(0, count * features), ...confirmed, scores];
  } finally {
    for (const tensor of pieces) tensor.dispose();
  }
}
