// A graph's nodes are placed in the plane by two eigenvectors of its Laplacian.

import { diag, eigh, mean, mul, sub } from "tilemul/linalg";

const NODES = 900;
const GROUP = 150;
/** Six tight groups lie in a chain. */
export const edges = Array.from({ length: 12 * NODES }, (_, at): [number, number] => {
  const node = at % NODES;
  const other = node - (node % GROUP) + Math.floor(Math.abs(Math.sin(at) * 1e6) % GROUP);
  return [node, at % 97 === 0 && other + GROUP < NODES ? other + GROUP : other];
}).filter(([one, other]) => one !== other);

const adjacency = { data: new Float64Array(NODES * NODES), shape: [NODES, NODES] };
for (const [one, other] of edges) {
  adjacency.data[one * NODES + other] = 1;
  adjacency.data[other * NODES + one] = 1;
}
const laplacian = sub(diag(mul(mean(adjacency, 1), NODES)), adjacency);

// The first vector is constant, and the next two are the coordinates.
export const { values, vectors } = await eigh(laplacian, { count: 3, which: "smallest" });
export const positions = Array.from({ length: NODES }, (_, node) => [
  ...vectors.data.subarray(3 * node + 1, 3 * node + 3),
]);
console.log(
  "the first node of each group:",
  positions.filter((_, node) => node % GROUP === 0),
);
