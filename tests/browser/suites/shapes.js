// Parts of tensors, joined tensors, and values that come or go as nested arrays, pixels or bytes.

import { randomBlocks } from "../blocks.js";
import { randomDtype, randomTensor } from "../cases.js";
import { limitedContext } from "../devices.js";
import { concat, crop, randomCrop, take } from "../function-reference.js";
import { BACKENDS, equal, fresh, needs, onEachBackend, rejects, test, throws, traits } from "../harness.js";
import { exact, generator } from "../reference.js";

const CASES = traits.has("real-gpu") ? 100 : 12;

async function same(tensor, { shape, values }, label) {
  equal([tensor.shape, tensor.dtype], [shape, "f32"], label);
  exact(await tensor.read(), values, label);
}

async function checkRandomParts(context, seed) {
  const random = generator(seed);
  const rank = random.pick([1, 2, 2, 3, 3, 5, 8]);
  const size = () => random.int(1, [3000, 70, 17, 5, 4][rank - 1] ?? 3);
  const make = (shape) => {
    const [tensor, values] = randomTensor(context, random, shape, randomDtype(random), random.pick([0, 3]));
    return { tensor, values, shape };
  };
  const { tensor, values, shape } = make(Array.from({ length: rank }, size));
  const [axis, [starts, ends, steps]] = [random.int(0, rank - 1), randomCrop(random, shape)];
  await same(tensor.crop(starts, ends, { steps }), crop(values, shape, starts, ends, steps), `crop ${seed}`);
  const indices = Array.from({ length: size() }, () => random.int(0, shape[axis] - 1));
  const given = random.chance() ? indices : context.tensor(indices);
  await same(tensor.gather(given, { axis: axis - rank }), take(values, shape, indices, axis), `gather ${seed}`);
  const pieces = Array.from({ length: random.pick([1, 2, 3, 9]) }, () => make(shape.with(axis, size() - 1)));
  await same(
    context.concat(
      pieces.map((piece) => piece.tensor),
      axis,
    ),
    concat(pieces, axis),
    `concat ${seed}`,
  );
}

onEachBackend("crop, gather and concat match a model on any axis", async (context, backend) => {
  for (let seed = 0; seed < (backend === "cpu" ? 200 : CASES); seed++) await checkRandomParts(context, seed);
  const [shape, dtype] = [[5, 64], "q4_0"];
  const { tensor, values } = randomBlocks(context, generator(1), shape, dtype);
  await same(tensor.crop([1, 7], [4, 50], { steps: [1, 3] }), crop(values, shape, [1, 7], [4, 50], [1, 3]));
  await same(tensor.gather([63, 1], { axis: 1 }), take(values, shape, [63, 1], 1));
  await same(context.concat([tensor, tensor], 1), concat(Array(2).fill({ values, shape }), 1));
});

needs("WebGPU", BACKENDS.includes("webgpu"), () => {
  test("crop, gather and concat work on a device with tiny limits", async () => {
    const limits = { maxBufferSize: 1 << 20, maxStorageBufferBindingSize: 4096, maxComputeWorkgroupsPerDimension: 6 };
    const context = await limitedContext(limits);
    for (let seed = 0; seed < CASES; seed++) await checkRandomParts(context, 500 + seed);
  });
});

onEachBackend("concat takes any number of tensors, and keeps none of its own", async (context) => {
  const pieces = Array.from({ length: 400 }, (_, at) => context.tensor([[at], [-at - 1]]));
  const before = context.memory().tensors;
  const joined = context.concat(pieces, -1);
  equal(context.memory().tensors, before + 1);
  equal(await joined.toArray(), [pieces.map((_, at) => at), pieces.map((_, at) => -at - 1)]);
  throws(() => context.concat([]), "INVALID_ARGUMENT", /must not be empty/);
  throws(() => context.concat(joined, joined), "INVALID_ARGUMENT", /^tensors must be an array/);
  throws(() => context.concat([joined, 3]), "INVALID_ARGUMENT", /^tensors\[1\] must be a tensor/);
  throws(() => context.concat([...pieces, joined]), "SHAPE_MISMATCH", /tensors\[400\].*\[2, 1\].*\[2, 400\]/);
  throws(() => context.concat(pieces, 2), "INVALID_ARGUMENT", /from -2 to 1/);
});

onEachBackend("positions may count from the end, and one out of range is an error", async (context) => {
  const x = context.tensor([
    [1, 2, 3],
    [4, 5, 6],
  ]);
  equal(await x.crop([0, -1]).toArray(), [[3], [6]]);
  equal(await x.crop([], [-1], { steps: [1, 2] }).toArray(), [[1, 3]]);
  equal(await x.crop([0, 3]).toArray(), [[], []]);
  equal(await x.slice(-1).toArray(), [[4, 5, 6]]);
  equal(await x.slice(0, -1).toArray(), [[1, 2, 3]]);
  equal(await x.gather(context.tensor([2], []), { axis: 1 }).toArray(), [3, 6]);
  equal([x.reshape([-1, 2]).shape, x.reshape([-1]).shape, x.size], [[3, 2], [6], 6]);
  throws(() => x.crop([0, 4]), "INVALID_ARGUMENT", /starts\[1\] and ends\[1\].* 3, but are 4 and 3/);
  throws(() => x.crop([0], [3]), "INVALID_ARGUMENT", /ends\[0\].* 2, but are 0 and 3/);
  throws(() => x.crop([0, 0, 0]), "SHAPE_MISMATCH", /starts must have at most 2/);
  throws(() => x.crop([0], [1], { steps: [-1] }), "INVALID_ARGUMENT", /steps\[0\] must be positive/);
  throws(() => x.crop(0, 1), "INVALID_ARGUMENT", /^starts must be an array/);
  throws(() => x.slice(-3), "INVALID_ARGUMENT", /^start must be at least -2/);
  throws(() => x.reshape([-1, -1]), "INVALID_ARGUMENT", /at most one -1/);
  throws(() => x.reshape([-1, 4]), "SHAPE_MISMATCH", /6 values.*\[-1, 4\]/);
  throws(() => x.gather([3], { axis: 1 }), "INVALID_ARGUMENT", /indices\[0\]/);
  await rejects(x.gather(context.tensor([3]), { axis: 1 }).read(), "INVALID_ARGUMENT", /ind/);
});

onEachBackend("nested arrays go in and come out, and a ragged one names its row", async (context) => {
  for (const nested of [
    [],
    [[], []],
    [1.5, -2],
    [
      [[1], [2]],
      [[3], [4]],
      [[5], [6]],
    ],
  ])
    equal(await context.tensor(nested).toArray(), nested);
  equal(
    await context
      .tensor([Float32Array.of(1, 2), [3, 4]])
      .sum()
      .toArray(),
    10,
  );
  const half = context.tensor([[1 + 2 ** -11 + 2 ** -30]], { dtype: "f16" });
  equal([half.dtype, await half.toArray()], ["f16", [[1 + 2 ** -10]]]);
  throws(() => context.tensor([[1, 2], [3, 4], [5]]), "SHAPE_MISMATCH", /^values\[2\] must have 2 items.* has 1/);
  throws(() => context.tensor([[[1]], [2]]), "SHAPE_MISMATCH", /^values\[1\]\[0\] must have 1 item/);
  throws(() => context.tensor([[1], [[2]]]), "SHAPE_MISMATCH", /^values\[1\]\[0\] must be a number/);
  throws(() => context.tensor([1, [2]]), ["SHAPE_MISMATCH", "INVALID_ARGUMENT"], /^values\[1\] must be a number/);
  throws(
    () =>
      context.tensor([
        [1, 2],
        [3, "4"],
      ]),
    "INVALID_ARGUMENT",
    /^values\[1\]\[1\] must be a number/,
  );
  const cycle = [];
  cycle.push(cycle);
  throws(() => context.tensor(cycle), "INVALID_ARGUMENT", /nested at most 8 deep/);
  throws(() => context.tensor(Array(2 ** 16).fill(Array(2 ** 16).fill(0))), "TOO_LARGE");
  await rejects(context.zeros([2 ** 28, 0]).toArray(), "TOO_LARGE", /read\(\)/);
});

onEachBackend("pixels are values", async (context) => {
  const pixels = Uint8ClampedArray.of(0, 10, 200, 255);
  for (const dtype of ["f32", "f16"]) equal(await context.tensor(pixels, [1, 4], { dtype }).read(), pixels);
  equal(await context.add(pixels, pixels), [0, 20, 400, 510]);
  equal(await context.matmul(pixels, [1, 1, 1, 1], { m: 1, k: 4, n: 1 }), [465]);
});

onEachBackend("writeBytes overwrites rows with what readBytes gave", async (context) => {
  for (const dtype of ["f32", "bf16", "q8_0", "q4_0"]) {
    const rows = context.tensor(generator(1).floats(3 * 32), [3, 32], { dtype });
    const [table, bytes] = [context.zeros([5, 32], { dtype }), await rows.readBytes()];
    table.writeBytes(bytes, { row: 1 });
    exact(await table.read(), [...Array(32).fill(0), ...(await rows.read()), ...Array(32).fill(0)], dtype);
    throws(() => table.writeBytes(bytes, { row: 3 }), "SHAPE_MISMATCH", /writeBytes/);
    throws(() => table.writeBytes(bytes.subarray(1)), "SHAPE_MISMATCH", /writeBytes/);
    throws(() => table.writeBytes([1, 2]), "INVALID_ARGUMENT", /^bytes must be/);
  }
});

onEachBackend("a search takes its queries as plain values", async (_, backend) => {
  // In a shared context, the count of tensors falls whenever those of earlier tests are collected.
  const context = await fresh({ backend });
  const table = context.tensor([
    [1, 0],
    [0, 1],
    [-1, -1],
  ]);
  const before = context.memory().tensors;
  equal((await table.search([0, 5], 1)).indices, [1]);
  equal((await table.search(Float32Array.of(5, 0, -1, -2), 1)).indices, [0, 2]);
  equal(
    (
      await table.search(
        [
          [0, 5],
          [5, 0],
        ],
        1,
      )
    ).indices,
    [1, 0],
  );
  await rejects(table.search([1, 2, 3], 1), "SHAPE_MISMATCH", /queries must be \[2\].*\[3\]/);
  equal(context.memory().tensors, before);
});
