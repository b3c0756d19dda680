// `Tensor.search`: its options, its filter and its results.

import { type Handle, type Metric, wasm } from "../loading/wasm.js";
import type { Dtype, Shape, Tensor } from "../types.js";
import { index, invalid, keyOf, options } from "./arguments.js";
import { describe, kindOf } from "./describe.js";
import { encodeIndices } from "./indices.js";
import { flatten } from "./nested.js";
import { Progress } from "./progress.js";
import { stateOf, type TensorState } from "./tensor-state.js";
import { attached, isBytes, toSingles } from "./values.js";

/** The dot product of two rows of signs tells how many of them differ. */
const METRICS = { dot: "Dot", cosine: "Cosine", l2: "L2", hamming: "Dot" } satisfies Record<
  string,
  keyof typeof Metric
>;

const FILTERS = "a tensor, a Uint8Array of flags or a Uint32Array of rows";

/** Fills the ranks for which a filter leaves no row. */
const NO_ROW = 0xffffffff;

/** Copying a row takes several times as long as scoring it. */
const LEAST_SPARSITY = 8;

type Found = Awaited<ReturnType<Tensor["search"]>>;

/** Lists the rows that a filter allows, unless they are too many to be worth copying out of the table. */
function fewRows(filter: Uint8Array | Float32Array): Uint32Array | undefined {
  const flags = filter.BYTES_PER_ELEMENT === 1 ? filter : new Uint8Array(filter.length);
  for (let row = 0; flags !== filter && row < flags.length; row++) flags[row] = Number(filter[row] !== 0);
  const bits = wasm.listFlagged(flags, Math.floor(flags.length / LEAST_SPARSITY));
  return bits && new Uint32Array(bits.buffer, 0, bits.length);
}

/**
 * Takes `k` scores and the bits of as many indices for each query. Only the first `queries` are kept. If the rows were
 * `listed`, the indices are places in that list.
 */
function found(
  [scores, indexBits]: [Float32Array<ArrayBuffer>, Float32Array<ArrayBuffer>],
  queries: number,
  k: number,
  asValue: ((score: number) => number) | undefined,
  listed: Uint32Array | undefined,
): Found {
  let [values, indices] = [scores, new Uint32Array(indexBits.buffer)];
  const missing = indices.subarray(0, k).indexOf(NO_ROW);
  const count = missing < 0 ? k : missing;
  if (values.length > queries * count) {
    for (let query = 1; query < queries; query++) {
      for (const array of [values, indices]) array.copyWithin(query * count, query * k, query * k + count);
    }
    [values, indices] = [values.slice(0, queries * count), indices.slice(0, queries * count)];
  }
  for (let at = 0; asValue && at < values.length; at++) values[at] = asValue(values[at] as number);
  for (let at = 0; listed && at < indices.length; at++) indices[at] = listed[indices[at] as number] as number;
  return { values, indices, count };
}

/** Gives each row once and in order, so that ties go as they do in the whole table. */
function listedRows(filter: Uint32Array, rows: number): Uint32Array {
  const bad = attached("filter", filter).findIndex((row) => row >= rows);
  if (bad >= 0) throw invalid(`filter[${bad}]`, `under ${rows}, the number of rows`, filter[bad]);
  const sorted = Uint32Array.from(filter).sort();
  return sorted.filter((row, at) => row !== sorted[at - 1]);
}

function valueFor(metric: keyof typeof METRICS, size: number): ((score: number) => number) | undefined {
  if (metric === "hamming") return (dot) => (size - dot) / 2;
  // Rounding can take a cosine just past 1, where `Math.acos` gives NaN.
  if (metric === "cosine") return (cosine) => Math.max(-1, Math.min(cosine, 1));
  return metric === "l2" ? Math.abs : undefined;
}

/** Flat values are one query, or a whole number of them. Those that a table of bytes could hold become bytes. */
function plainQueries(queries: unknown, size: number, dtype: Dtype): [Float32Array | Int8Array, Shape] {
  if (!Array.isArray(queries) && !ArrayBuffer.isView(queries))
    throw invalid("queries", "a tensor or an array", queries);
  const [values, given] = flatten("queries", queries, dtype === "i8" || dtype === "bit" ? dtype : "f32");
  const count = values.length / size;
  const shape = given.length === 1 && Number.isInteger(count) ? [count, size] : given;
  if (isBytes(values)) return [values, shape];
  const floats = toSingles("queries", values);
  const areBytes = dtype === "i8" && floats.every((value) => (value << 24) >> 24 === value);
  return [areBytes ? new Int8Array(floats) : floats, shape];
}

export async function search(
  table: TensorState,
  { shape: [rows = 0, size = 0], dtype }: Tensor,
  queries: unknown,
  k: unknown,
  given: unknown,
): Promise<Found> {
  const checked = options(given, ["metric", "filter", "signal", "onProgress"]);
  const [metric, progress] = [keyOf("metric", checked.metric, METRICS) ?? "dot", new Progress(checked)];
  if (metric === "hamming" && dtype !== "bit") {
    const came = `${dtype}. To keep only its signs, write it to zeros(shape, { dtype: "bit" })`;
    throw invalid("the table's dtype", '"bit" for the metric "hamming"', dtype, came);
  }
  const [handle, wanted] = [table.live(), index("k", k)];
  const [plain, shape] = stateOf(queries) ? [undefined, (queries as Tensor).shape] : plainQueries(queries, size, dtype);
  const [count = 1, width = 0] = [1, ...shape].slice(-2);
  progress.throwIfStopped();
  const temporary: Handle[] = [];
  const upload = (values: Float32Array | Int8Array, axes: Shape = [values.length]) =>
    temporary[temporary.push(table.owner.upload(values, axes, isBytes(values) ? "i8" : "f32")) - 1] as Handle;
  let best: ReturnType<typeof wasm.search>;
  let listed: Uint32Array | undefined;
  try {
    const asked = plain ? upload(plain, shape) : table.operand("queries", queries);
    const bytes = kindOf(checked.filter) === "Uint8Array" && attached("filter", checked.filter as Uint8Array);
    if (kindOf(checked.filter) === "Uint32Array") listed = listedRows(checked.filter as Uint32Array, rows);
    if (Array.isArray(checked.filter)) {
      const advice = "Pass Uint32Array.from(filter) if it lists rows, or Uint8Array.from(filter) if it flags each";
      throw invalid("filter", FILTERS, checked.filter, describe(checked.filter, advice));
    }
    const isTensor = !bytes && !listed && checked.filter !== undefined;
    let filter = isTensor ? table.operand("filter", checked.filter, FILTERS) : 0;
    const values = isTensor ? wasm.peek(filter) : bytes;
    if (values && values.length === rows) listed = fewRows(values);
    if (listed) filter = upload(encodeIndices(listed, rows));
    else if (bytes) filter = upload(new Float32Array(bytes));
    // Even with no queries, `count` tells how many rows are allowed.
    const atLeastOne = count === 0 && wasm.rank(asked) === 2 ? upload(new Float32Array(width)) : asked;
    const measure = wasm.Metric[METRICS[metric]];
    best = wasm.search(
      handle,
      atLeastOne,
      wanted,
      measure,
      metric === "hamming",
      filter,
      Boolean(listed),
      progress.checkpoint,
    );
  } finally {
    for (const uploaded of temporary) wasm.free(uploaded);
  }
  const arrays = await best.finally(() => progress.throwIfStopped());
  progress.checkpoint(1);
  progress.throwIfStopped();
  return found(arrays, count, Math.min(wanted, listed?.length ?? rows), valueFor(metric, size), listed);
}
