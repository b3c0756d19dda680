import { checkTensors, operands } from "../cases.js";
import { applicationDevice, patch } from "../devices.js";
import { assert, equal, fresh, onEachBackend, shared, test, traits, tune } from "../harness.js";
import { generator, product, productAt, relativeError } from "../reference.js";

const BOUNDS = { high: 1e-4, medium: 1e-3 };
const LARGE = { m: 2048, k: 2048, n: 2048, precision: "medium" };

async function givesF32(context) {
  const sizes = { m: 40, k: 50, n: 60 };
  const [a, b] = operands(generator(1), sizes);
  const full = await context.matmul(a, b, sizes);
  tune(context, { kernel: "tensor-cores" });
  for (const precision of Object.keys(BOUNDS)) equal(await context.matmul(a, b, { ...sizes, precision }), full);
  assert(context.explain(LARGE).kernel !== "tensor-cores");
}

test("a device that offers tensor cores but cannot compile their kernel gives the f32 result", async () => {
  const device = await applicationDevice();
  const config = { componentType: "f16", resultComponentType: "f32", M: 16, N: 16, K: 16 };
  Object.defineProperty(device, "features", { value: { has: () => true } });
  Object.defineProperty(device, "adapterInfo", {
    value: { subgroupMinSize: 32, subgroupMaxSize: 32, subgroupMatrixConfigs: [config] },
  });
  let tried = false;
  patch(device, "createShaderModule", (original, descriptor) => {
    tried ||= descriptor.code.includes("subgroupMatrix");
    return original(descriptor);
  });
  await givesF32(await fresh({ device, backend: "webgpu" }));
  assert(tried);
});

if (!traits.has("tensor-cores")) onEachBackend("without tensor cores, every precision gives the f32 result", givesF32);

for (const [precision, bound] of traits.has("tensor-cores") ? Object.entries(BOUNDS) : []) {
  const forced = async () => {
    const context = await shared("webgpu");
    tune(context, { kernel: "tensor-cores" });
    equal(context.explain({ m: 9, k: 9, n: 9, precision }).kernel, "tensor-cores");
    return context;
  };

  test(`${precision}: every orientation, edge and epilogue`, async () => {
    const [context, random] = [await forced(), generator(2)];
    for (const [m, k, n] of [
      [128, 32, 128],
      [127, 31, 129],
      [129, 145, 127],
      [5, 3, 7],
      [2200, 20, 260],
    ]) {
      for (const turn of [0, 1, 2, 3]) {
        const spec = { m, k, n, precision, transposeA: turn % 2 === 1, transposeB: turn > 1 };
        await checkTensors(context, random, spec, bound);
        const fused = {
          batchA: [2, 1],
          batchB: [2],
          biasShape: [n],
          activation: "relu",
          alpha: 2,
          dtypes: ["f32", "f16"],
          skipped: turn,
        };
        if (m < 1000) await checkTensors(context, random, { ...spec, ...fused }, bound);
      }
    }
  });

  test(`${precision}: the bound holds at any scale and depth, and without cancellation`, async () => {
    const context = await forced();
    for (const [scaleA, scaleB, k] of [
      [1, 1, 100_000],
      [1e8, 1e8, 500],
      [1e-8, 1e-8, 500],
      [1e8, 1e-8, 500],
      [1e30, 1e-30, 500],
    ]) {
      for (const shape of [(x) => x, Math.abs]) {
        const [random, sizes] = [generator(3), { m: 20, k, n: 24 }];
        const [a, b] = [random.floats(20 * k, scaleA).map(shape), random.floats(24 * k, scaleB).map(shape)];
        const error = relativeError(await context.matmul(a, b, { ...sizes, precision }), product(a, b, sizes));
        assert(error < bound, `${[scaleA, scaleB, k]}: ${error}`);
      }
    }
  });

  test(`${precision}: a NaN spoils its own row only, and a zero row stays zero`, async () => {
    const sizes = { m: 130, k: 40, n: 130, precision };
    const [a, b] = operands(generator(4), sizes);
    a.fill(0, 0, 40)[45] = Number.NaN;
    const c = await (await forced()).matmul(a, b, sizes);
    assert(c.every((x, index) => (index < 130 ? x === 0 : Number.isNaN(x) === index < 260)));
  });

  test(`${precision}: a large product uses tensor cores unasked`, async () => {
    const [context, sizes] = [await shared("webgpu"), { m: 3000, k: 5000, n: 2501, precision }];
    equal(context.explain(sizes).kernel, "tensor-cores");
    const [a, b] = operands(generator(5), sizes);
    const c = await context.matmul(a, b, sizes);
    const indices = Array.from({ length: 4000 }, (_, index) => c.length - 1 - index * 1873);
    const error = relativeError(
      indices.map((index) => c[index]),
      indices.map((index) => productAt(a, b, sizes, index)),
    );
    assert(error < bound, `${error}`);
  });
}
