// Real embeddings, beside faiss's flat indexes. tests/model/neighbours.py writes the files.

import { CompactIndex } from "/build/neighbours/compact-index.js";
import { assert, onEachBackend } from "../harness.js";
import { close } from "../reference.js";

const bytesOf = async (name) => (await fetch(`/build/neighbours/${name}`)).arrayBuffer();
const { rows, queries, k, cases } = await (await fetch("/build/neighbours/cases.json")).json();

for (const { dtype, size, metric, values, indices } of cases) {
  onEachBackend(`${metric} on rows of ${size} in ${dtype}`, async (context) => {
    const all = context.fromBytes(await bytesOf(`${dtype}-${size}`), [rows + queries, size], { dtype });
    const found = await all.slice(0, rows).search(all.slice(rows), k, { metric });
    const tolerance = dtype !== "f32" && ["dot", "hamming"].includes(metric) ? 0 : 2e-6;
    // faiss gives the squares of distances.
    const expected = metric === "l2" ? values.map(Math.sqrt) : values;
    close(found.values, expected, "values", tolerance);
    let ties = 0;
    for (const [at, row] of found.indices.entries()) {
      const isTie = at % k > 0 && found.values[at] === found.values[at - 1];
      ties += isTie;
      assert(!isTie || row > found.indices[at - 1], "a tie goes to the lower row");
      // faiss breaks ties in its own way, and one at the last rank may take in any row.
      const first = at - (at % k);
      const rank = indices.slice(first, first + k).indexOf(row);
      close([expected[first + (rank < 0 ? k - 1 : rank)]], [expected[at]], `row ${row}`, tolerance);
    }
    assert(ties > 0);
  });
}

onEachBackend("the example's index has the recall that the docs give", async (context) => {
  const floats = new Float32Array(await bytesOf("f32-384"));
  const { values } = cases.find(({ dtype }) => dtype === "f32");
  const table = context.tensor(floats.subarray(0, rows * 384), [rows, 384]);
  const index = new CompactIndex(context, 384);
  index.add([...Array(rows).keys()].map(String), table);
  const bits = context.fromBytes((await index.save()).bits, table.shape, { dtype: "bit" });
  const hits = [0, 0];
  for (let query = 0; query < queries; query++) {
    const own = floats.subarray((rows + query) * 384, (rows + query + 1) * 384);
    // Some sentences repeat, so a hit is any row that is as near as the last of f32's.
    const isHit = (row) =>
      own.reduce((sum, x, at) => sum + x * floats[row * 384 + at], 0) >= values[query * k + k - 1] - 1e-6;
    hits[0] += (await bits.search(own, k, { metric: "hamming" })).indices.filter(isHit).length;
    hits[1] += (await index.search(own, k)).filter(({ id }) => isHit(Number(id))).length;
  }
  const recalls = hits.map((count) => count / (queries * k));
  assert(recalls[0] > 0.6 && recalls[1] > 0.97, `recalls of ${recalls}`);
});
