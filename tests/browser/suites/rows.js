import { randomTensor } from "../cases.js";
import { equal, onEachBackend, rejects, throws } from "../harness.js";
import {
  close,
  exact,
  generator,
  layerNorm,
  mapRows,
  normalize,
  permute,
  ranked,
  rmsNorm,
  softmax,
} from "../reference.js";

const { NEGATIVE_INFINITY: MASK, POSITIVE_INFINITY: INFINITY, NaN: NAN } = Number;

async function checkRows(context, name, values, length) {
  const actual = await context.scope(() =>
    context
      .tensor(values, [values.length / length, length])
      [name]()
      .read(),
  );
  const expected = mapRows(Float32Array.from(values), length, { softmax, normalize }[name]);
  for (let at = 0; at < values.length; at += length) {
    close(actual.subarray(at, at + length), expected.slice(at, at + length), `${name} of ${length}, at ${at}`, 1e-5, 0);
  }
}

onEachBackend("softmax and normalize match f64 for short and long rows", async (context) => {
  const random = generator(1);
  for (const [rows, length] of [
    [70, 1],
    [33, 5],
    [9, 32],
    [5, 33],
    [6, 384],
    [3, 1025],
    [2, 8192],
    [3, 8193],
    [2, 50_000],
  ]) {
    for (const name of ["softmax", "normalize"])
      await checkRows(context, name, random.floats(rows * length, 8), length);
  }
  const [halves, values] = randomTensor(context, random, [2, 3, 7], "f16", 1);
  close(await halves.softmax().read(), mapRows(values, 7, softmax));
  close(await halves.normalize().read(), mapRows(values, 7, normalize));
  throws(() => context.zeros([]).softmax(), "SHAPE_MISMATCH");
});

onEachBackend("softmax and normalize take any axis", async (context) => {
  const shape = [3, 20, 1, 17];
  const [x, values] = randomTensor(context, generator(5), shape, "f16", 1);
  for (const [name, reference] of Object.entries({ softmax, normalize })) {
    for (const axis of [0, 1, 2, 3, -1, -4]) {
      const order = [0, 1, 2, 3].with(axis, 3).with(3, (axis + 4) % 4);
      const rows = mapRows(permute(values, shape, order), shape.at(axis), reference);
      const y = x[name](axis);
      equal(y.shape, shape);
      close(
        await y.read(),
        permute(
          rows,
          order.map((from) => shape[from]),
          order,
        ),
        `${name}(${axis})`,
      );
    }
    for (const axis of [4, -5, 0.5, "0", { axis: 0 }]) throws(() => x[name](axis), "INVALID_ARGUMENT", /axis must be/);
  }
});

onEachBackend("a NaN or +Infinity gives the same pattern in every row operation as in f64", async (context) => {
  const kinds = (values) => [...values].map((x) => (Number.isNaN(x) ? "NaN" : x === 0 ? "zero" : "finite"));
  for (const [name, reference] of Object.entries({ softmax, normalize, layerNorm, rmsNorm })) {
    for (const length of [3, 200, 9000]) {
      for (const special of name === "softmax" ? [NAN, INFINITY] : [NAN, INFINITY, MASK]) {
        const row = [...generator(length).floats(length)].with(1, special);
        // The references divide by 1 where they would divide by NaN.
        const expected = Number.isNaN(special) || name === "layerNorm" ? row.map(() => NAN) : reference(row);
        equal(kinds(await context.tensor(row, [length])[name]().read()), kinds(expected), `${name} of ${special}`);
      }
    }
  }
});

onEachBackend("softmax is stable, and gives 0 for a mask", async (context) => {
  await checkRows(
    context,
    "softmax",
    [1000, 1001, 999, -1e30, -1e30, -1e30, 3e38, -3e38, 3e38, 1, MASK, 2, MASK, MASK, MASK],
    3,
  );
  equal(await context.tensor([MASK, 5], [2]).softmax().read(), [0, 1]);
  const long = generator(2).floats(40_000).fill(MASK, 0, 31_000);
  await checkRows(context, "softmax", long, 20_000);
});

onEachBackend("normalize neither overflows nor underflows", async (context) => {
  await checkRows(context, "normalize", [3e30, -4e30, 3e-30, 4e-30, 0, 0, 3e38, 3e38, 1e30, 1e-30, 2e-38, 0], 2);
  const random = generator(3);
  const long = [
    ...random.floats(9000, 1e-30),
    ...random.floats(9000, 1e30),
    ...new Float32Array(9000),
    ...random.floats(9000, 1e-30),
  ];
  await checkRows(context, "normalize", long, 18_000);
});

async function checkTopk(context, values, length, k) {
  const best = await context.scope(() => context.tensor(values, [values.length / length, length]).topk(k));
  const indices = mapRows(values, length, (row) => ranked(row).slice(0, k));
  exact(best.indices, indices, `top ${k} of ${length}`);
  equal(
    best.values,
    indices.map((index, at) => Math.fround(values[Math.floor(at / k) * length + index])),
  );
}

onEachBackend("topk is exact, and of equal values takes the first", async (context) => {
  const random = generator(4);
  const cases = [
    [1, 1, 1],
    [300, 7, 3],
    [40, 128, 128],
    [20, 129, 32],
    [3, 2047, 10],
    [3, 2049, 33],
    [2, 5000, 1024],
    [1, 3001, 3001],
    [1, 70_001, 10],
  ];
  for (const [rows, length, k] of cases) {
    for (const kind of ["floats", "integers"]) await checkTopk(context, random[kind](rows * length), length, k);
  }
  const [halves, values] = randomTensor(context, random, [301], "f16", 1);
  equal((await halves.topk(5)).indices, ranked(values).slice(0, 5));
});

onEachBackend("topk ranks NaN last, and checks k", async (context) => {
  await checkTopk(context, [NAN, MASK, -0, 0, INFINITY, NAN, -1], 7, 7);
  await checkTopk(
    context,
    Array.from({ length: 2050 }, (_, index) => (index % 1000 === 49 ? MASK : NAN)),
    2050,
    6,
  );
  const row = context.tensor([1, 2, 3], [3]);
  equal(await row.topk(0), { values: [], indices: [] });
  equal((await row.topk(1)).indices.constructor.name, "Uint32Array");
  await rejects(row.topk(4), "INVALID_ARGUMENT", /k must be at most the row length 3, but is 4/);
  await rejects(row.topk(1.5), "INVALID_ARGUMENT", /^k must be/);
});

onEachBackend("logSoftmax matches f64, and is finite wherever its input is", async (context) => {
  const logSoftmax = (row) => {
    const peak = row.reduce((peak, x) => Math.max(peak, x));
    const logarithm = Math.log(row.reduce((sum, x) => sum + Math.exp(x - peak), 0));
    return row.map((x) => x - peak - logarithm);
  };
  for (const shape of [
    [3, 1],
    [40, 33],
    [2, 70_001],
  ]) {
    const values = generator(shape[1]).floats(shape[0] * shape[1], 300);
    close(
      await context.tensor(values, shape).logSoftmax().read(),
      mapRows(values, shape[1], logSoftmax),
      `${shape}`,
      1e-6,
    );
  }
  const columns = context.tensor([
    [0, 3e38, -Infinity, -Infinity, Number.NaN, 1],
    [-200, -3e38, 5, -Infinity, 1, Infinity],
  ]);
  equal(await columns.logSoftmax(0).toArray(), [
    [0, 0, -Infinity, -Infinity, Number.NaN, Number.NaN],
    [-200, -3.4028234663852886e38, 0, -Infinity, Number.NaN, Number.NaN],
  ]);
});

onEachBackend("topk finds a value that lies among NaN", async (context) => {
  const values = new Float32Array(500).fill(1, 0, 100).fill(Number.NaN, 100).fill(0, 400).with(260, 2);
  equal(await context.tensor(values).topk(2), { values: [2, 1], indices: [260, 0] });
});
