// Tables of bytes and bits: their values, their exact scores, lists of rows, and rows that keep their dtype.

import { FORMATS, randomBlocks } from "../blocks.js";
import { limitedContext, patch } from "../devices.js";
import {
  after,
  assert,
  BACKENDS,
  equal,
  fresh,
  isThorough,
  needs,
  onEachBackend,
  rejects,
  test,
  throws,
} from "../harness.js";
import { search } from "../model-reference.js";
import { close, count, exact, generator, permute, product } from "../reference.js";
import { countJobs, withWorkers } from "../workers.js";

const INTEGERS = ["i8", "bit"];
const metricsOf = (dtype) => ["dot", "cosine", "l2", ...(dtype === "bit" ? ["hamming"] : [])];

function randomValues(random, dtype, length) {
  return Float32Array.from({ length }, () => (dtype === "i8" ? random.int(-128, 127) : random.pick([-1, 1])));
}

/** Gives a view that starts `skipped` rows into its storage, and its values. */
function randomTable(context, random, dtype, [rows, size], skipped = 0) {
  const values = randomValues(random, dtype, (rows + 2 * skipped) * size);
  const whole = context.tensor(values, [rows + 2 * skipped, size], { dtype });
  return [whole.slice(skipped, skipped + rows), values.subarray(skipped * size, (skipped + rows) * size)];
}

/** Except for a cosine, which is rounded, the order must be the same to the last tie. */
function verify({ values, indices, count }, table, queries, size, k, metric, allowed) {
  const filter = allowed && Uint8Array.from({ length: table.length / size }, (_, row) => Number(allowed.includes(row)));
  for (let query = 0; query < queries.length / size; query++) {
    const own = queries.subarray(query * size, (query + 1) * size);
    const { scores, order } = search(table, own, { metric: metric === "hamming" ? "dot" : metric, filter });
    const best = order.slice(0, k);
    const rows = [...indices.subarray(query * count, (query + 1) * count)];
    const found = values.subarray(query * count, (query + 1) * count);
    const label = `${metric}, size ${size}`;
    const isExact = metric === "dot" || metric === "hamming";
    const reported = (row) => (metric === "hamming" ? (size - scores[row]) / 2 : Math.fround(scores[row]));
    close(found, best.map(reported), label, isExact ? 0 : 1e-6);
    if (isExact) equal(rows, best, label);
    else close(rows.map(reported), best.map(reported), label, 1e-6);
  }
}

async function checkScores(context, dtype, metric, { rows, bytes, queries, k = 7, skipped = 0 }) {
  const random = generator(rows + bytes);
  const size = dtype === "bit" ? 8 * bytes : bytes;
  const [table, stored] = randomTable(context, random, dtype, [rows, size], skipped);
  const [asked, values] = randomTable(context, random, dtype, [queries, size], skipped);
  verify(await table.search(asked, k, { metric }), stored, values, size, k, metric);
}

// These bytes are a stored format, and were packed by NumPy. The file must never change.
onEachBackend("the stored fixtures of bytes and bits open, decode and come back whole", async (context) => {
  const cases = await (await fetch("/fixtures/stored-integers.json")).json();
  equal(
    cases.map(({ dtype }) => dtype),
    INTEGERS,
  );
  for (const { dtype, shape, bytes, values, source } of cases) {
    const opened = context.fromBytes(Uint8Array.from(bytes), shape, { dtype });
    equal([await opened.read(), await opened.readBytes()], [values, bytes]);
    equal(await context.tensor(source, shape, { dtype }).readBytes(), bytes);
    const written = context.zeros(shape, { dtype });
    written.write(context.tensor(source, shape));
    equal(await written.readBytes(), bytes);
  }
});

onEachBackend("i8 rounds ties to even, and refuses what does not fit with nothing lost", async (context) => {
  const edges = [0.5, 1.5, -2.5, 127.49, -128.5, -0.2];
  const table = context.tensor(edges, [2, 3], { dtype: "i8" });
  equal(await table.read(), [0, 2, -2, 127, -128, 0]);
  for (const bad of [127.5, -128.6, Number.NaN, Infinity]) {
    throws(
      () => table.write([1, bad, 3]),
      "INVALID_ARGUMENT",
      /^values\[1\] must be from -128 to 127 to fit i8, but is/,
    );
    const spoilt = context.zeros([2, 3], { dtype: "i8" });
    spoilt.write(context.tensor([...edges.slice(0, 4), bad, 0], [2, 3]));
    await rejects(spoilt.read(), "INVALID_ARGUMENT", /from -128 to 127 to fit i8.*row 1/);
    equal(await spoilt.slice(0, 1).read(), [0, 2, -2]);
  }
  table.write(Int8Array.of(9, -128, 5, 6, 0).subarray(1, 4), { row: 1 });
  equal(await table.read(), [0, 2, -2, -128, 5, 6]);
  const bytes = Int8Array.of(1, -2, 3, -4, 5, -6);
  for (const args of [[bytes, [2, 3]], [[bytes.subarray(0, 3), bytes.subarray(3)]], [{ data: bytes, shape: [2, 3] }]]) {
    equal(await context.tensor(...args, { dtype: "i8" }).toArray(), [
      [1, -2, 3],
      [-4, 5, -6],
    ]);
  }
});

onEachBackend("rows are scaled and written as i8 in one scope", async (context) => {
  const table = context.zeros([2, 3], { dtype: "i8" });
  context.scope(() => {
    const rows = context.tensor([0.1, -0.4, 0.3, 8, 0, -2], [2, 3]);
    table.write(rows.div(rows.abs().max(1, { keepDims: true })).mul(127));
  });
  equal(await table.read(), [32, -127, 95, 127, 0, -32]);
});

onEachBackend("a bit is 1 for a value over 0, and its rows are whole bytes", async (context) => {
  const values = [1e-42, 0, -0, Number.NaN, Infinity, -Infinity, -1e-42, 3];
  const signs = [1, -1, -1, -1, 1, -1, -1, 1];
  const table = context.tensor([values.with(0, 1e-300).with(7, 1e300), values], { dtype: "bit" });
  equal(
    [await table.toArray(), await table.readBytes()],
    [
      [signs, signs],
      [0b10001001, 0b10001001],
    ],
  );
  const written = context.zeros([3, 8], { dtype: "bit" });
  written.write(context.tensor(values), { row: 1 });
  equal(await written.readBytes(), [0, 0b10001001, 0]);
  throws(() => context.zeros([2, 12], { dtype: "bit" }), "SHAPE_MISMATCH", /multiple of 8 for bit/);
  throws(() => context.tensor(Uint8Array.of(7), [8], { dtype: "bit" }), "INVALID_ARGUMENT", /use fromBytes/);
  throws(() => context.zeros([4e6, 1024], { dtype: "bit" }), "TOO_LARGE", /4e9/);
});

for (const dtype of INTEGERS) {
  const size = dtype === "bit" ? 24 : 3;

  onEachBackend(`rows of three bytes of ${dtype} are written and read at any place`, async (context) => {
    const random = generator(3);
    const [table, values] = randomTable(context, random, dtype, [9, size], 1);
    for (const row of [0, 1, 2, 3, 7]) {
      const [source, own] = randomTable(context, random, dtype, [1 + (row % 2), size], row);
      if (row % 3 === 0) table.write(source, { row });
      else if (row % 3 === 1) table.writeBytes(await source.readBytes(), { row });
      else table.write(own, { row });
      values.set(own, row * size);
      equal(await table.read(), values);
    }
  });

  onEachBackend(`${dtype} is an operand like any other`, async (context) => {
    const random = generator(4);
    const [n, k] = [37, dtype === "bit" ? 72 : 67];
    const [table, values] = randomTable(context, random, dtype, [n, k], 1);
    for (const m of [1, 30]) {
      const [x, y] = [random.integers(m * k), random.integers(m * n)];
      const turned = context.tensor(x, [m, k]).matmul(table, { transposeB: true });
      exact(await turned.read(), product(x, values, { m, k, n, transposeB: true }));
      exact(await context.tensor(y, [m, n]).matmul(table).read(), product(y, values, { m, k: n, n: k }));
    }
    exact(await table.transpose().read(), permute(values, [n, k], [1, 0]));
    exact(
      await table.mul(2).read(),
      values.map((value) => 2 * value),
    );
    exact(await table.gather([5]).read(), values.subarray(5 * k, 6 * k));
    equal(
      await table.sum().item(),
      values.reduce((sum, value) => sum + value),
    );
  });

  for (const [index, metric] of metricsOf(dtype).entries()) {
    onEachBackend(`${metric} of two ${dtype} is exact, for rows of any length`, async (context, backend) => {
      const cases = [
        { rows: 1300, bytes: 1, queries: 1, k: 300 },
        { rows: 700, bytes: 48, queries: 6 },
        { rows: 333, bytes: 129, queries: 2, skipped: 1 },
        { rows: 70, bytes: 1056, queries: 1, skipped: 2 },
        { rows: 600, bytes: 67, queries: 1, skipped: 3 },
        { rows: 150, bytes: 384, queries: 9 },
      ];
      const some = backend === "cpu" || isThorough ? cases : cases.filter((_, at) => at % 2 === index % 2);
      for (const spec of some) await checkScores(context, dtype, metric, spec);
    });
  }

  onEachBackend(`floats can be the queries of a table of ${dtype}`, async (context) => {
    const random = generator(5);
    const [table, stored] = randomTable(context, random, dtype, [200, 80], 1);
    const queries = random.floats(2 * 80, 3);
    for (const metric of ["dot", "cosine", "l2"]) {
      const { values, indices } = await table.search(queries, 3, { metric });
      const { scores, order } = search(stored, queries.subarray(80), { metric });
      equal(indices.subarray(3), order.slice(0, 3), metric);
      close(
        values.subarray(3),
        order.slice(0, 3).map((row) => scores[row]),
        metric,
      );
    }
  });
}

onEachBackend("sums of bytes stay exact past 2^24 and past 2^31", async (context) => {
  const size = 140_000;
  const table = context.tensor(
    new Int8Array(3 * size)
      .fill(-128, 0, size)
      .fill(127, size, 1.5 * size)
      .fill(-127, 1.5 * size, 2 * size - 1),
    [3, size],
    { dtype: "i8" },
  );
  const query = new Int8Array(size).fill(-128);
  equal(await table.search(query, 3), { values: [128 * 128 * size, 0, -128 * 127], indices: [0, 2, 1], count: 3 });
  equal((await table.search([...query], 1, { metric: "l2" })).values, [0]);
  const square = context.tensor(
    [
      [3, 4, 12],
      [0, 0, 0],
    ],
    { dtype: "i8" },
  );
  equal((await square.search([0, 0, 0], 2, { metric: "l2" })).values, [0, 13]);
  equal((await square.search([0, 0, 0], 2, { metric: "cosine" })).values, [0, 0]);
});

onEachBackend("hamming takes the signs of any query, and only a table of bits", async (context) => {
  const table = context.fromBytes(Uint8Array.of(0b11110000, 0b10110000, 0b11110000), [3, 8], { dtype: "bit" });
  const query = [0.5, 9, 1e-3, 2, 0, -1, Number.NaN, -7];
  for (const given of [query, context.tensor(query, { dtype: "f16" }), table.slice(2)]) {
    equal(await table.search(given, 3, { metric: "hamming" }), { values: [0, 0, 1], indices: [0, 2, 1], count: 3 });
  }
  await rejects(table.search([1, 2, 3], 1, { metric: "hamming" }), "SHAPE_MISMATCH", /queries must be \[8\]/);
  await rejects(table.search(Uint8Array.of(240), 1, { metric: "hamming" }), "INVALID_ARGUMENT", /use fromBytes/);
  await rejects(context.zeros([2, 8]).search(query, 1, { metric: "hamming" }), "INVALID_ARGUMENT", /"bit".*but is f32/);
});

onEachBackend("a list of rows is a filter, in any order and with repeats", async (context) => {
  const random = generator(6);
  const list = Uint32Array.from({ length: 60 }, () => random.int(0, 499));
  for (const [dtype, metric] of [
    ["i8", "dot"],
    ["bit", "hamming"],
  ]) {
    const [table, stored] = randomTable(context, random, dtype, [500, 24], 1);
    const queries = randomValues(random, dtype, 48);
    const given = list.slice();
    const found = table.search(queries, 99, { metric, filter: given });
    given.fill(0);
    verify(await found, stored, queries, 24, 99, metric, list);
    equal((await found).count, new Set(list).size);
    equal((await table.search(queries, 5, { filter: new Uint32Array() })).count, 0);
    await rejects(
      table.search(queries, 5, { filter: Uint32Array.of(3, 500) }),
      "INVALID_ARGUMENT",
      /^filter\[1\] must be under 500/,
    );
  }
});

onEachBackend("with keepDtype, rows keep their bytes", async (context, backend) => {
  const random = generator(7);
  const rows = [4, 0, 0, 3, 1];
  const coded = backend === "cpu" || isThorough ? Object.keys(FORMATS) : ["q5_0"];
  for (const dtype of ["f32", "f16", ...INTEGERS, ...coded]) {
    const shape = [2, 6, 3 * (FORMATS[dtype]?.block ?? (dtype === "bit" ? 8 : 1))];
    const whole = FORMATS[dtype]
      ? randomBlocks(context, random, shape, dtype).tensor
      : context.tensor(random.floats(count(shape), 99), shape, { dtype });
    const bytes = await whole.readBytes();
    const length = bytes.length / 12;
    const picked = (list) => list.flatMap((row) => [...bytes.subarray(row * length, (row + 1) * length)]);
    const table = whole.reshape([12, -1]).slice(1);
    for (const indices of [rows, context.tensor(rows)]) {
      const kept = table.gather(indices, { keepDtype: true });
      equal([kept.dtype, await kept.readBytes()], [dtype, picked(rows.map((row) => row + 1))]);
    }
    equal(await whole.gather([5, 2], { axis: 1, keepDtype: true }).readBytes(), picked([5, 2, 11, 8]));
    equal(table.gather([], { keepDtype: true }).shape, [0, shape[2]]);
    const bad = table.gather(context.tensor([0, 1, 11]), { keepDtype: true });
    await rejects(
      bad.slice(2).readBytes(),
      "INVALID_ARGUMENT",
      /indices must be whole numbers from 0 to 10, but one was 11$/,
    );
  }
  const bits = context.zeros([2, 16], { dtype: "bit" });
  throws(() => bits.gather([0], { axis: -1, keepDtype: true }), "INVALID_ARGUMENT", /must not be the last/);
});

onEachBackend("a table of bits may hold more values than an operation takes", async (context) => {
  const rows = 530_000;
  const table = context.zeros([rows, 1024], { dtype: "bit" });
  const query = Float32Array.from({ length: 1024 }, (_, at) => Number(at % 3 === 0));
  table.write(query, { row: rows - 2 });
  const rest = table.gather(
    Uint32Array.from({ length: rows - 1 }, (_, row) => row + 1),
    { keepDtype: true },
  );
  table.dispose();
  equal(await rest.search(query, 2, { metric: "hamming" }), { values: [0, 342], indices: [rows - 3, 0], count: 2 });
  rest.dispose();
});

test("workers score integers and floats with the bits of one thread", async () => {
  const { context, createContext } = await withWorkers(3);
  const alone = await createContext({ backend: "cpu", threads: 1 });
  after(() => alone.dispose());
  const sent = countJobs();
  for (const [dtype, metric, queries] of [
    ["i8", "l2", 200],
    ["bit", "hamming", 200],
    ["f16", "cosine", 2],
  ]) {
    const values = generator(8).floats((40_000 + queries) * 256, 99);
    const searcher = (own) => {
      const all = own.tensor(values, [40_000 + queries, 256], { dtype });
      return () => all.slice(queries).search(all.slice(0, queries), 5, { metric });
    };
    const expected = await searcher(alone)();
    const before = sent.jobs;
    const shared = searcher(context);
    for (let turn = 0; turn < 3; turn++) equal(await shared(), expected, dtype);
    assert(sent.jobs > before, `no worker scored ${dtype}`);
  }
});

needs("WebGPU", BACKENDS.includes("webgpu"), () => {
  test("tables of integers may be larger than a binding", async () => {
    const context = await limitedContext({
      maxBufferSize: 1 << 20,
      maxStorageBufferBindingSize: 1 << 13,
      maxComputeWorkgroupsPerDimension: 9,
    });
    await checkScores(context, "bit", "hamming", { rows: 3000, bytes: 7, queries: 3, skipped: 1 });
    // A row that no binding holds is scored as floats are.
    await checkScores(context, "bit", "hamming", { rows: 3, bytes: 9000, queries: 1 });
    const random = generator(9);
    const [table, values] = randomTable(context, random, "i8", [3000, 7], 1);
    const rows = Array.from({ length: 2500 }, () => random.int(0, 2999));
    exact(
      await table.gather(rows, { keepDtype: true }).read(),
      rows.flatMap((row) => [...values.subarray(7 * row, 7 * row + 7)]),
    );
  });

  test("bytes are scored where WGSL has no packed dot product", async () => {
    patch(navigator.gpu.wgslLanguageFeatures, "has", () => false);
    const shaders = [];
    patch(GPUDevice.prototype, "createShaderModule", (original, descriptor) => {
      shaders.push(descriptor.code);
      return original(descriptor);
    });
    await checkScores(await fresh({ backend: "webgpu" }), "i8", "cosine", { rows: 99, bytes: 80, queries: 2 });
    assert(shaders.some((code) => code.includes("chunk_dot")) && !shaders.join().includes("dot4I8Packed("));
  });

  test("a miscompiled kernel for integers is caught by its known answer", async () => {
    patch(GPUDevice.prototype, "createShaderModule", (original, { code }) =>
      original({ code: code.replace("countOneBits(a ^ b)", "countOneBits((a ^ b) >> vec4u(1u))") }),
    );
    const table = (await fresh({ backend: "webgpu" })).zeros([5, 64], { dtype: "bit" });
    await rejects(table.search(new Float32Array(64), 1, { metric: "hamming" }), "GPU_ERROR", /search/);
  });
});
