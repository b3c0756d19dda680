import { equal, onEachBackend, rejects, shared, test, throws } from "../harness.js";
import {
  close,
  exact,
  generator,
  mapRows,
  normalize,
  product,
  ranked,
  roundToBf16,
  roundToHalf,
} from "../reference.js";

const F16 = { dtype: "f16" };

/** Every finite f16, the tie above it, and the f32 on each side of that tie. */
function roundingCases() {
  const decode = (bits) => (bits < 1024 ? bits : 1024 + (bits % 1024)) * 2 ** (Math.max(bits >> 10, 1) - 25);
  const cases = [65_504, 65_519.996, 1e-10];
  for (let bits = 0; bits < 0x7bff; bits++) {
    const tie = (decode(bits) + decode(bits + 1)) / 2;
    cases.push(...[decode(bits), tie, tie * (1 - 2 ** -23), tie * (1 + 2 ** -23)].map((x) => (bits % 3 ? x : -x)));
  }
  return Float32Array.from(cases);
}

onEachBackend("f16 rounds to nearest even, from values and on the device", async (context) => {
  const values = roundingCases();
  const [uploaded, converted] = [context.tensor(values, [values.length], F16), context.zeros([values.length], F16)];
  converted.write(context.tensor(values, [values.length]));
  for (const tensor of [uploaded, converted]) exact(await tensor.read(), values.map(roundToHalf));
  // Through f32, this would be a tie and round down.
  equal(await context.tensor([1 + 2 ** -11 + 2 ** -40], [1], F16).read(), [1 + 2 ** -10]);
});

onEachBackend("f16 takes half the memory, and keeps infinities and NaN", async (context) => {
  const special = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, Number.NaN, 1, 2];
  const before = context.memory().liveBytes;
  const tensor = context.tensor(special, [5], F16);
  equal(context.memory().liveBytes - before, 10);
  equal(await tensor.read(), special);
  tensor.write(context.tensor(special.toReversed(), [5]));
  equal(await tensor.read(), special.toReversed());
});

onEachBackend("a finite value too large for f16 is an error", async (context) => {
  throws(() => context.tensor([1, 65_520], [2], F16), "INVALID_ARGUMENT", /^values\[1\] .*65504.*65520/);
  const table = context.tensor([1, 2, 3, 4], [2, 2], F16);
  throws(() => table.write([1, -1e300]), "INVALID_ARGUMENT", /^values\[1\]/);
  equal(await table.read(), [1, 2, 3, 4]);

  table.write(context.tensor([5, 1e6], [2]), { row: 1 });
  await rejects(table.read(), "INVALID_ARGUMENT", /f16/);
  await rejects(table.add(1).read(), "INVALID_ARGUMENT", /f16/);
  await rejects(table.topk(1), "INVALID_ARGUMENT", /f16/);
  equal(await table.slice(0, 1).read(), [1, 2]);
  table.write([5, 6], { row: 1 });
  equal(await table.read(), [1, 2, 5, 6]);
});

onEachBackend("writes to rows of odd length leave their neighbours alone", async (context) => {
  const table = context.tensor([1, 2, 3, 4, 5, 6, 7, 8, 9], [3, 3], F16);
  table.write([-4, -5, -6], { row: 1 });
  table.write(globalThis.Float16Array?.of(-1, -2, -3) ?? [-1, -2, -3]);
  equal(await table.read(), [-1, -2, -3, -4, -5, -6, 7, 8, 9]);
  equal(await table.slice(1).transpose().read(), [-4, 7, -5, 8, -6, 9]);
});

onEachBackend("an index grows in place, and a slice of it is searched", async (context) => {
  const random = generator(1);
  const [width, rows] = [24, 150];
  const [index, vectors, query] = [context.zeros([400, width], F16), random.floats(rows * width), random.floats(width)];
  for (let row = 0; row < rows; row++) {
    context.scope(() =>
      index.write(context.tensor(vectors.subarray(row * width, (row + 1) * width), [width]).normalize(), { row }),
    );
  }
  const { indices } = await index
    .slice(0, rows)
    .matmul(context.tensor(query, [width]))
    .topk(5);
  const scores = product(mapRows(vectors, width, normalize), query, { m: rows, k: width, n: 1 });
  equal(indices, ranked(scores).slice(0, 5));
});

onEachBackend("a row that did not fit spoils no other, however many are written at once", async (context) => {
  const table = context.zeros([100, 2], F16);
  for (let row = 0; row < 100; row++) table.write(context.tensor([row, row === 3 ? 1e6 : 1], [2]), { row });
  const whole = table.add(0);
  table.write([3, 1], { row: 3 });
  equal(await table.read(), Array.from({ length: 100 }, (_, row) => [row, 1]).flat());
  await rejects(whole.read(), "INVALID_ARGUMENT", /f16/);
});

onEachBackend("one row by 16-bit weights, with zeros and subnormals among them", async (context) => {
  const random = generator(7);
  for (const [dtype, round] of Object.entries({ f16: roundToHalf, bf16: roundToBf16 })) {
    for (const k of [48, 50, 20_000]) {
      const weights = random.floats(6 * k).map((x, at) => round(at % 37 === 0 ? 0 : at < 2 * k ? x * 1e-4 : x));
      const x = random.floats(k);
      const y = await context
        .tensor(weights, [6, k], { dtype })
        .slice(1)
        .matmul(context.tensor(x, [k]))
        .read();
      const expected = product(weights.subarray(k), x, { m: 5, k, n: 1 });
      close(y, expected, `${dtype} ${k}`);
      close([y[0]], [expected[0]], `${dtype} ${k}, small`, 1e-3, 0);
    }
  }
});

onEachBackend("every f16 widens exactly, whatever lies beside it", async (context, backend) => {
  const widen = (bits) => {
    const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
    const finite = (exponent ? 1024 + fraction : fraction) * 2 ** (Math.max(exponent, 1) - 25);
    return (bits >> 15 ? -1 : 1) * (exponent < 31 ? finite : fraction ? Number.NaN : 1 / 0);
  };
  for (const step of [1, 4099]) {
    const bits = Uint16Array.from({ length: 65_536 }, (_, at) => at * step);
    const values = await context.fromBytes(bits, [65_536], F16).read();
    const isRight = (at) => Object.is(values[at], widen(bits[at])) || (backend !== "cpu" && bits[at] === 0x8000);
    equal([...bits.filter((_, at) => !isRight(at))], []);
  }
});

test("an infinity or a NaN among f16 weights reaches its own result on the CPU", async () => {
  const [context, weights] = [await shared("cpu"), Array(4 * 64).fill(0.5)];
  [weights[0], weights[64 + 20], weights[128 + 63]] = [1 / 0, Number.NaN, -1 / 0];
  const y = context.tensor(weights, [4, 64], F16).matmul(context.tensor(Array(64).fill(2), [64]));
  equal(await y.read(), [1 / 0, Number.NaN, -1 / 0, 64]);
});
