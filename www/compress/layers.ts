// A picture as a sum of layers, one for each singular value. Each row of the matrix is a row of red, green and blue values.

import { matmul } from "tilemul";
import { svd } from "tilemul/linalg";
import type { Job } from "../dom.js";

export interface Layers {
  width: number;
  height: number;
  singularValues: Float64Array;
  /** Row i of each is one side of layer i, so the first k layers lie at their starts. */
  columns: Float32Array;
  rows: Float32Array;
}

export async function decompose({ data, width, height }: ImageData, { signal }: Job): Promise<Layers> {
  const colours = new Float64Array(3 * width * height);
  for (let at = 0; at < colours.length; at++) colours[at] = data[at + Math.floor(at / 3)] as number;
  const { u, s, vt } = await svd({ data: colours, shape: [height, 3 * width] }, { signal });
  const columns = new Float32Array(s.length * height);
  for (const [layer, value] of s.entries())
    for (let row = 0; row < height; row++)
      columns[layer * height + row] = value * (u.data[row * s.length + layer] as number);
  return { width, height, singularValues: s, columns, rows: new Float32Array(vt.data) };
}

export async function rebuild({ width, height, columns, rows }: Layers, k: number): Promise<ImageData> {
  const [m, n, image] = [height, 3 * width, new ImageData(width, height)];
  const colours = await matmul(columns.subarray(0, k * m), rows.subarray(0, k * n), { m, k, n, transposeA: true });
  const data = image.data.fill(255);
  for (let at = 0; at < colours.length; at++) data[at + Math.floor(at / 3)] = colours[at] as number;
  return image;
}
