import { operands } from "../cases.js";
import { assert, equal, onEachBackend } from "../harness.js";
import { ACTIVATIONS, close, generator } from "../reference.js";

onEachBackend("activations are finite and right from tiny to huge inputs", async (context) => {
  const sizes = [0, 1e-20, 1e-4, 0.1, 0.24, 0.26, 0.5, 1, 2, 3, 5, 10, 20, 44, 86, 89, 100, 200, 1e4, 1e20, 3e38];
  const inputs = Float32Array.from(sizes.flatMap((size) => [size, -size]));
  for (const [activation, reference] of Object.entries(ACTIVATIONS)) {
    const outputs = await context.matmul([1], inputs, { m: 1, k: 1, n: inputs.length, activation });
    for (const [index, x] of inputs.entries()) {
      const slack = 1e-5 * Math.abs(reference(x)) + (activation === "gelu" ? 3e-7 * Math.min(Math.abs(x), 5) : 1e-35);
      assert(Math.abs(outputs[index] - reference(x)) <= slack, `${activation}(${x}) is ${outputs[index]}`);
    }
  }
});

onEachBackend("a NaN or an infinity in one row of A spoils that row only", async (context) => {
  for (const [m, k, n] of [
    [5, 3, 6],
    [37, 45, 41],
    [3, 101, 200],
    [200, 101, 1],
    [20, 3001, 20],
  ]) {
    for (const [poison, activation, transposeA] of [
      [Number.NaN],
      [Number.NaN, "relu", true],
      [Number.POSITIVE_INFINITY],
    ]) {
      const [a, b] = operands(generator(k), { m, k, n });
      a[transposeA ? 1 : k] = poison;
      const c = await context.matmul(a, b, { m, k, n, activation, transposeA });
      assert(
        c.every((x, index) => Number.isFinite(x) === (Math.floor(index / n) !== 1)),
        `${[m, k, n, poison, activation]}`,
      );
    }
  }
});

onEachBackend("no activation hides a NaN", async (context) => {
  for (const activation of Object.keys(ACTIVATIONS)) {
    equal(await context.matmul([1], [Number.NaN], { m: 1, k: 1, n: 1, activation }), [Number.NaN], activation);
  }
});

onEachBackend("a beta of 0 ignores a bias of NaN", async (context) => {
  equal(await context.matmul([2], [3], { m: 1, k: 1, n: 1, beta: 0, bias: [Number.NaN] }), [6]);
});

onEachBackend("the same call gives the same bits", async (context) => {
  for (const sizes of [
    { m: 24, k: 9000, n: 24 },
    { m: 1, k: 20_000, n: 40 },
    { m: 100, k: 100, n: 100 },
  ]) {
    const [a, b] = operands(generator(1), sizes);
    const [first, ...others] = await Promise.all([0, 1, 2].map(() => context.matmul(a, b, sizes)));
    for (const other of others) equal(other, first);
  }
});

onEachBackend("div follows IEEE 754 at zero, and takes the largest divisors", async (context) => {
  const divide = (a, b) =>
    context.scope(() =>
      context
        .tensor(a, [a.length])
        .div(context.tensor(b, [b.length]))
        .read(),
    );
  const { POSITIVE_INFINITY: INFINITY, NaN: NAN } = Number;
  equal(await divide([1, -1, 0, 1, INFINITY], [0, 0, 0, INFINITY, 2]), [INFINITY, -INFINITY, NAN, 0, INFINITY]);
  close(await divide([3e38, -1.5e38, 1e-30], [3e38, 3e38, 2e-30]), [1, -0.5, 0.5], "div", 3e-7);
});
