// A picture as a sum of layers, one for each singular value. Each row of the matrix is a row of red, green and blue values.

import { matmul } from "tilemul";
import { mul, svd, transpose } from "tilemul/linalg";
import type { Job } from "../dom.js";

export interface Layers {
  width: number;
  height: number;
  /** The picture has this many singular values, of which only the largest may be known yet. */
  total: number;
  singularValues: Float64Array;
  /** Row i of each is one side of layer i, so the first k layers lie at their starts. */
  columns: Float32Array;
  rows: Float32Array;
}

export async function decompose({ data, width, height }: ImageData, job: Job, most?: number): Promise<Layers> {
  const colours = new Float64Array(3 * width * height);
  for (let at = 0; at < colours.length; at++) colours[at] = data[at + Math.floor(at / 3)] as number;
  const total = Math.min(height, 3 * width);
  const count = Math.min(most ?? total, total);
  const { u, s, vt } = await svd({ data: colours, shape: [height, 3 * width] }, { ...job, count });
  const columns = new Float32Array(transpose(mul(u, s)).data);
  return { width, height, total, singularValues: s, columns, rows: new Float32Array(vt.data) };
}

export async function rebuild({ width, height, columns, rows }: Layers, k: number): Promise<ImageData> {
  const [m, n, image] = [height, 3 * width, new ImageData(width, height)];
  const colours = await matmul(columns.subarray(0, k * m), rows.subarray(0, k * n), { m, k, n, transposeA: true });
  const data = image.data.fill(255);
  for (let at = 0; at < colours.length; at++) data[at + Math.floor(at / 3)] = colours[at] as number;
  return image;
}
