// The normal at each point of a scanned surface is the direction in which its neighbours spread least.

import { eigh, matmul, mean, sub } from "tilemul/linalg";

const SIDE = 100;
const pointAt = (row: number, column: number) => {
  const x = row / 20;
  const y = column / 20;
  return [x, y, Math.sin(x) * Math.cos(y)];
};

/** Each point has the 3 × 3 patch of the scan around it. */
export const patches = Array.from({ length: SIDE * SIDE }, (_, at) =>
  [-1, 0, 1].flatMap((down) => [-1, 0, 1].map((across) => pointAt(Math.floor(at / SIDE) + down, (at % SIDE) + across))),
);

const centred = patches.map((patch) => sub(patch, mean(patch, 0)));
const scatters = await matmul(centred, centred, { transposeA: true });
const { vectors } = await eigh(scatters, { count: 1, which: "smallest" });
export const normals = vectors.map((column) => column.flat());
console.log(`${normals.length} normals, of which the first is`, normals[0]);
