// Principal components with the two large products on the GPU, as tensors. The mean and the eigenvectors are f64.

import { type Context, createContext, type Tensor } from "../../index.js";
import type { Progress } from "../../interface/progress.js";
import { runOnWorker } from "../cpu.js";
import { allocate } from "../failures.js";
import { ROUTINES } from "../instance.js";
import { checkSize, copyBlock, denseOf, isSinglePrecision, type Operand } from "../operand.js";
import { BY_COVARIANCE, OF_COVARIANCE, planOf, type Shape } from "../plans.js";
import { byRows } from "../slices.js";
import type { GpuMethod } from "./device.js";

/** The CPU takes about half a second over this many multiply-adds, which is near what starting a GPU costs. */
const LEAST_WORK = 2 ** 32;
/** Each piece is one tensor. Its rows are summed in f32, whose error grows with their number. */
const [PIECE_VALUES, MOST_PIECE_ROWS] = [2 ** 20, 4096];
/** Under this, the squares that make up a variance may have been flushed to zero. */
const LEAST_VARIANCE = 1e-25;

const contexts = new WeakMap<GPUDevice, Promise<Context>>();

function contextOf(device: GPUDevice): Promise<Context> {
  const context = contexts.get(device) ?? createContext({ backend: "webgpu", device });
  contexts.set(device, context);
  context.catch(() => contexts.delete(device));
  return context;
}

type Floats = Float32Array | Float64Array;

/** Four rows at a time take a quarter of the stores. */
function addRows(block: Floats, rows: number, sums: Float64Array): void {
  const width = sums.length;
  let row = 0;
  for (; row + 4 <= rows; row += 4) {
    for (let column = 0, at = row * width; column < width; column++, at++) {
      const upper = (block[at] as number) + (block[at + width] as number);
      const lower = (block[at + 2 * width] as number) + (block[at + 3 * width] as number);
      sums[column] = (sums[column] as number) + (upper + lower);
    }
  }
  for (let at = row * width; at < rows * width; at++)
    sums[at % width] = (sums[at % width] as number) + (block[at] as number);
}

/** Uploads the data less `origin` in pieces of `height` rows, and gives the mean of what it has uploaded. */
async function upload(
  data: Operand,
  origin: Float64Array | undefined,
  height: number,
  keep: (values: Floats) => void,
  progress: Progress,
): Promise<Float64Array> {
  const { rows, columns } = data;
  const [sums, block] = [allocate(columns), new (origin ? Float64Array : Float32Array)(height * columns)];
  await byRows(progress, rows, height, (top, count) => {
    copyBlock(data, top, count, 0, columns, block, 0);
    if (origin)
      for (let at = 0; at < count * columns; at++) block[at] = (block[at] as number) - (origin[at % columns] as number);
    addRows(block, count, sums);
    keep(block.subarray(0, count * columns));
  });
  return sums.map((sum) => sum / rows);
}

export const GPU_PCA: GpuMethod = {
  pays: ({ job: { m, n, choice }, inputs }) =>
    choice === BY_COVARIANCE && m * n * n >= LEAST_WORK && isSinglePrecision(inputs[0] as Operand),

  async run(device, { job: { m: samples, n: features, k: count }, inputs, shapes }, _, progress, report) {
    checkSize("the covariance matrix", features, features);
    const [data, context] = [inputs[0] as Operand, await contextOf(device)];
    // Data in f64 may have a common part that f32 cannot hold beside the rest, so its first row is taken off.
    const origin = isSinglePrecision(data) ? undefined : allocate(features);
    if (origin) copyBlock(data, 0, 1, 0, features, origin, 0);
    const [height, pieces] = [Math.min(Math.ceil(PIECE_VALUES / features), MOST_PIECE_ROWS), [] as Tensor[]];
    const keep = (values: Floats) => {
      pieces.push(context.tensor(values, [values.length / features, features]));
      report((0.6 * height * (pieces.length - 1)) / samples);
    };
    try {
      const shift = await upload(data, origin, height, keep, progress);
      /** The mean is taken off in two parts, which between them have the digits of f64 that matter. */
      const centring = () => {
        const [high, low] = [context.tensor(shift), context.tensor(shift.map((value) => value - Math.fround(value)))];
        return (piece: Tensor) => piece.sub(high).sub(low);
      };
      const covariance = context.scope(() => {
        const [centre, gemm] = [centring(), { transposeA: true, alpha: 1 / (samples - 1) }];
        let sum: Tensor | undefined;
        for (const piece of pieces) {
          const rows = centre(piece);
          sum = rows.matmul(rows, { ...gemm, bias: sum });
        }
        return (sum as Tensor).read();
      });
      const squares = new Float64Array(await covariance);
      if (!squares.every(Number.isFinite) || !squares.some((value) => value > LEAST_VARIANCE)) return undefined;
      const small = planOf(
        ROUTINES.pca,
        [denseOf(squares, features, features)],
        shapes.slice(0, 3) as Shape[],
        0,
        () => {},
        count,
        OF_COVARIANCE,
      );
      const outputs = await runOnWorker("pca", small, progress);
      report(0.9);
      const reads = context.scope(() => {
        const [centre, components] = [centring(), context.tensor(outputs[0] as Float64Array, [count, features])];
        return pieces.map((piece) => centre(piece).matmul(components, { transposeB: true }).read());
      });
      const [parts, scores] = [await Promise.all(reads), allocate(samples * count)];
      await byRows(progress, parts.length, 1, (index) =>
        scores.set(parts[index] as Float32Array, index * height * count),
      );
      return [...outputs, shift.map((value, column) => value + (origin?.[column] ?? 0)), scores];
    } finally {
      for (const tensor of pieces) tensor.dispose();
    }
  },
};
