// The element-wise functions, over the whole range of f32. docs/accuracy.md states these bounds.

import { BINARY, COMPARISONS, UNARY } from "../function-reference.js";
import { assert, equal, onEachBackend, throws, traits } from "../harness.js";
import { close, expand, generator } from "../reference.js";

const [SMALLEST_NORMAL, LARGEST] = [2 ** -126, 2 ** 128 - 2 ** 104];
const SAMPLES = traits.has("real-gpu") ? 2 ** 22 : 2 ** 17;
const SIZES = [0, 2 ** -149, 2 ** -130, SMALLEST_NORMAL, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 4, 17, 89, 2 ** 23 - 0.5];
const SPECIALS = [...SIZES, 2 ** 24 - 1, 2 ** 40, LARGEST, Infinity].flatMap((x) => [x, -x]).concat(Number.NaN);

/** Each gives the error allowed in a result. The functions that are not here are exact. */
const BOUNDS = {
  sqrt: (result) => 1.2e-7 * result,
  exp: (result) => 2e-7 * result,
  log: (result) => 4e-7 * Math.abs(result),
  sin: () => 2e-7,
  cos: () => 2e-7,
  pow: (result, y) => 4e-7 * (1 + Math.abs(y) / 3) * Math.abs(result),
};

/** Gives floats whose bits are spread evenly, and so are of every size and both signs. */
function spread(random) {
  const gap = 2 ** 32 / SAMPLES;
  return new Float32Array(Uint32Array.from({ length: SAMPLES }, (_, at) => at * gap + random.int(0, gap - 1)).buffer);
}

function checkAll(name, actual, xs, ys) {
  const [reference, bound] = [UNARY[name] ?? BINARY[name], BOUNDS[name]];
  let [worst, where] = [0, 0];
  for (let at = 0; at < xs.length; at++) {
    const expected = reference(xs[at], ys?.[at]);
    if (Object.is(actual[at], Math.fround(expected))) continue;
    const isZeroByChoice = actual[at] === 0 && expected === 0 && /imum/.test(name);
    const isSpecial = expected === 0 || !Number.isFinite(Math.fround(expected));
    // A GPU may flush a subnormal result.
    const allowed = bound && !isSpecial ? bound(expected, ys?.[at]) + SMALLEST_NORMAL : 0;
    const share = isZeroByChoice ? 0 : Math.abs(actual[at] - expected) / allowed;
    if (Number.isNaN(share) || share > worst) [worst, where] = [share || Infinity, at];
  }
  const call = `${name}(${xs[where]}, ${ys?.[where]})`;
  assert(worst <= 1, `${call} is ${actual[where]}, not ${reference(xs[where], ys?.[where])}: ${worst} of its bound`);
}

async function check(context, name, xs, ys) {
  const run = () => (ys ? context.tensor(xs)[name](context.tensor(ys)) : context.tensor(xs)[name]()).read();
  checkAll(name, await context.scope(run), xs, ys);
}

for (const name of Object.keys(UNARY)) {
  onEachBackend(`${name} keeps its bound over the whole range`, async (context) => {
    const random = generator(1);
    for (const xs of [
      Float32Array.from(SPECIALS),
      spread(random),
      random.floats(SAMPLES, 4),
      random.floats(SAMPLES, 110),
    ])
      await check(context, name, xs);
  });
}

for (const name of Object.keys(BINARY)) {
  onEachBackend(`${name} is NumPy's for every pair of special values, and over the whole range`, async (context) => {
    const pairs = SPECIALS.flatMap((x) => SPECIALS.map((y) => [x, y]));
    await check(context, name, ...[0, 1].map((side) => Float32Array.from(pairs, (pair) => pair[side])));
    const [random, xs] = [generator(2), spread(generator(3))];
    await check(
      context,
      name,
      xs,
      xs.map(() => xs[random.int(0, SAMPLES - 1)]),
    );
  });
}

onEachBackend("pow keeps its bound wherever its result is in range", async (context) => {
  const random = generator(4);
  const sizes = spread(random).map(Math.abs);
  await check(
    context,
    "pow",
    sizes,
    random.floats(SAMPLES, 125).map((doublings, at) => doublings / Math.log2(sizes[at])),
  );
  await check(context, "pow", random.floats(SAMPLES, 3), random.floats(SAMPLES, 40).map(Math.round));
  await check(context, "pow", random.floats(SAMPLES, 9).map(Math.abs), random.floats(SAMPLES, 9));
});

onEachBackend("roots of squares and small whole powers are exact", async (context) => {
  const roots = Float32Array.from({ length: 4096 }, (_, at) => at);
  const squares = context.tensor(roots).pow(2);
  equal(
    [await squares.read(), await squares.sqrt().read(), await squares.pow(0.5).read()],
    [roots.map((x) => x * x), roots, roots],
  );
  equal(
    await context
      .tensor([-2, 10, 3])
      .pow(context.tensor([3, 7, 15]))
      .read(),
    [-8, 1e7, 3 ** 15],
  );
});

onEachBackend("clamp and where pass on only the NaN that they should", async (context) => {
  const nan = Number.NaN;
  const x = context.tensor([-Infinity, -3, 0.5, 7, nan]);
  equal(await x.clamp(-1, 2).read(), [-1, -1, 0.5, 2, nan]);
  equal(await x.clamp(0, Infinity).read(), [0, 0, 0.5, 7, nan]);
  equal(await x.where(x.greater(0), -9).read(), [-9, -9, 0.5, 7, -9]);
  equal(await context.scope(() => x.abs().where(x.less(0), x.sqrt().floor()).read()), [Infinity, 3, 0, 2, nan]);
  equal(await x.where(context.tensor([0, -0, nan, 2 ** -149, 0]), nan).read(), [nan, nan, 0.5, 7, nan]);
  throws(() => x.clamp(2, 1), "INVALID_ARGUMENT", /^low must be at most high \(1\), but is 2/);
  throws(() => x.clamp(0), "INVALID_ARGUMENT", /^high must be a number, but is undefined/);
  throws(() => x.clamp(nan, 1), "INVALID_ARGUMENT", /^low must be a number, but is NaN/);
  throws(() => x.where(1, x), "INVALID_ARGUMENT", /^condition must be a tensor/);
  throws(() => x.where(x, context.zeros([2])), "SHAPE_MISMATCH", /\[5\].*\[2\]/);
  throws(() => x.sqrt(2), "INVALID_ARGUMENT", /sqrt/);
  throws(() => x.less("1"), "INVALID_ARGUMENT", /^other must be a tensor or a number/);
});

onEachBackend("functions broadcast, and take out", async (context) => {
  const [random, shape] = [generator(5), [3, 5, 7]];
  const [[a, as], [b, bs], [c, cs]] = [[3, 1, 7], [5, 1], [7]].map((own) => {
    const values = random.integers(own.reduce((count, size) => count * size));
    return [context.tensor(values, own, { dtype: own.length === 2 ? "f16" : "f32" }), expand(values, own, shape)];
  });
  const out = context.zeros(shape);
  assert(a.where(b, c, { out }) === out);
  close(
    await out.read(),
    as.map((x, at) => (bs[at] ? x : cs[at])),
  );
  for (const name of ["lessEqual", "maximum"]) {
    assert(a[name](b, { out }) === out);
    close(
      await out.read(),
      as.map((x, at) => BINARY[name](x, bs[at])),
    );
  }
  out.clamp(0, 0, { out });
  equal(await out.max().read(), [0]);
});

onEachBackend("a chain that lands on a jump is not taken for a driver's fault", async (context) => {
  const x = context.tensor([0, 1, 4, 9, 16]);
  const chains = [
    [() => x.sqrt().pow(2).equal(x), [1, 1, 1, 1, 1]],
    [() => x.mul(4).div(4).sub(x).sign(), [0, 0, 0, 0, 0]],
    [() => x.add(1).div(x.add(1)).floor(), [1, 1, 1, 1, 1]],
    [() => x.exp().sub(x.exp()).sqrt(), [0, 0, 0, 0, 0]],
    [() => x.neg().log().maximum(0).notEqual(0), [0, 1, 1, 1, 1]],
    [() => x.mul(0).exp().exp().exp().exp().exp().greater(9), [1, 1, 1, 1, 1]],
    ...Object.entries(COMPARISONS)
      .slice(2, 4)
      .map(([name, holds]) => [() => x.sin()[name](x.sin()), Array(5).fill(holds(0, 0))]),
  ];
  for (const [chain, expected] of chains) equal(await context.scope(() => chain().read()), expected, `${chain}`);
});
