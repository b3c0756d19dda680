import { randomTensor } from "../cases.js";
import { limitedContext } from "../devices.js";
import { BACKENDS, equal, onEachBackend, test, throws } from "../harness.js";
import { close, generator, layerNorm, mapRows, rmsNorm } from "../reference.js";

const NORMS = {
  layerNorm: { reference: layerNorm, inputs: ["weight", "bias"] },
  rmsNorm: { reference: rmsNorm, inputs: ["weight"] },
};
const SHAPES = [[70, 1], [33, 5], [5, 33], [2, 3, 384], [3, 1025], [2, 8193], [50_000]];

for (const [name, { reference, inputs }] of Object.entries(NORMS)) {
  async function checkRandom(context, random, shape, odds) {
    const length = shape.at(-1);
    const make = (shape) => randomTensor(context, random, shape, random.pick(["f32", "f16"]), random.pick([0, 3]));
    const [x, values] = make(shape);
    const epsilon = random.pick([undefined, 0.5, 1e-12]);
    const [options, plain] = [{ epsilon }, { epsilon }];
    for (const input of inputs) if (random.chance(odds)) [options[input], plain[input]] = make([length]);
    const y = x[name](options);
    equal([y.shape, y.dtype], [shape, "f32"]);
    close(
      await y.read(),
      mapRows(values, length, (row) => reference(row, plain)),
      `${shape}`,
    );
  }

  const run = (context, values, options) =>
    context.scope(() => context.tensor(values, [values.length])[name](options).read());

  onEachBackend(`${name} matches f64 for short and long rows`, async (context) => {
    const random = generator(1);
    for (const shape of SHAPES) for (const odds of [0.4, 1]) await checkRandom(context, random, shape, odds);
    equal(await context.zeros([3, 0])[name]().read(), []);
  });

  onEachBackend(`${name} stays accurate with a large mean, and at any scale`, async (context) => {
    const random = generator(2);
    for (const length of [7, 384, 20_000]) {
      for (const [mean, scale] of [
        [1e6, 1],
        [-3e7, 10],
        [1e30, 1e25],
        [0, 3e38],
        [0, 1e-30],
      ]) {
        const values = random.floats(length, scale).map((x) => x + mean);
        for (const epsilon of [0, 1e-5]) {
          close(
            await run(context, values, { epsilon }),
            reference([...values], { epsilon }),
            `${[length, mean, scale, epsilon]}`,
            1e-5,
            0,
          );
        }
      }
    }
  });

  onEachBackend(`${name} gives zeros for a row of zeros, and keeps a NaN to its row`, async (context) => {
    equal(await run(context, [0, 0, 0], { epsilon: 0 }), [0, 0, 0]);
    const y = await context.tensor([1, Number.NaN, 3, 1, 2, 4], [2, 3])[name]().read();
    equal([...y].map(Number.isNaN), [true, true, true, false, false, false]);
  });

  onEachBackend(`${name} names a bad argument`, (context) => {
    const x = context.zeros([2, 3]);
    for (const input of inputs) {
      throws(
        () => x[name]({ [input]: context.zeros([2]) }),
        "SHAPE_MISMATCH",
        new RegExp(`${input} must have shape \\[3\\].* \\[2\\]`),
      );
      throws(() => x[name]({ [input]: x }), "SHAPE_MISMATCH", /\[2, 3\]/);
      throws(() => x[name]({ [input]: [1, 2, 3] }), "INVALID_ARGUMENT", new RegExp(`^${input} must be a tensor`));
    }
    for (const epsilon of [-1, Number.NaN, "1", 1e39])
      throws(() => x[name]({ epsilon }), "INVALID_ARGUMENT", /^epsilon must be/);
    throws(() => x[name]({ eps: 1 }), "INVALID_ARGUMENT", /"eps"/);
    throws(() => context.zeros([])[name](), "SHAPE_MISMATCH", /at least 1 axis/);
  });

  if (BACKENDS.includes("webgpu")) {
    test(`${name} takes rows that are longer than a binding`, async () => {
      const context = await limitedContext({
        maxBufferSize: 1 << 18,
        maxStorageBufferBindingSize: 4096,
        maxComputeWorkgroupsPerDimension: 6,
      });
      for (const shape of [
        [2, 5001],
        [300, 30],
      ])
        await checkRandom(context, generator(3), shape, 1);
    });
  }
}
