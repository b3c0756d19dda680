import { randomBlocks } from "../blocks.js";
import { randomTensor } from "../cases.js";
import { limitedContext, spy } from "../devices.js";
import { assert, BACKENDS, equal, needs, onEachBackend, rejects, shared, test, throws } from "../harness.js";
import { exact, generator } from "../reference.js";

const rowsOf = (values, width, rows) => rows.flatMap((row) => [...values.subarray(row * width, (row + 1) * width)]);

onEachBackend("gather takes rows of any dtype, by indices of any kind", async (context) => {
  const [random, rows] = [generator(1), [8, 0, 3, 3, 7, 1]];
  const tables = ["f32", "f16", "bf16"].map((dtype) => randomTensor(context, random, [9, 3, 7], dtype, 3));
  for (const dtype of ["q8_0", "q6_k"]) tables.push(Object.values(randomBlocks(context, random, [9, 256], dtype)));
  for (const [table, values] of tables) {
    for (const indices of [rows, Uint32Array.from(rows), Int32Array.from(rows), context.tensor(rows, [2, 3])]) {
      const result = table.gather(indices);
      equal([result.shape, result.dtype], [[...(indices.shape ?? [6]), ...table.shape.slice(1)], "f32"]);
      exact(await result.read(), rowsOf(values, values.length / 9, rows));
    }
  }
  const flat = context.tensor([5, 6, 7], [3]);
  equal([await flat.gather(flat.argmax(0)).read(), await flat.gather([]).read()], [[7], []]);
});

onEachBackend("gather reaches rows past 2^24 from an array, and refuses to from a tensor", async (context) => {
  const table = context.zeros([2 ** 24 + 4], { dtype: "f16" });
  table.write([1, 2, 3, 4], { row: 2 ** 24 });
  equal(await table.gather([2 ** 24 + 1, 0, 2 ** 24 + 3]).read(), [2, 0, 4]);
  throws(() => table.gather(context.zeros([1])), "TOO_LARGE", /2\^24/);
  table.dispose();
});

onEachBackend("oneHot", async (context) => {
  const hot = context.tensor([2, -0, 1, 2], [2, 2]).oneHot(3);
  equal(
    [hot.shape, await hot.read()],
    [
      [2, 2, 3],
      [0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0, 1],
    ],
  );
  throws(() => hot.oneHot(1.5), "INVALID_ARGUMENT", /^depth must be/);
  throws(() => hot.oneHot(0), "INVALID_ARGUMENT", /range is empty/);
  throws(() => hot.oneHot(2 ** 40), "TOO_LARGE");
});

onEachBackend("a bad index is named, and spoils only what depends on it", async (context) => {
  const table = context.tensor([1, 2, 3], [3]);
  for (const bad of [3, -1, 0.5, Number.NaN, Number.POSITIVE_INFINITY, 2 ** 32]) {
    throws(
      () => table.gather([0, bad]),
      "INVALID_ARGUMENT",
      new RegExp(`^indices\\[1\\] must be a whole number that is 0 or more and under 3.* is ${bad}`),
    );
    const [indices, good] = [context.tensor([0, bad], [2]), table.gather(context.tensor([2], [1]))];
    const pattern = new RegExp(`indices must be whole numbers from 0 to 2, but one was ${bad}`);
    await Promise.all(
      [table.gather(indices).add(1), indices.oneHot(3)].map((result) =>
        rejects(result.read(), "INVALID_ARGUMENT", pattern),
      ),
    );
    equal(await good.read(), [3]);
  }
  for (const bad of [["1"], [[0]], Float32Array.of(0), 1])
    throws(() => table.gather(bad), "INVALID_ARGUMENT", /^indices/);
  throws(() => context.zeros([]).gather([0]), "SHAPE_MISMATCH", /at least 1 axis/);
});

needs("WebGPU", BACKENDS.includes("webgpu"), () => {
  test("gather takes a table and a result that are larger than a binding", async () => {
    const context = await limitedContext({
      maxBufferSize: 1 << 18,
      maxStorageBufferBindingSize: 4096,
      maxComputeWorkgroupsPerDimension: 6,
    });
    const random = generator(2);
    for (const [height, width] of [
      [400, 13],
      [3, 2500],
    ]) {
      const [table, values] = randomTensor(context, random, [height, width]);
      const rows = Array.from({ length: height >> 1 }, () => random.int(0, height - 1));
      exact(await table.gather(context.tensor(rows, [rows.length])).read(), rowsOf(values, width, rows));
    }
  });

  test("many writes to an f16 cache share their read-backs, and each has its own outcome", async () => {
    const context = await shared("webgpu");
    const [cache, row] = [context.zeros([200, 2], { dtype: "f16" }), context.tensor([1, 2], [2])];
    const fill = async () => {
      for (let at = 0; at < 200; at++) cache.write(at === 150 ? row.mul(5e4) : row, { row: at });
      equal(await cache.slice(149, 150).read(), [1, 2]);
    };
    // The first time, each kernel's own check has a map too.
    await fill();
    const maps = spy(GPUBuffer.prototype, "mapAsync");
    await fill();
    assert(maps.length <= 4, `${maps.length} maps`);
    await rejects(cache.read(), "INVALID_ARGUMENT", /65504.*f16, but one was 100000/);
    equal(await cache.slice(199).read(), [1, 2]);
  });
});
