// Forces each matmul kernel, at sizes below, at and above its edges.

import { checkTensors } from "../cases.js";
import { assert, isThorough, shared, test, tune } from "../harness.js";
import { ACTIVATIONS, generator } from "../reference.js";

const context = await shared("webgpu");
const TRANSPOSES = [false, true].flatMap((transposeA) =>
  [false, true].map((transposeB) => ({ transposeA, transposeB })),
);

/** The first shape of each is aligned to quads. */
function shapesFor(kernel) {
  if (kernel === "simple")
    return [
      [4, 8, 8],
      [1, 1, 1],
      [3, 5, 7],
      [33, 17, 65],
    ];
  if (kernel.startsWith("thin")) {
    const [depth, width] = [4 * Number(kernel.slice(5)), 512 / Number(kernel.slice(5))];
    const [few, edges] = [
      [1, 3],
      [
        [2 * depth, 2 * width],
        [depth - 1, width + 1],
        [depth + 1, width - 1],
      ],
    ];
    return [
      [4, depth, width],
      ...edges.flatMap(([k, n]) =>
        few.flatMap((m) => [
          [m, k, n],
          [n, k, m],
        ]),
      ),
    ];
  }
  assert(kernel.startsWith("tiled"), `no shapes are known for the kernel ${kernel}`);
  const [rows, cols] = kernel.slice(6).split("x").map(Number);
  return [
    [rows, 64, cols],
    [rows + 4, 132, 2 * cols + 4],
    [rows - 1, 127, cols - 1],
    [rows + 1, 65, cols + 1],
    // Shorter than a slice, which is one more variant to compile.
    ...(isThorough || rows * cols <= 1024 ? [[2 * rows + 3, 7, 5]] : []),
  ];
}

function force(kernel, splits, [m, k, n]) {
  tune(context, { kernel, splits });
  const named = context.explain({ m, k, n }).kernel;
  assert(
    named.startsWith(kernel) || (kernel.startsWith("thin") && named.includes("vector")),
    `${kernel} is not ${named}`,
  );
  assert(named.includes("split-k") === (splits > 1 && kernel !== "simple"), named);
  return { m, k, n };
}

// These are for lower precision and for block formats, which have suites of their own. Any other kernel is tested
// here, and fails if `shapesFor` does not know it.
const kernels = tune(context, {}).filter((name) => !/^(tensor-cores|integer|blocks-)/.test(name));

test("the kernels to force are all there", () => {
  for (const kind of ["simple", "thin", "tiled"])
    assert(
      kernels.some((name) => name.startsWith(kind)),
      kind,
    );
});

for (const [seed, kernel] of kernels.entries()) {
  const random = generator(seed);
  const shapes = shapesFor(kernel);
  const isLarge = /128|-8x8/.test(kernel);

  test(`${kernel} with transposed operands and plain ones`, async () => {
    for (const [turn, transposes] of TRANSPOSES.entries()) {
      // The largest get one orientation each, in turn, and the others two.
      if (!isThorough && (turn + seed) % (isLarge ? 4 : 2) !== 0) continue;
      // A large tile takes seconds to compile when emulated, so there each orientation gets one alignment.
      const share = kernel.startsWith("tiled") && !isThorough;
      for (const shape of share ? (turn % 3 === 0 ? shapes.slice(0, 2) : shapes.slice(2)) : shapes) {
        await checkTensors(context, random, { ...force(kernel, 1, shape), ...transposes });
      }
    }
  });

  // In a quick run, every third tile stands for the rest.
  if (kernel.startsWith("tiled") && !isThorough && seed % 3 !== 0) continue;
  test(`${kernel} with split k, a batch, f16 and an epilogue`, async () => {
    const [m, , n] = shapes[0];
    const fused = { batchA: [2, 1], batchB: [3], biasShape: [3, 1, n], alpha: 0.5, beta: -2 };
    for (const [splits, k] of [
      [3, 100],
      [20, 640],
    ]) {
      await checkTensors(context, random, { ...force(kernel, splits, [m, k, n]), ...fused, activation: "relu" });
    }
    const activations = Object.keys(ACTIVATIONS);
    for (const [turn, activation] of (isThorough ? activations : [random.pick(activations)]).entries()) {
      const dtypes = ["f16", random.pick(["f16", "f32"]), "f16"];
      const varied = { ...TRANSPOSES[(turn + seed) % 4], activation, dtypes, skipped: random.pick([0, 1]) };
      await checkTensors(context, random, { ...force(kernel, 1, [m, 68, n]), ...fused, ...varied });
    }
  });
}
