import { checkCase, checkWeights, decode, FORMATS, randomBlocks } from "../blocks.js";
import { limitedContext } from "../devices.js";
import {
  assert,
  BACKENDS,
  equal,
  fresh,
  isThorough,
  needs,
  onEachBackend,
  rejects,
  shared,
  test,
  throws,
  tune,
} from "../harness.js";
import { close, exact, generator, mapRows, permute, product, relativeError, softmax } from "../reference.js";

const DTYPES = Object.keys(FORMATS);
/** In a quick run on the GPU, each dtype gets a case or two, and between them they get all. */
const some = (cases, index, backend) =>
  backend === "cpu" || isThorough ? cases : cases.filter((_, at) => at % DTYPES.length === index % cases.length);

// These bytes are a stored format. The files must never change.
onEachBackend("the stored fixture of each dtype opens, decodes and comes back whole", async (context) => {
  const files = ["stored", "stored-with-offsets"].map(async (name) => (await fetch(`/fixtures/${name}.json`)).json());
  const cases = (await Promise.all(files)).flat();
  equal(cases.map(({ dtype }) => dtype).sort(), ["f32", "f16", "bf16", ...DTYPES].sort());
  for (const one of cases) await checkCase(context, one);
});

for (const [index, dtype] of DTYPES.entries()) {
  const { block, size } = FORMATS[dtype];

  onEachBackend(`${dtype} weights, by one row, a few and many`, async (context, backend) => {
    const cases = [
      { m: 1, k: block, n: 1 },
      { m: 1, k: 1024 + block, n: 37, activation: "silu" },
      { m: 1, k: 3 * block, n: 70, flipped: true },
      { m: 3, k: 2 * block, n: 66, skipped: 1 },
      { m: 16, k: 1280, n: 20 },
      { m: 11, k: 256, n: 133, flipped: true },
      { m: 70, k: 512, n: 68 },
      { m: 33, k: 256, n: 35, flipped: true },
      { m: 2, k: 17_152, n: 5 },
      { m: 1, k: 20_736, n: 3, skipped: 1 },
    ];
    for (const sizes of some(cases, index, backend)) await checkWeights(context, generator(index), { dtype, ...sizes });
  });

  onEachBackend(`"low" with ${dtype} is within 1e-2`, async (context, backend) => {
    if (backend === "webgpu") tune(context, { kernel: "integer" });
    const cases = [
      { m: 1, k: 1280, n: 130 },
      { m: 4, k: 512, n: 67, flipped: true, skipped: 3 },
      { m: backend === "cpu" ? 2 : 67, k: 768, n: 132 },
    ];
    const rounds = backend === "cpu" || navigator.gpu.wgslLanguageFeatures.has("packed_4x8_integer_dot_product");
    for (const sizes of some(cases, index, backend)) {
      const error = await checkWeights(context, generator(index), { dtype, precision: "low", ...sizes }, 2e-2);
      assert(error < 1e-2 && error > 2e-6 === rounds, `${error}`);
    }
  });

  onEachBackend(`${dtype} in views, writes and other operations`, async (context, backend) => {
    const random = generator(index);
    const { tensor, values, bytes } = randomBlocks(context, random, [7, block], dtype);
    const copy = context.zeros([9, block], { dtype });
    copy.write(tensor.slice(1, 4), { row: 3 });
    copy.write(copy.slice(3, 5), { row: 4 });
    const rows = (...picked) =>
      picked.flatMap((row) => (row < 0 ? Array(size).fill(0) : [...bytes.subarray(row * size, (row + 1) * size)]));
    equal(await copy.slice(1, 8).readBytes(), Uint8Array.from(rows(-1, -1, 1, 1, 2, -1, -1)));
    exact(
      await tensor
        .reshape([7 * block])
        .slice(block, 3 * block)
        .read(),
      values.subarray(block, 3 * block),
    );
    equal([tensor.slice(1).dtype, tensor.transpose().dtype], [dtype, "f32"]);
    const x = random.floats(5 * 7);
    const cases = [
      () => [tensor.transpose(), permute(values, [7, block], [1, 0])],
      () => [tensor.slice(1).softmax(), mapRows(values.subarray(block), block, softmax)],
      () => [context.tensor(x, [5, 7]).matmul(tensor), product(x, values, { m: 5, k: 7, n: block })],
      () => [tensor.mul(tensor.slice(6)), values.map((value, at) => value * values[6 * block + (at % block)])],
      () => [
        tensor.matmul(tensor, { transposeB: true }),
        product(values, values, { m: 7, k: block, n: 7, transposeB: true }),
      ],
      () => [
        context.tensor(x.subarray(0, 7), [7]).matmul(tensor, { bias: tensor.slice(0, 1).reshape([block]) }),
        product(x, values, { m: 1, k: 7, n: block, bias: values.subarray(0, block) }),
      ],
    ];
    for (const [result, expected] of some(cases, index, backend).map((make) => make()))
      close(await result.read(), expected);
  });
}

onEachBackend("weights stay packed, and come back from any offset of any buffer", async (_, backend) => {
  const context = await fresh({ backend });
  for (const dtype of DTYPES) {
    const { tensor, bytes } = randomBlocks(context, generator(1), [67, 768], dtype);
    assert(context.memory().liveBytes <= 1.01 * bytes.length, dtype);
    const file = new Uint8Array(new ArrayBuffer(bytes.length + 3, { maxByteLength: 1 << 20 }));
    file.set(bytes, 3);
    for (const given of [file.subarray(3), new DataView(file.buffer, 3), bytes.buffer]) {
      equal(await context.scope(() => context.fromBytes(given, [67, 768], { dtype }).readBytes()), bytes);
    }
    tensor.dispose();
  }
  const odd = Uint8Array.of(9, 0x80, 0x3f, 0x20, 0xc0, 0xc1, 0xff).subarray(1);
  const halves = context.fromBytes(odd, [3], { dtype: "bf16" });
  equal([await halves.read(), await halves.slice(1).readBytes()], [[1, -2.5, Number.NaN], odd.subarray(2)]);
  equal(await context.fromBytes(new Uint8Array(), [0, 32], { dtype: "q4_0" }).readBytes(), []);
});

onEachBackend("an index grows by rows of values and of tensors, within each format's error", async (context) => {
  const values = generator(2).floats(5 * 96);
  for (const [dtype, bound] of Object.entries({ bf16: 2e-3, q8_0: 5e-3, q5_0: 4e-2, q4_0: 8e-2 })) {
    const index = context.zeros([8, 96], { dtype });
    index.write([...values.subarray(0, 96)], { row: 1 });
    index.write(context.tensor(values, [5, 96]).slice(1), { row: 2 });
    const stored = await index.read();
    assert(relativeError(stored.subarray(96, 6 * 96), values) < bound, dtype);
    exact([...stored.subarray(0, 96), ...stored.subarray(6 * 96)], new Float32Array(3 * 96));
    if (FORMATS[dtype]) exact(stored, decode(dtype, await index.readBytes()));
  }
});

onEachBackend("what cannot be stored is refused with the figure, and changes nothing", async (_, backend) => {
  const context = await fresh({ backend });
  const [q4_0, q4_k, ones] = [{ dtype: "q4_0" }, { dtype: "q4_k" }, Array(64).fill(1)];
  const [table, before] = [context.tensor(ones, [2, 32], q4_0), context.memory().tensors];
  const flat = table.reshape([64]);
  for (const [call, code, pattern] of [
    [() => context.fromBytes(new Uint8Array(35), [2, 32], q4_0), "SHAPE_MISMATCH", /36 bytes for q4_0.*has 35/],
    [() => context.fromBytes(new Uint8Array(36), [32, 2], q4_0), "SHAPE_MISMATCH", /multiple of 32.*\[32, 2\]/],
    [() => context.fromBytes([1, 2], [1], { dtype: "f16" }), "INVALID_ARGUMENT", /^bytes/],
    [() => context.fromBytes(new Uint8Array(4), [1]), "INVALID_ARGUMENT", /^dtype must be one of/],
    [() => context.tensor(ones.slice(1), [63], q4_0), "SHAPE_MISMATCH", /multiple of 32/],
    [() => context.zeros([], q4_0), "SHAPE_MISMATCH", /multiple of 32/],
    [() => context.zeros([32], q4_k), "SHAPE_MISMATCH", /multiple of 256/],
    [() => context.tensor(Array(256).fill(1), [256], q4_k), "INVALID_ARGUMENT", /q4_k.*fromBytes/],
    [
      () => context.scope(() => context.zeros([256], q4_k).write(context.zeros([256]))),
      "INVALID_ARGUMENT",
      /fromBytes/,
    ],
    [() => table.write(ones.with(40, Number.NaN)), "INVALID_ARGUMENT", /values\[40\] must be finite.*is NaN/],
    [() => table.write(ones.with(3, -1 / 0)), "INVALID_ARGUMENT", /values\[3\].*-Infinity/],
    [() => table.write(ones.with(63, 6e5)), "INVALID_ARGUMENT", /524000.*600000/],
    [() => context.tensor([1e39], [1], { dtype: "bf16" }), "INVALID_ARGUMENT", /3.4e38.*1e\+39/],
    [() => context.tensor([3.4e38], [1], { dtype: "bf16" }), "INVALID_ARGUMENT", /3.39e38/],
    [() => table.reshape([4, 16]), "SHAPE_MISMATCH", /multiple of 32/],
    [() => flat.slice(16, 48), "SHAPE_MISMATCH", /multiples of 32.*16 and 48/],
    [() => flat.write([0, 0]), "SHAPE_MISMATCH", /multiples of 32/],
    [() => table.add(1, { out: table }), "INVALID_ARGUMENT", /f32/],
    [() => table.gpuBuffer(), "INVALID_ARGUMENT", /q4_0/],
  ]) {
    throws(call, code, pattern);
  }
  equal([await table.read(), context.memory().tensors], [ones, before + 1]);
  for (const bad of [Number.NaN, 1 / 0, 6e5]) {
    table.write(context.tensor(ones.slice(32).with(5, bad), [32]), { row: 1 });
    await rejects(table.readBytes(), "INVALID_ARGUMENT", /finite and at most 524000/);
    equal(await table.slice(0, 1).read(), ones.slice(32));
  }
});

onEachBackend('"low" keeps its bound on the outliers of a language model', async (context, backend) => {
  if (backend === "webgpu") tune(context, { kernel: "integer" });
  const [random, sizes] = [generator(1), { m: 3, k: 512, n: 64, transposeB: true }];
  for (const [size, every] of [
    [50, 128],
    [200, 128],
    [200, 11],
  ]) {
    const isOutlier = (at) => (at % sizes.k) % every === 5;
    const x = random.floats(3 * 512).map((value, at) => (isOutlier(at) ? size : value));
    const w = random.floats(64 * 512).map((value, at) => (isOutlier(at) ? value / size : value));
    const weights = context.tensor(w, [64, 512], { dtype: "q8_0" });
    const y = await context.tensor(x, [3, 512]).matmul(weights, { transposeB: true, precision: "low" }).read();
    const error = relativeError(y, product(x, await weights.read(), sizes));
    assert(error < 1e-2, `${error} with ${size}`);
  }
});

onEachBackend("a row that does not fit spoils itself alone, and the error names it", async (context) => {
  for (const [dtype, bad] of [
    ["q8_0", Number.NaN],
    ["f16", 1e6],
  ]) {
    const [values, table] = [generator(1).floats(40 * 64), context.zeros([42, 64], { dtype })];
    table.write(context.tensor(values.with(17 * 64 + 40, bad), [40, 64]), { row: 2 });
    const [query, only] = [
      table.gather([5]),
      (isAllowed) => Uint8Array.from({ length: 42 }, (_, row) => isAllowed(row)),
    ];
    const search = (filter) => table.search(context.tensor(values.subarray(0, 64), [64]), 1, { filter });
    const others = only((row) => row !== 19);
    const allowed = [others, context.tensor([...others], [42]), only((row) => row === 2)].map(search);
    for (const found of allowed) equal((await found).indices, [2]);
    for (const failing of [
      () => table.readBytes(),
      search,
      () => search(only((row) => row === 19)),
      () => query.read(),
    ])
      await rejects(failing(), "INVALID_ARGUMENT", /, in row 19$/);
    close(await table.slice(20, 21).read(), values.subarray(18 * 64, 19 * 64), dtype, 1e-2);
    table.write(Array(64).fill(0), { row: 19 });
    equal([(await search()).indices, (await table.read()).length], [[2], 42 * 64]);
  }
});

onEachBackend('a NaN spoils only its own row, also under "low"', async (context, backend) => {
  if (backend === "webgpu") tune(context, { kernel: "integer" });
  const x = context.tensor(
    Array(3 * 64)
      .fill(0)
      .with(70, Number.NaN),
    [3, 64],
  );
  const { tensor } = randomBlocks(context, generator(3), [4, 64], "q8_0");
  for (const precision of ["highest", "low"]) {
    equal(
      (await x.matmul(tensor, { transposeB: true, precision }).read()).map(Math.abs),
      [0, Number.NaN, 0].flatMap((value) => Array(4).fill(value)),
    );
  }
});

test("one row of any magnitude keeps its precision on the CPU", async () => {
  const [context, random, sizes] = [await shared("cpu"), generator(9), { m: 5, k: 4160, n: 1 }];
  for (const dtype of ["q8_0", "q4_0"]) {
    const { tensor, values } = randomBlocks(context, random, [sizes.m, sizes.k], dtype);
    for (const exponent of [-110, 59, 61, 110]) {
      const x = random.floats(sizes.k).map((value) => value * 2 ** exponent);
      const y = await tensor.matmul(context.tensor(x, [sizes.k])).read();
      close(y, product(values, x, sizes), `${dtype} 2^${exponent}`, 1e-5, 0);
    }
  }
});

test("a large product of weights is shared among threads, or queued", async () => {
  const context = await shared("cpu");
  await checkWeights(context, generator(4), { dtype: "q4_k", m: 130, k: 1280, n: 300 });
  await checkWeights(context, generator(5), { dtype: "q4_0", m: 4, k: 2048, n: 4300 });
});

needs("WebGPU", BACKENDS.includes("webgpu"), () => {
  test("weights larger than a binding", async () => {
    const limits = {
      maxBufferSize: 1 << 22,
      maxStorageBufferBindingSize: 1 << 16,
      maxComputeWorkgroupsPerDimension: 7,
    };
    const context = await limitedContext(limits);
    await checkWeights(context, generator(6), { dtype: "q6_k", m: 1, k: 768, n: 401 });
    await checkWeights(context, generator(7), { dtype: "q5_0", m: 1, k: 40_000, n: 3 });
    const values = generator(8).floats(3001 * 32);
    const [index, copy] = [0, 1].map(() => context.zeros([3002, 32], { dtype: "q8_0" }));
    index.write(context.tensor(values, [3001, 32]), { row: 1 });
    copy.write(index.slice(1));
    assert(relativeError(await copy.slice(0, 3001).read(), values) < 5e-3);
  });
});
