// Arguments that could be ignored, or could wrap, in silence.

import { BINARY, UNARY } from "../function-reference.js";
import { add, assert, createContext, equal, matmul, onEachBackend, rejects, throws } from "../harness.js";

onEachBackend("every method refuses an argument that it does not take", async (context) => {
  const x = context.tensor([1, 2, 3, 4], [2, 2]);
  const sizes = { m: 1, k: 1, n: 1 };
  const calls = new Map([
    [
      x,
      {
        matmul: [x, {}],
        add: [1, {}],
        sub: [1, {}],
        mul: [1, {}],
        div: [1, {}],
        softmax: [0],
        logSoftmax: [0],
        normalize: [0],
        layerNorm: [{}],
        rmsNorm: [{}],
        topk: [1],
        activate: ["relu"],
        sum: [0, {}],
        mean: [0, {}],
        max: [0, {}],
        argmax: [0, {}],
        ...Object.fromEntries(Object.keys(UNARY).map((name) => [name, []])),
        ...Object.fromEntries(Object.keys(BINARY).map((name) => [name, [1, {}]])),
        clamp: [0, 1, {}],
        where: [x, 1, {}],
        min: [0, {}],
        argmin: [0, {}],
        variance: [0, {}],
        crop: [[0], [1], {}],
        toArray: [],
        item: [],
        print: [],
        writeBytes: [new Uint8Array(8), {}],
        gather: [[0], {}],
        oneHot: [1],
        rope: [x, x, {}],
        attention: [x, x, {}],
        search: [x, 1, {}],
        readBytes: [],
        reshape: [[4]],
        slice: [0, 1],
        transpose: [[0, 1]],
        write: [x, {}],
        read: [undefined],
        gpuBuffer: [],
      },
    ],
    [
      context,
      {
        matmul: [[1], [1], sizes],
        add: [[1], [1], {}],
        explain: [sizes],
        tune: [{}],
        tensor: [[1], [1], {}],
        zeros: [[1], {}],
        concat: [[x], 0],
        fromBytes: [new Uint8Array(4), [1], {}],
        fromBuffer: [{}, [1], {}],
        scope: [() => {}],
        sync: [],
        memory: [],
      },
    ],
    [
      { matmul, add, createContext },
      { matmul: [[1], [1], sizes], add: [[1], [1], {}], createContext: [{}] },
    ],
  ]);
  for (const [owner, methods] of calls) {
    for (const [name, args] of Object.entries(methods)) {
      await rejects(
        (async () => owner[name](...args, { axis: 1 }))(),
        "INVALID_ARGUMENT",
        new RegExp(`^${name} takes .*argument ${args.length + 1} is an (empty )?object`),
      );
    }
  }
  for (const owner of [x, context]) {
    const { constructor: _, dispose: __, ...members } = Object.getOwnPropertyDescriptors(Object.getPrototypeOf(owner));
    const untried = Object.keys(members).filter((name) => members[name].value && !(name in calls.get(owner)));
    equal(untried, [], "methods that are not tried:");
  }
});

onEachBackend("a position past 32 bits is an error, and changes nothing", async (context) => {
  const x = context.zeros([2, 2]);
  for (const far of [2 ** 32, 2 ** 32 + 1, 2 ** 53 - 1, 2 ** 64, 1e20]) {
    const codes = ["INVALID_ARGUMENT", "SHAPE_MISMATCH"];
    throws(() => x.slice(1).write([1, 2], { row: far }), codes, /row/);
    throws(() => x.write(x.slice(1), { row: far }), codes, /row/);
    throws(() => x.slice(0, far), "INVALID_ARGUMENT", /end/);
    throws(() => x.transpose([far, 1]), "INVALID_ARGUMENT", /axes/);
    throws(() => x.softmax(far), "INVALID_ARGUMENT", /axis/);
    await rejects(x.topk(far), "INVALID_ARGUMENT", /k must be/);
  }
  equal(await x.read(), [0, 0, 0, 0]);
});

onEachBackend("a number that is outside f32 is refused, and an infinity is not", async (context) => {
  const x = context.tensor([0, 1], [2]);
  for (const name of ["add", "sub", "mul", "div"])
    throws(() => x[name](-1e39), "INVALID_ARGUMENT", /^other .*f32.*1e\+39/);
  throws(() => x.div(1e-50), "INVALID_ARGUMENT", /^other/);
  equal(await x.add(Number.NEGATIVE_INFINITY).read(), Array(2).fill(Number.NEGATIVE_INFINITY));
});

onEachBackend("explain can be told what is shared, and checks the bias", (context) => {
  const rows = { batch: 10_000, m: 1, k: 256, n: 256 };
  const taller = context.explain({ m: 10_000, k: 256, n: 256 });
  equal([context.explain({ ...rows, sharedB: true }), context.explain(rows)], [taller, taller]);
  assert(/^vector/.test(context.explain({ ...rows, batch: 100 }).kernel));
  assert(/^tiled/.test(context.explain({ ...rows, batch: 100, sharedB: true }).kernel));
  throws(() => context.explain({ ...rows, bias: [1, 2] }), "SHAPE_MISMATCH", /bias/);
});

onEachBackend("two common slips say what to write instead", async (context) => {
  const x = context.zeros([1, 1]);
  await rejects(matmul(x, x, { m: 1, k: 1, n: 1 }), "INVALID_ARGUMENT", /^a .* a Tensor.*own methods.*a\.read\(\)/);
  throws(
    () => context.scope(() => Promise.all([x.read(), x.read()])),
    "INVALID_ARGUMENT",
    /Promise\.all\(context\.scope/,
  );
  equal(await Promise.all(context.scope(() => [x.add(1).read(), x.read()])), [[1], [0]]);
});
