import { randomTensor } from "../cases.js";
import { assert, equal, fresh, onEachBackend, rejects, throws } from "../harness.js";
import { close, exact, generator, permute, product } from "../reference.js";

const range = (length) => Array.from({ length }, (_, index) => index + 1);

onEachBackend("vectors follow NumPy", async (context) => {
  const [matrix, vector] = [context.tensor(range(6), [2, 3]), context.tensor([1, 0, -1], [3])];
  const cases = [
    [matrix.matmul(vector), [2], [-2, -2]],
    [matrix.matmul(vector, { bias: context.tensor([10, 20], [2]) }), [2], [8, 18]],
    [vector.matmul(matrix, { transposeB: true }), [2], [-2, -2]],
    [vector.matmul(vector), [], [2]],
    [vector.matmul(context.tensor(range(12), [2, 3, 2])), [2, 2], [-4, -4, -4, -4]],
    [context.tensor(range(12), [2, 2, 3]).matmul(vector), [2, 2], [-2, -2, -2, -2]],
    [context.zeros([2, 0]).matmul(context.zeros([0, 3])), [2, 3], [0, 0, 0, 0, 0, 0]],
    [context.zeros([0, 3]).matmul(vector), [0], []],
    [context.zeros([0, 3]).add(vector).transpose().softmax(), [3, 0], []],
  ];
  for (const [tensor, shape, values] of cases) equal([tensor.shape, await tensor.read()], [shape, values]);
});

onEachBackend("one tensor may be both operands, the bias and out", async (context) => {
  const sizes = { m: 36, k: 36, n: 36 };
  const values = generator(1).floats(36 * 36);
  const make = () => context.tensor(values, [36, 36]);
  const [a, b, c] = [make(), make(), make()];
  close(
    await a.add(a).read(),
    values.map((x) => 2 * x),
  );
  close(await a.matmul(a).read(), product(values, values, sizes));
  assert(b.matmul(b, { bias: b, out: b }) === b);
  close(await b.read(), product(values, values, { ...sizes, bias: values }));
  close(
    await c.mul(c, { out: c }).read(),
    values.map((x) => x * x),
  );

  const rows = context.tensor(range(6), [3, 2]);
  rows.slice(0, 2).add(10, { out: rows.slice(1) });
  equal(await rows.read(), [1, 2, 11, 12, 13, 14]);
  rows.write(rows.slice(1));
  equal(await rows.read(), [11, 12, 13, 14, 13, 14]);
});

onEachBackend("a transpose is exact at the edges of its tiles", async (context) => {
  const random = generator(2);
  for (const [shape, axes, dtype, skipped] of [
    [
      [64, 128],
      [1, 0],
    ],
    [[68, 36], [1, 0], "f16"],
    [[65, 33], [1, 0], "f32", 1],
    [[17, 3, 95], [2, 1, 0], "f16", 1],
    [
      [2, 20, 3, 16],
      [3, 0, 2, 1],
    ],
    [
      [3, 131, 16],
      [0, 2, 1],
    ],
  ]) {
    const [tensor, values] = randomTensor(context, random, shape, dtype, skipped);
    exact(await tensor.transpose(axes).read(), permute(values, shape, axes), `${shape}`);
  }
});

onEachBackend("a write or dispose does not reach back to earlier operations or reads", async (context) => {
  const a = context.tensor([1, 2, 3, 4], [2, 2]);
  const doubled = a.mul(2);
  a.write([9, 9], { row: 1 });
  const tripled = a.mul(3);
  const early = a.read();
  a.write([0, 0, 0, 0]);
  const last = a.add(1);
  a.dispose();
  const usurper = context.tensor([7, 7, 7, 7], [2, 2]);
  const reads = [doubled, tripled, last, usurper].map((tensor) => tensor.read());
  doubled.dispose();
  equal(await Promise.all([early, ...reads]), [
    [1, 2, 9, 9],
    [2, 4, 6, 8],
    [3, 6, 27, 27],
    [1, 1, 1, 1],
    [7, 7, 7, 7],
  ]);
});

onEachBackend("views share storage, which lives until the last is disposed of", async (_, backend) => {
  const context = await fresh({ backend });
  const whole = context.tensor(range(6), [3, 2]);
  const [flat, tail] = [whole.reshape([6]), whole.slice(1)];
  equal([context.memory().tensors, context.memory().liveBytes], [3, 24]);
  whole.dispose();
  tail.write([0, -1], { row: 1 });
  const out = new Float32Array(6);
  assert((await flat.read(out)) === out);
  equal(out, [1, 2, 3, 4, 0, -1]);
  flat.dispose();
  equal([tail.shape, context.memory().liveBytes], [[2, 2], 24]);
  tail[Symbol.dispose]();
  equal([context.memory().tensors, context.memory().liveBytes], [0, 0]);
});

onEachBackend("zeros is zero in a reused buffer", async (context) => {
  for (const dtype of ["f32", "f16"]) {
    context.tensor(range(301), [301], { dtype }).dispose();
    equal(await context.zeros([301], { dtype }).read(), new Float32Array(301));
  }
});

onEachBackend("scope keeps only what it returns", async (_, backend) => {
  const context = await fresh({ backend });
  const outer = context.tensor([1], [1]);
  const kept = context.scope(() => {
    const inner = context.scope(() => [outer.add(1), outer.add(2)]);
    const result = { list: [{ deep: inner[0].add(10) }], view: inner[1].reshape([]), outer };
    result.self = result;
    return result;
  });
  equal(context.memory().tensors, 3);
  equal([await kept.list[0].deep.read(), await kept.view.read()], [[12], [3]]);
  equal(await context.scope(() => outer.mul(5).read()), [5]);

  throws(() => context.scope(async () => outer.add(1)), "INVALID_ARGUMENT", /async/);
  throws(() => context.scope(() => Promise.resolve(outer.add(1))), "INVALID_ARGUMENT", /promise/);
  throws(() => context.scope(() => outer.add(1).reshape([2])), "SHAPE_MISMATCH");
  equal(context.memory().tensors, 3);
});

onEachBackend("bad arguments throw at the call", async (context, backend) => {
  const a = context.tensor(range(6), [2, 3]);
  const mismatches = [
    [() => a.matmul(a), /\[2, 3\] by \[2, 3\].* 3 and 2/],
    [() => a.matmul(context.zeros([])), /at least 1 axis/],
    [() => context.zeros([2, 1, 1]).matmul(context.zeros([3, 1, 1])), /leading axes/],
    [() => a.matmul(a, { transposeB: true, bias: a }), /bias must broadcast/],
    [() => a.add(context.zeros([2])), /\[2, 3\] and \[2\]/],
    [() => a.add(1, { out: context.zeros([6]) }), /out must have/],
    [() => a.reshape([4]), /6 values/],
    [() => a.write([1, 2]), /whole rows of 3/],
    [() => a.write([1, 2, 3], { row: 2 }), /within 2 rows/],
    [() => a.write(context.zeros([3, 2])), /rows of shape \[3\]/],
    [() => context.tensor([1], [2]), /2 values .* has 1/],
  ];
  for (const [body, pattern] of mismatches) throws(body, "SHAPE_MISMATCH", pattern);
  const invalid = [
    [() => a.add([1]), /^other must be a tensor or a number/],
    [() => a.matmul(2), /^other must be a tensor/],
    [() => a.add(1, { out: context.zeros([2, 3], { dtype: "f16" }) }), /f32/],
    [() => a.slice(1, 3), /within 2 rows/],
    [() => a.slice(0.5), /^start/],
    [() => a.transpose([0, 0]), /each axis/],
    [() => a.reshape([-2, 3]), /^shape\[0\]/],
    [() => context.zeros(Array(9).fill(1)), /at most 8 axes/],
    [() => context.zeros([1], { dtype: "f64" }), /^dtype/],
    [() => context.tensor([1, "2"], [2]), /^values\[1\]/],
  ];
  for (const [body, pattern] of invalid) throws(body, "INVALID_ARGUMENT", pattern);
  throws(() => context.zeros([65_536, 65_536]), "TOO_LARGE", /536870912/);
  await rejects(a.read(new Float32Array(5)), "SHAPE_MISMATCH");
  if (backend === "cpu") throws(() => a.gpuBuffer(), "UNAVAILABLE");
  equal(await a.read(), range(6));
});

onEachBackend("disposal and mixed contexts are clear errors, and work under way finishes", async (other, backend) => {
  const context = await fresh({ backend });
  const [a, gone] = [context.tensor([1, 2], [2]), context.zeros([2])];
  gone.dispose();
  gone.dispose();
  throws(() => gone.add(1), "DISPOSED");
  throws(() => a.add(gone), "DISPOSED", /^other/);
  await rejects(gone.read(), "DISPOSED");
  throws(() => a.add(other.zeros([2])), "INVALID_ARGUMENT", /another context/);

  const pending = [a.mul(2).read(), context.add([1], [2])];
  context.dispose();
  equal(await Promise.all(pending), [[2, 4], [3]]);
  equal(context.memory(), { tensors: 0, liveBytes: 0, pooledBytes: 0 });
  throws(() => a.add(1), "DISPOSED", /context/);
  throws(() => context.zeros([1]), "DISPOSED");
  await rejects(context.add([1], [2]), "DISPOSED");
  a.dispose();
});

onEachBackend("a context and its tensors work inside the proxies that state libraries make", async (context) => {
  const watched = (target) =>
    new Proxy(target, {
      get(_, key, receiver) {
        const value = Reflect.get(target, key, receiver);
        return typeof value === "object" && value !== null ? watched(value) : value;
      },
    });
  const state = watched({ context, x: context.tensor([1, 2], [2]) });
  equal(await state.context.scope(() => state.x.add(state.x).read()), [2, 4]);
  equal([state.context.info.backend, await state.context.add([1], [2])], [context.info.backend, [3]]);
  state.x.dispose();
  throws(() => state.x.add(1), "DISPOSED");
});
