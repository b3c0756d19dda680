import { randomBlocks } from "../blocks.js";
import { randomDtype, randomTensor } from "../cases.js";
import { limitedContext } from "../devices.js";
import { BACKENDS, equal, needs, onEachBackend, test, throws } from "../harness.js";
import { REDUCTIONS, reduce, reduceAxes } from "../model-reference.js";
import { ACTIVATIONS, close, generator } from "../reference.js";

const NAMES = Object.keys(REDUCTIONS);
const SHAPES = [[1], [7, 1], [300, 3], [5, 33, 2], [3, 700], [2, 150, 70], [200_001], [40_000, 3], [2, 90, 1100]];

async function checkEveryAxis(context, random, shape, dtype) {
  const [x, values] = randomTensor(context, random, shape, dtype, random.pick([0, 3]));
  for (const axis of shape.keys()) {
    for (const name of NAMES) {
      const keepDims = random.chance();
      const y = x[name](random.chance() ? axis : axis - shape.length, { keepDims });
      equal(y.shape, keepDims ? shape.with(axis, 1) : shape.toSpliced(axis, 1));
      close(
        await y.read(),
        reduce(name, values, shape, axis),
        `${name} ${shape} ${axis}`,
        /max|min/.test(name) ? 0 : 2e-6,
      );
    }
  }
}

onEachBackend("reductions match f64 along every axis", async (context) => {
  const random = generator(1);
  for (const shape of SHAPES)
    await checkEveryAxis(context, random, shape, shape.length > 2 ? "f32" : randomDtype(random));
  const { tensor, values } = randomBlocks(context, random, [5, 64], "q4_0");
  close(await tensor.sum(0).read(), reduce("sum", values, [5, 64], 0));
});

async function checkSetsOfAxes(context, random, shape) {
  const [x, values] = randomTensor(context, random, shape, "f32", 3);
  for (let bits = 0; bits < 2 ** shape.length; bits++) {
    const axes = [...shape.keys()].filter((axis) => bits & (1 << axis));
    for (const name of NAMES.filter((name) => !name.startsWith("arg"))) {
      const keepDims = random.chance();
      const y = x[name](axes.length === shape.length ? undefined : axes.toReversed(), { keepDims });
      equal(
        y.shape,
        shape.flatMap((size, axis) => (axes.includes(axis) ? (keepDims ? [1] : []) : [size])),
      );
      close(await y.read(), reduceAxes(name, values, shape, axes), `${name} ${shape} ${axes}`, 2e-6);
    }
  }
}

onEachBackend("reductions match f64 over every set of axes", async (context) => {
  for (const shape of [[], [3, 5, 2, 7]]) await checkSetsOfAxes(context, generator(2), shape);
});

onEachBackend("variance keeps its digits beside a large mean, and takes ddof", async (context) => {
  const values = generator(3)
    .floats(3 * 5000)
    .map((x) => x + 1e6);
  const x = context.tensor(values, [5000, 3]);
  close(await x.variance(0).read(), reduce("variance", values, [5000, 3], 0), "", 1e-6, 0);
  const few = context.tensor([1, 2, 6]);
  close(await few.variance(0, { ddof: 1 }).read(), [7], "", 1e-6);
  equal(await few.variance(undefined, { ddof: 3 }).read(), [Infinity]);
});

onEachBackend("NaN wins, ties go to the first, and infinities pass", async (context) => {
  const [nan, infinity] = [Number.NaN, Number.POSITIVE_INFINITY];
  const rows = [
    [1, nan, infinity, nan],
    [-infinity, -infinity, -infinity, -infinity],
    [-3, 2, 2, 1],
    [-0, 0, -1, infinity],
    [-0, 0, -5, -2],
    [-7, -3, -5, -3],
  ];
  const x = context.tensor(rows.flat(), [6, 4]);
  equal(await x.slice(0, 2).variance(1).read(), [nan, nan]);
  for (const name of NAMES.filter((name) => name !== "variance")) {
    const expected = rows.map(REDUCTIONS[name]);
    equal(await x[name](1).read(), expected, name);
    equal(await x.transpose()[name](0).read(), expected, name);
  }
  const long = new Float32Array(300_000).fill(-2).fill(5, 123_456, 250_000);
  equal(await context.tensor(long, [long.length]).argmax(0).read(), [123_456]);
});

onEachBackend("a long sum keeps its digits, and an even mean is exact", async (context) => {
  const length = 3_000_000;
  const tenths = context.zeros([length]).add(0.1);
  close(await tenths.sum(0).read(), [length * Math.fround(0.1)], "", 1e-6);
  close(
    await tenths
      .reshape([length / 3, 3])
      .mean(0)
      .read(),
    [0.1, 0.1, 0.1],
    "",
    1e-6,
    0,
  );
  for (const size of [3, 7, 41, 49]) equal(await context.zeros([size]).add(3).mean(0).read(), [3]);
});

onEachBackend("reductions of nothing, and their bad arguments", async (context) => {
  const empty = context.zeros([2, 0]);
  equal(
    [await empty.sum(1).read(), await empty.mean(1).read(), await empty.max(0).read()],
    [[0, 0], [Number.NaN, Number.NaN], []],
  );
  for (const name of ["max", "argmax", "min", "argmin"])
    throws(() => empty[name](1), "SHAPE_MISMATCH", /must hold a value.*\[2, 0\]/);
  for (const name of ["argmax", "argmin"])
    throws(() => empty[name](), "INVALID_ARGUMENT", /^axis must be an integer, but is undefined/);
  throws(() => empty.sum([1, -1]), "INVALID_ARGUMENT", /no axis twice.*\[1, -1\]/);
  throws(() => empty.sum([0.5]), "INVALID_ARGUMENT", /^axis\[0\] must be an integer/);
  throws(() => empty.sum({ keepDims: true }), "INVALID_ARGUMENT", /^axis must be an integer or an array/);
  throws(() => empty.variance(0, { ddof: -1 }), "INVALID_ARGUMENT", /^ddof must be/);
  equal([await empty.sum().toArray(), await empty.variance().toArray()], [0, Number.NaN]);
  for (const name of NAMES) {
    throws(() => empty[name](2), "INVALID_ARGUMENT", /from -2 to 1 .* is 2/);
    throws(() => empty[name](0, { keepdims: true }), "INVALID_ARGUMENT", /"keepDims"/);
    throws(() => context.zeros([])[name](0), "SHAPE_MISMATCH", /at least 1 axis/);
  }
  throws(() => context.zeros([0, 2 ** 24 + 1]).argmax(1), "TOO_LARGE", /2\^24/);
});

onEachBackend("activate matches f64", async (context) => {
  const values = generator(2).floats(3 * 37, 6);
  const x = context.tensor(values, [3, 37]);
  for (const [name, reference] of Object.entries(ACTIVATIONS))
    close(await x.activate(name).read(), [...values].map(reference), name, 1e-6);
  for (const bad of [undefined, "swish"])
    throws(() => x.activate(bad), "INVALID_ARGUMENT", /^activation must be one of "relu"/);
});

needs("WebGPU", BACKENDS.includes("webgpu"), () => {
  test("reductions take lines that are longer than a binding", async () => {
    const context = await limitedContext({
      maxBufferSize: 1 << 18,
      maxStorageBufferBindingSize: 4096,
      maxComputeWorkgroupsPerDimension: 6,
    });
    for (const shape of [
      [2, 5001],
      [300, 30],
      [3, 40, 50],
    ])
      await checkEveryAxis(context, generator(3), shape, "f32");
    await checkSetsOfAxes(context, generator(4), [30, 4, 50]);
  });
});

onEachBackend("a sum that overflows only on the way is finite", async (context) => {
  const many = (value) => context.tensor(Array(20_000).fill(value), [2, 10_000]);
  close(await many(1e35).mean(1).read(), [1e35, 1e35]);
  close(await many(-3e38).mean(0).slice(0, 1).read(), [-3e38]);
  close(await context.tensor([3e38, 3e38, -3e38, -2e38], [4]).sum(0).read(), [1e38]);
  equal(await many(1e35).sum(1).read(), [Infinity, Infinity]);
});

onEachBackend("a sum or a variance overflows only if its result does, over any axes", async (context) => {
  const huge = 2 ** 127;
  const reduce = (values, shape, body) => context.scope(() => body(context.tensor(values, shape)).read());
  const cancelling = [huge, huge, 1e-30, 0, -huge, -huge, 0, 1e-30];
  equal(await reduce(cancelling, [2, 2, 2], (x) => x.sum([0, 2])), [0, Math.fround(2e-30)]);
  equal(await reduce(Array(8).fill(huge), [2, 2, 2], (x) => x.sum([0, 2])), [Infinity, Infinity]);
  const outliers = Array(4096)
    .fill(0)
    .with(0, 2 ** 68)
    .with(1, -(2 ** 68));
  equal(await reduce(outliers, [4096], (x) => x.variance()), [2 ** 125]);
  equal(await reduce(outliers, [1024, 2, 2], (x) => x.variance([0, 2])), [2 ** 126, 0]);
});
