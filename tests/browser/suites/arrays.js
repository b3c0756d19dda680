import { checkArrays, operands } from "../cases.js";
import { add, assert, BACKENDS, equal, matmul, onEachBackend, rejects, test } from "../harness.js";
import { close, exact, generator, product, relativeError } from "../reference.js";

for (const backend of ["auto", ...BACKENDS]) {
  test(`top-level matmul and add (${backend})`, async () => {
    const sizes = { m: 33, k: 17, n: 65 };
    const [a, b] = operands(generator(1), sizes);
    const c = await matmul(a, b, { ...sizes, backend });
    assert(c instanceof Float32Array && c.buffer.byteLength === c.byteLength, "the result must own its buffer");
    close(c, product(a, b, sizes));
    exact(
      await add(c, c, { backend }),
      c.map((x) => 2 * x),
    );
  });
}

onEachBackend("every element is right as m grows", async (context) => {
  for (const m of [35, 256, 535]) await checkArrays(context, generator(m), { m, k: 70, n: 45 });
});

onEachBackend("small integers are exact around each block edge, for vectors too", async (context) => {
  const random = generator(2);
  for (const edge of [4, 8, 12, 16, 32, 64, 66, 128, 256, 528, 1024]) {
    for (const size of [edge - 1, edge, edge + 1]) {
      const shapes = [
        [1, 19, size],
        [size, 19, 1],
        [1, size, 20],
        [20, size, 1],
        [size, 9, 21],
        [21, size, 13],
        [21, 9, size],
      ];
      for (const [m, k, n] of shapes) {
        const [a, b] = operands(random, { m, k, n }, "integers");
        exact(await context.matmul(a, b, { m, k, n }), product(a, b, { m, k, n }), `${[m, k, n]}`);
      }
    }
  }
});

onEachBackend("the relative error is under 1e-5 up to k = 4096", async (context) => {
  for (const [m, k, n] of [
    [40, 4096, 36],
    [1, 4096, 300],
    [300, 4096, 1],
    [70, 1000, 70],
  ]) {
    const [a, b] = operands(generator(k), { m, k, n });
    const error = relativeError(await context.matmul(a, b, { m, k, n }), product(a, b, { m, k, n }));
    assert(error < 1e-5, `${[m, k, n]}: ${error}`);
  }
});

onEachBackend("add is within 1 ULP", async (context) => {
  const random = generator(3);
  for (const length of [1, 3, 4, 5, 511, 513, 70_001, 1_200_000]) {
    const [a, b] = [random.floats(length, 1e3), random.floats(length)];
    const bits = new Int32Array((await context.add(a, b)).buffer);
    const expected = new Int32Array(a.map((x, index) => x + b[index]).buffer);
    assert(bits.length === length && bits.every((x, index) => Math.abs(x - expected[index]) <= 1), `length ${length}`);
  }
});

onEachBackend("empty shapes", async (context) => {
  equal(await context.matmul([], [1, 2, 3, 4, 5, 6], { m: 0, k: 3, n: 2 }), []);
  equal(await context.matmul([], [], { m: 2, k: 0, n: 3, out: new Float32Array(6).fill(7) }), [0, 0, 0, 0, 0, 0]);
  equal(await context.matmul([], [], { m: 2, k: 0, n: 2, bias: [-1, 2], activation: "relu" }), [0, 2, 0, 2]);
  exact(await context.matmul([], [], { m: 40, k: 0, n: 30, batch: 2 }), new Float32Array(2400));
  equal(await context.matmul([], [2], { m: 1, k: 1, n: 1, batch: 0 }), []);
  equal(await context.add([], []), []);
  await rejects(context.matmul([], new Float32Array(8), { m: 0, k: 3, n: 2 }), "SHAPE_MISMATCH", /b must have 6 .* 8/);
});

onEachBackend("out may be an input, the bias, or overlap one", async (context) => {
  const random = generator(4);
  for (const size of [5, 530]) {
    const sizes = { m: size, k: 12, n: size };
    const [a, b] = operands(random, sizes);
    const bias = random.floats(size * size);
    const expected = product(a, b, { ...sizes, bias });
    assert((await context.matmul(a, b, { ...sizes, bias, out: bias })) === bias);
    close(bias, expected);
  }
  const square = random.floats(400);
  const squared = product(square, square, { m: 20, k: 20, n: 20 });
  close(await context.matmul(square, square, { m: 20, k: 20, n: 20, out: square }), squared);

  const long = random.floats(300_001);
  const doubled = long.map((x) => 2 * x);
  exact(await context.add(long, long, { out: long }), doubled);
  const head = long.subarray(0, -1);
  exact(
    await context.add(head, head, { out: long.subarray(1) }),
    doubled.subarray(0, -1).map((x) => 2 * x),
  );
});

onEachBackend("overlapping calls all finish", async (context) => {
  const calls = Array.from({ length: 24 }, (_, index) => ({ m: 20 + 8 * index, k: index % 6 ? 24 : 600, n: 28 }));
  await Promise.all(calls.map((sizes, index) => checkArrays(context, generator(index), sizes)));
});

onEachBackend("explain names the kernel", async (context, backend) => {
  const kernel = (m, k, n) => context.explain({ m, k, n }).kernel;
  equal(context.explain({ m: 9, k: 9, n: 9 }).backend, backend);
  assert(/^tiled/.test(kernel(300, 300, 300)) && /^matrix-vector/.test(kernel(900, 300, 1)));
  assert(/^vector-matrix/.test(kernel(1, 300, 900)));
  if (backend === "webgpu") assert(kernel(3, 3, 3) === "simple" && /split-k/.test(kernel(32, 30_000, 32)));
});
