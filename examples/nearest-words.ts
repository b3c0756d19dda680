// Finds the nearest words in the 30,522 × 384 embedding table of all-MiniLM-L6-v2.

import { createContext } from "tilemul";
import { dot, ensure, print, toMatrix } from "./check.js";
import { EMBEDDINGS, openModel, rowsOf, WIDTH } from "./model/minilm.js";

const { weights, vocabulary } = await openModel();
const { values, shape } = await weights(EMBEDDINGS);
const queries = [vocabulary.indexOf("river"), ...Array.from({ length: 99 }, (_, index) => 2000 + 283 * index)];

using context = await createContext({ backend: "webgpu" });

async function nearest(dtype: "f32" | "f16"): Promise<Uint32Array> {
  using index = context.zeros(shape, { dtype });
  const best = context.scope(() => {
    index.write(context.tensor(values, shape).normalize());
    const asked = context.tensor(rowsOf(values, queries), [queries.length, WIDTH]).normalize();
    return asked.matmul(index, { transposeB: true }).topk(10);
  });
  return (await best).indices;
}

const [full, half] = [toMatrix(await nearest("f32"), 10), toMatrix(await nearest("f16"), 10)];
print(`Nearest to river: ${full[0]?.map((row) => vocabulary[row]).join(", ")}.`);

const unit = toMatrix(values, WIDTH).map((row) => {
  const length = Math.sqrt(dot(row, row));
  return row.map((value) => value / length);
});
let [exact, kept] = [0, 0];
for (const [index, query] of queries.entries()) {
  const scores = Float64Array.from(unit, (row) => dot(row, unit[query] as number[]));
  const best = scores.toSorted().slice(-10).reverse();
  // Scores closer than f32 can tell apart may come in either order.
  exact += full[index]?.filter((row, rank) => Math.abs(Number(scores[row]) - Number(best[rank])) < 1e-6).length ?? 0;
  kept += half[index]?.filter((row) => Number(scores[row]) >= Number(best[9])).length ?? 0;
}
ensure(exact === 1000, `${exact} of the 1000 results equal those of an f64 search.`);
ensure(kept >= 990, `With an f16 table, ${kept} of them are found.`);
