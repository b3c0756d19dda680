import { randomBlocks } from "../blocks.js";
import { randomTensor } from "../cases.js";
import { limitedContext, spyOnMemory } from "../devices.js";
import { assert, equal, fresh, needs, onEachBackend, rejects, test, traits } from "../harness.js";
import { search } from "../model-reference.js";
import { close, generator } from "../reference.js";

const METRICS = ["dot", "cosine", "l2"];
const SMALL_LIMITS = {
  maxBufferSize: 1 << 22,
  maxStorageBufferBindingSize: 1 << 16,
  maxComputeWorkgroupsPerDimension: 30,
};

/** Rows whose scores f32 cannot tell apart may come in either order. */
function verify({ values, indices, count }, table, queries, size, k, options, every = 1) {
  equal([values.length, indices.length], [0, 1].fill((queries.length / size) * count));
  for (let query = 0; query < queries.length / size; query += every) {
    const { scores, order } = search(table, queries.subarray(query * size, (query + 1) * size), options);
    const [best, rows] = [
      order.slice(0, k).map((row) => scores[row]),
      [...indices.subarray(query * count, (query + 1) * count)],
    ];
    close(values.subarray(query * count, (query + 1) * count), best, options.metric, 1e-5, 0);
    close(
      rows.map((row) => scores[row]),
      best,
      options.metric,
      1e-5,
      0,
    );
    assert(new Set(rows).size === count && rows.every((row) => options.filter?.[row] !== 0), `${rows}`);
  }
}

async function check(context, { rows, size, queries, k, dtype = "f32", allowed, metric, every }) {
  const random = generator(rows);
  const [table, stored] = dtype.startsWith("q")
    ? Object.values(randomBlocks(context, random, [rows, size], dtype))
    : randomTensor(context, random, [rows, size], dtype);
  const [asked, values] = randomTensor(context, random, queries ? [queries, size] : [size]);
  const filter =
    allowed === undefined ? undefined : Uint8Array.from({ length: rows }, () => 7 * random.chance(allowed));
  const given = filter && rows % 2 ? context.tensor([...filter], [rows]) : filter;
  verify(await table.search(asked, k, { metric, filter: given }), stored, values, size, k, { metric, filter }, every);
}

for (const metric of METRICS) {
  onEachBackend(`search by ${metric} matches f64`, async (context) => {
    for (const spec of [
      { rows: 5, size: 1, k: 9 },
      { rows: 3001, size: 70, k: 10, allowed: 0.5 },
      { rows: 700, size: 36, queries: 37, k: 40, dtype: "f16", allowed: 0.03 },
      { rows: 300, size: 64, queries: 3, k: 5, dtype: "q8_0" },
      { rows: 50, size: 2, queries: 9, k: 3, allowed: 0 },
    ]) {
      await check(context, { ...spec, metric });
    }
  });
}

onEachBackend("l2 has a recall of 1 far from the origin, in clusters far apart", async (context) => {
  const random = generator(1);
  for (const size of [2, 48]) {
    const centres = [
      [40.7, -74],
      [-33.9, 151.2],
    ];
    const points = random.floats(1500 * size, 0.01).map((x, at) => x + centres[Math.floor(at / size) % 2][at % 2]);
    const table = context.tensor(points, [1500, size]);
    const { values, indices } = await table.search(table, 15, { metric: "l2" });
    for (let point = 0; point < 1500; point += 13) {
      const { order } = search(points, points.subarray(point * size, (point + 1) * size), { metric: "l2" });
      equal(
        [values[point * 15], indices.slice(point * 15, (point + 1) * 15).sort()],
        [0, Uint32Array.from(order.slice(0, 15)).sort()],
      );
    }
  }
});

onEachBackend("ties, NaN, zero rows and extreme lengths", async (context) => {
  const table = context.tensor([Number.NaN, 0, 3e-30, 4e-30, 0, 0, 4e30, 3e30, -1, 0, -1, 0], [6, 2]);
  const [query, filter] = [context.tensor([5, 0], [2]), Uint8Array.of(1, 0, 1, 0, 1, 1)];
  const cosines = await table.search(query, 6, { metric: "cosine" });
  equal(
    [cosines.indices, cosines.values.map((x) => Math.round(x * 1e5))],
    [
      [3, 1, 2, 4, 5, 0],
      [8e4, 6e4, 0, -1e5, -1e5, Number.NaN],
    ],
  );
  equal(await table.search(query, 5, { metric: "l2", filter }), {
    values: [5, 6, 6, Number.NaN],
    indices: [2, 4, 5, 0],
    count: 4,
  });
  equal(await table.search(context.zeros([0, 2]), 5, { filter }), { values: [], indices: [], count: 4 });
  for (const [rows, k] of [
    [table, 0],
    [table.slice(6), 3],
  ])
    equal(await rows.search(query, k), { values: [], indices: [], count: 0 });
});

onEachBackend("search names a bad argument, and leaves no tensor behind", async (_, backend) => {
  const context = await fresh({ backend });
  const [table, query] = [context.zeros([4, 3]), context.zeros([3])];
  const before = context.memory().tensors;
  await rejects(query.search(query, 1), "SHAPE_MISMATCH", /table must be \[rows, size\].* \[3\]/);
  await rejects(
    context.scope(() => table.search(table.transpose(), 1)),
    "SHAPE_MISMATCH",
    /\[queries, 3\].* \[3, 4\]/,
  );
  await rejects(table.search(query, 1, { filter: new Uint8Array(3) }), "SHAPE_MISMATCH", /each of 4 rows.* \[3\]/);
  await rejects(table.search("near", 1), "INVALID_ARGUMENT", /^queries must be/);
  await rejects(table.search(query, -1), "INVALID_ARGUMENT", /^k must be/);
  await rejects(table.search(query, 1, { metric: "euclidean" }), "INVALID_ARGUMENT", /"l2"/);
  for (const filter of [null, [1, 1, 1, 1]])
    await rejects(
      table.search(query, 1, { filter }),
      "INVALID_ARGUMENT",
      /^filter must be a tensor, a Uint8Array of flags or a Uint32Array/,
    );
  await table.search(query, 1, { filter: new Uint8Array(4), metric: "cosine" });
  equal(context.memory().tensors, before);
});

/** A context, and sizes for which its searches take many steps. */
const inSteps = async (backend) =>
  backend === "cpu"
    ? [await fresh({ backend }), { rows: 70_001, size: 12, queries: 300 }]
    : [await limitedContext(SMALL_LIMITS), { rows: 1001, size: 12, queries: 150 }];

onEachBackend("a search in many steps is exact, and equal rows tie across them", async (_, backend) => {
  const [context, sizes] = await inSteps(backend);
  await check(context, { ...sizes, k: 200, metric: "l2", allowed: 0.9, every: 149 });
  await check(context, { ...sizes, k: 4, metric: "cosine", every: 149 });
  const random = generator(2);
  const table = context.zeros([sizes.rows, 12]).add(context.tensor(random.floats(12), [12]));
  const { indices } = await table.search(context.tensor(random.floats(130 * 12), [130, 12]), 3);
  equal(indices, Array(130).fill([0, 1, 2]).flat());
});

onEachBackend("a search sees its tensors as they were, reports progress and can be stopped", async (_, backend) => {
  const [context, { rows, size, queries }] = await inSteps(backend);
  const [[table, stored], [asked, values]] = [rows, queries].map((height) =>
    randomTensor(context, generator(height), [height, size]),
  );
  const [controller, heard, reason] = [new AbortController(), [], new Error("enough")];
  const onProgress = (done) => done > 0 && controller.abort(reason);
  assert((await table.search(asked, 2, { signal: controller.signal, onProgress }).catch((error) => error)) === reason);
  const first = table.search(asked, 2, { onProgress: (done) => heard.push(done) });
  asked.mul(-1, { out: asked });
  const second = table.search(asked, 2);
  table.write(new Float32Array(size).fill(99), { row: rows - 1 });
  const third = table.slice(0, rows - 1).search(asked, 2);
  context.dispose();
  const opposite = values.map((x) => -x);
  verify(await first, stored, values, size, 2, {}, 149);
  verify(await second, stored, opposite, size, 2, {}, 149);
  verify(await third, stored.subarray(0, -size), opposite, size, 2, {}, 149);
  assert(
    heard.length > 4 && heard.at(-1) === 1 && heard.every((done, at) => at === 0 || done > heard[at - 1]),
    `${heard}`,
  );
});

needs("a real GPU", traits.has("real-gpu"), () => {
  test("the neighbours of 100,000 points take under 256 MiB beyond the table", async () => {
    const context = await fresh({ backend: "webgpu" });
    const [table, points] = randomTensor(context, generator(3), [100_000, 64]);
    const memory = spyOnMemory();
    verify(await table.search(table, 15, { metric: "l2" }), points, points, 64, 15, { metric: "l2" }, 33_333);
    assert(memory.peak < 2 ** 28, `${memory.peak} bytes`);
  });
});

onEachBackend("a row's cosine with itself is at most 1", async (context) => {
  using table = context.tensor(generator(1).floats(200 * 384), [200, 384]);
  const { values } = await table.search(table, 1, { metric: "cosine" });
  assert(values.every((value) => value <= 1 && value > 0.99999));
});

onEachBackend("a filter that allows few rows gives what one that allows more does", async (context) => {
  const random = generator(2);
  using table = context.tensor(random.floats(3001 * 32), [3001, 32], { dtype: "q8_0" });
  using queries = context.tensor(random.floats(2 * 32), [2, 32]);
  // The filter starts at an odd byte, and allows the last row.
  const few = Uint8Array.from({ length: 3002 }, (_, at) => at % 300 === 1).subarray(1);
  using asTensor = context.tensor([...few], [3001]);
  for (const metric of ["dot", "cosine", "l2"]) {
    const all = await table.search(queries, 3001, { metric });
    const kept = [...all.indices.keys()].filter((at) => few[all.indices[at]]);
    for (const filter of [few, asTensor]) {
      const { values, indices, count } = await table.search(queries, 20, { metric, filter });
      equal([count, indices], [11, kept.map((at) => all.indices[at])]);
      close(
        values,
        kept.map((at) => all.values[at]),
      );
    }
  }
  equal((await table.search(queries, 5, { filter: new Uint8Array(3001) })).count, 0);
});

onEachBackend("a narrow filter may start at any byte, and allow the first and the last rows", async (context) => {
  for (const [offset, rows] of [
    [0, 64],
    [1, 99],
    [2, 1],
    [3, 45],
    [5, 16_385],
  ]) {
    const table = context.tensor(Array.from({ length: rows }, (_, row) => [-row]));
    const [filter, allowed] = [
      new Uint8Array(offset + rows + 9)
        .fill(1)
        .subarray(offset, offset + rows)
        .fill(0),
      [...new Set([0, rows >> 1, rows - 1])],
    ];
    for (const row of allowed) filter[row] = 128;
    equal((await table.search([1], 9, { filter })).indices, allowed);
  }
});

onEachBackend("l2 finds the order and the distances where squares leave the range of f32", async (context) => {
  const search = (rows, query) =>
    context.scope(() => context.tensor(rows).search(query, rows.length, { metric: "l2" }));
  for (const unit of [1e20, 1e-20, 1e37, 1e-35]) {
    const { indices, values } = await search(
      [3, 0, 2, 1].map((step) => [3 * step * unit, -4 * step * unit, 1]),
      [0, 0, 1],
    );
    equal(indices, [1, 3, 2, 0]);
    close(
      values.map((value) => value / unit),
      [0, 5, 10, 15],
      `${unit}`,
      1e-6,
    );
  }
  const mixed = await search([[2e25], [1], [2e-25], [1e25], [1e-25], [Infinity]], [0]);
  equal([mixed.indices, mixed.values[5]], [[4, 2, 1, 3, 0, 5], Infinity]);
});
