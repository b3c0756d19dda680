// k-means, and the 15 nearest neighbours of every point, on latitudes and longitudes.

import { createContext, type Tensor } from "tilemul";
import { print } from "./page.js";

const [POINTS, CLUSTERS, ROUNDS] = [6000, 3, 10];
const TOWNS = [
  [40.71, -74.0],
  [40.79, -73.95],
  [40.65, -73.8],
];

export const coordinates = Float32Array.from({ length: POINTS * 2 }, (_, index) => {
  const town = TOWNS[Math.floor(index / 2) % CLUSTERS]?.[index % 2] as number;
  return town + 0.04 * (Math.random() - Math.random());
});

using context = await createContext();
const points = context.tensor(coordinates, [POINTS, 2]);

/** One round, with nothing read back. The nearest centre is the one with the most of x · c − ‖c‖² / 2. */
function improve(centred: Tensor, centres: Tensor): Tensor {
  const scores = centred.matmul(centres, { transposeB: true, bias: centres.mul(centres).sum(1), beta: -0.5 });
  const members = scores.argmax(1).oneHot(CLUSTERS);
  // The old centre counts as a sliver of a member, so that a cluster with none stays where it is.
  const sums = members.matmul(centred, { transposeA: true, bias: centres, beta: 1e-6 });
  return sums.div(members.sum(0).add(1e-6).reshape([CLUSTERS, 1]));
}

export const centres = await context.scope(() => {
  // That formula cancels far from the origin, so the points are centred first.
  const mean = points.mean(0);
  const centred = points.sub(mean);
  let found = centred.slice(0, CLUSTERS);
  for (let round = 0; round < ROUNDS; round++) found = context.scope(() => improve(centred, found));
  return found.add(mean).read();
});
print(`The centres are ${Array.from(centres, (value) => value.toFixed(2)).join(", ")}.`);

// This needs no centring. Each point is among its own results, so it asks for one more.
export const neighbours = await points.search(points, 16, { metric: "l2" });
print(`On ${context.info.backend}, the neighbours of point 0 are ${neighbours.indices.subarray(1, 16).join(", ")}.`);
