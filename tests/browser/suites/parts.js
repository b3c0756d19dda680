// Operations that are too long for the CPU to run in one go, and so are cut wherever they can be.

import { spy } from "../devices.js";
import { concat, take } from "../function-reference.js";
import { assert, equal, fresh, rejects, test } from "../harness.js";
import { attention, reduce, rope } from "../model-reference.js";
import { close, count, exact, generator, layerNorm, mapRows, normalize, rmsNorm, softmax } from "../reference.js";

const random = generator(1);
const alone = () => fresh({ backend: "cpu", threads: 1 });

function make(context, shape, options) {
  const values = random.floats(count(shape));
  return { values, shape, tensor: context.tensor(values, shape, options) };
}

test("long rows", async () => {
  const [context, length] = [await alone(), 300_007];
  const [x, weight, bias] = [[3, length], [length], [length]].map((shape) => make(context, shape));
  const doubled = Float64Array.from(x.values, (value) => 2 * value);
  for (const [name, reference] of Object.entries({ softmax, normalize, layerNorm, rmsNorm })) {
    const own = { layerNorm: { weight, bias }, rmsNorm: { weight } }[name];
    const [tensors, values] = ["tensor", "values"].map(
      (field) => own && Object.fromEntries(Object.entries(own).map(([key, it]) => [key, it[field]])),
    );
    const actual = await context.scope(() => x.tensor.add(x.tensor)[name](tensors).read());
    close(
      actual,
      mapRows(doubled, length, (row) => reference(row, values)),
      name,
      1e-5,
      0,
    );
  }
});

test("reductions along long axes and short ones", async () => {
  const context = await alone();
  for (const shape of [
    [2, 300_001, 1],
    [2, 100_003, 3],
    [1, 301, 2500],
    [50_001, 3, 2],
    [1, 4, 100_001],
  ]) {
    const { tensor, values } = make(context, shape);
    for (const name of ["mean", "argmax", "min"])
      close(
        await tensor[name](1).read(),
        reduce(name, values, shape, 1),
        `${name} of ${shape}`,
        name === "mean" ? 1e-5 : 0,
      );
  }
});

test("topk of long rows, and of many", async () => {
  const context = await alone();
  for (const [rows, length, k] of [
    [2, 100_003, 40_001],
    [2, 700_001, 5],
    [1, 4_300_001, 3001],
    [30_001, 20, 7],
  ]) {
    const { tensor, values } = make(context, [rows, length]);
    const best = await tensor.topk(k);
    exact(
      best.values,
      mapRows(values, length, (row) => [...Float32Array.from(row).sort().reverse().slice(0, k)]),
    );
    exact(
      Float32Array.from(best.indices, (index, at) => values[Math.floor(at / k) * length + index]),
      best.values,
    );
  }
});

test("attention over many positions, tokens and heads", async () => {
  const context = await alone();
  for (const [tokens, heads, keyHeads, positions, size] of [
    [3, 4, 2, 40_001, 32],
    [700, 3, 1, 1301, 8],
    [2, 70, 1, 1100, 1030],
  ]) {
    const [q, k, v, mask] = [
      [tokens, heads, size],
      [positions, keyHeads, size],
      [positions, keyHeads, size],
      [positions],
    ].map((shape) => make(context, shape));
    const lines = [0, tokens * heads - 1, ...Array.from({ length: 6 }, () => random.int(0, tokens * heads - 1))];
    const result = await q.tensor.attention(k.tensor, v.tensor, { causal: true, scale: 1, mask: mask.tensor }).read();
    const actual = lines.flatMap((line) => [...result.subarray(line * size, (line + 1) * size)]);
    const added = {
      shape: [heads, tokens, positions],
      values: new Float32Array(heads * tokens * positions).map((_, at) => mask.values[at % positions]),
    };
    close(actual, attention(q, k, v, [], { causal: true, scale: 1, mask: added }, lines), `${positions}`, 1e-4, 0);
  }
});

test("concat, gather, oneHot and rope", async () => {
  const context = await alone();
  for (const shapes of [
    [
      [2, 100_001],
      [2, 5],
      [2, 200_003],
    ],
    [
      [90_001, 3],
      [90_001, 4],
    ],
  ]) {
    const pieces = shapes.map((shape) => make(context, shape));
    exact(
      await context
        .concat(
          pieces.map(({ tensor }) => tensor),
          1,
        )
        .read(),
      concat(pieces, 1).values,
    );
  }
  for (const [shape, length] of [
    [[2, 3, 100_003], 4],
    [[3, 50, 2], 100_003],
  ]) {
    const [{ tensor, values }, rows] = [
      make(context, shape),
      Array.from({ length }, () => random.int(0, shape[1] - 1)),
    ];
    exact(await tensor.gather(rows, { axis: 1 }).read(), take(values, shape, rows, 1).values);
    await rejects(tensor.gather(context.tensor(rows.with(1, 0.5)), { axis: 1 }).read(), "INVALID_ARGUMENT", /0\.5/);
  }
  const ones = await context.tensor([400_000, 3]).oneHot(400_001).read();
  equal([ones.indexOf(1), ones.lastIndexOf(1), ones.reduce((sum, value) => sum + value)], [400_000, 400_004, 2]);
  const [x, cos, sin] = [
    [3, 3001, 128],
    [3, 64],
    [3, 64],
  ].map((shape) => make(context, shape));
  close(await x.tensor.rope(cos.tensor, sin.tensor).read(), rope(x.values, [3001, 128], cos.values, sin.values));
});

test("a long write rounds as short ones do, and names a value that does not fit", async () => {
  const context = await alone();
  const { tensor, values, shape } = make(context, [701, 1024]);
  const [rounded, copy] = [0, 1].map(() => context.zeros(shape, { dtype: "q4_0" }));
  rounded.write(tensor);
  copy.write(rounded);
  exact(await copy.readBytes(), await context.tensor(values, shape, { dtype: "q4_0" }).readBytes());
  tensor.write(new Float32Array(1024).fill(1e9), { row: 300 });
  rounded.write(tensor);
  await rejects(rounded.read(), "INVALID_ARGUMENT", /q4_0.*1000000000/);
});

test("toArray gives the page turns while it builds long lists and many", async () => {
  const context = await alone();
  for (const shape of [
    [2, 200_001],
    [100_001, 1, 2],
  ]) {
    const { tensor, values } = make(context, shape);
    const turns = spy(MessagePort.prototype, "postMessage");
    const nested = await tensor.toArray();
    exact(nested.flat(2), values);
    assert(nested.length === shape[0] && turns.length >= 3);
  }
});

test("every long operation leaves the page its turns", async () => {
  const context = await alone();
  const x = context.tensor(random.floats(1 << 22), [1 << 22]);
  const [heads, square] = [x.reshape([-1, 1, 64]), x.reshape([2048, 2048])];
  const zeros = context.zeros([1 << 23]);
  await context.sync();
  // Each look at this clock takes a millisecond, so that no machine is fast enough to finish within one slice.
  let time = performance.now();
  performance.now = () => ++time;
  try {
    for (const operation of [
      () => zeros,
      () => context.zeros([1 << 23]).slice(0, 1),
      () => x.softmax().slice(0, 1),
      () => x.layerNorm().slice(0, 1),
      () => x.sum(),
      () =>
        x
          .matmul(x)
          .add(x.matmul(x))
          .add(square.matmul(square.slice(0, 2), { transposeB: true }).sum()),
      () => x.exp().slice(0, 1),
      () => square.transpose().slice(0, 1),
      () => context.concat([x, x]).slice(0, 1),
      () => x.reshape([1, -1]).gather([0]).reshape([-1]).slice(0, 1),
      () => heads.slice(0, 66).attention(heads, heads),
      () => Array.from({ length: 400 }).reduce((y) => y.softmax(), x.slice(0, 30_000)),
    ]) {
      let hasHadTurn = false;
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => {
        hasHadTurn = true;
      };
      port2.postMessage(0);
      await context.scope(() => operation().read());
      assert(hasHadTurn, `${operation}`);
    }
  } finally {
    delete performance.now;
  }
});
