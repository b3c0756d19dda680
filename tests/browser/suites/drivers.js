// Drivers that miscompile, with no error. Each kernel must give the right values or GPU_ERROR.

import { applicationDevice, patch } from "../devices.js";
import { assert, fresh, shared, test, tune } from "../harness.js";
import { close, generator } from "../reference.js";

/** Each takes `make`, which gives a random tensor of a shape, and the context. */
const KERNELS = {
  add: (make) => make([40, 30]).add(make([30])),
  "a fused chain": (make) =>
    make([900])
      .mul(3)
      .add(make([900]))
      .activate("gelu"),
  "a chain of functions": (make) => make([900]).abs().add(1).log().sqrt().sin().exp().pow(1.5),
  "a chain that jumps": (make) =>
    make([900])
      .mul(5)
      .floor()
      .where(make([900]).less(0.25), 7)
      .clamp(-3, 9),
  crop: (make) => make([40, 30]).crop([3, 1], [30, 29], { steps: [1, 2] }),
  concat: (make, context) => context.concat([make([9, 40]), make([9, 7])], 1),
  variance: (make) => make([9, 5, 70]).variance([0, 2]),
  min: (make) => make([9, 700]).min(1),
  argmin: (make) => make([9, 700]).argmin(1),
  "gather of columns": (make) => make([9, 40]).gather([8, 0, 3], { axis: 1 }),
  "a product with a fused tail": (make) =>
    make([1, 300])
      .matmul(make([300, 70]))
      .mul(make([70])),
  "a norm with a fused residual": (make) =>
    make([3, 500])
      .add(make([3, 500]))
      .rmsNorm(),
  layerNorm: (make) => make([3, 500]).layerNorm(),
  "softmax of long rows": (make) => make([2, 9000]).mul(4).softmax().mul(1000),
  normalize: (make) => make([3, 500]).normalize(),
  sum: (make) => make([9, 700]).sum(1),
  "argmax in segments": (make) => make([9, 40_000]).argmax(1),
  transpose: (make) => make([70, 90]).transpose(),
  gather: (make) => make([9, 40]).gather([8, 0, 3]),
  oneHot: (_, context) => context.tensor([1, 2, 0], [3]).oneHot(9),
  rope: (make) => make([5, 2, 8]).rope(make([5, 4]), make([5, 4])),
  "attention of many tokens": (make) => make([70, 1, 8]).attention(make([70, 1, 8]), make([70, 1, 8])),
  "attention of one token": (make) => make([1, 2, 8]).attention(make([600, 1, 8]), make([600, 1, 8])),
  "topk by selection": (make) => make([2, 5000]).topk(9),
  "topk by sorting": (make) => make([2, 2000]).topk(50),
  ...Object.fromEntries(
    ["f16", "q8_0"].map((dtype) => [
      `a write to ${dtype}`,
      (make, context) => {
        const table = context.zeros([4, 64], { dtype });
        table.write(make([4, 64]));
        return table;
      },
    ]),
  ),
};

async function run(context, kernel) {
  const random = generator(1);
  const make = (shape) => context.tensor(random.floats(shape.reduce((count, size) => count * size)), shape);
  const result = await context.scope(() => {
    const made = kernel(make, context);
    return made.read?.() ?? made;
  });
  return result.length ? result : result.values;
}

/** Gives the names of the kernels that failed. The others must be right. */
async function failuresWith(miscompile) {
  patch(GPUDevice.prototype, "createShaderModule", (original, { code }) => original({ code: miscompile(code) }));
  const [gpu, cpu, failed] = [await fresh({ backend: "webgpu" }), await shared("cpu"), []];
  tune(gpu, {});
  for (const [name, kernel] of Object.entries(KERNELS)) {
    const values = await run(gpu, kernel).catch((error) => {
      assert(error.code === "GPU_ERROR" && /wrong answer/.test(error.message), `${name}: ${error.message}`);
      failed.push(name);
    });
    if (values) close(values, await run(cpu, kernel), name, 1e-2);
  }
  assert(failed.length === 0 || /wrong answer/.test(gpu.info.fallbacks.at(-1).reason));
  return failed;
}

test("with barriers that do nothing, no kernel is wrong in silence", async () => {
  const failed = await failuresWith((code) => code.replaceAll("workgroupBarrier();", ""));
  assert(failed.includes("layerNorm") && !failed.includes("add"), `${failed}`);
});

test("a kernel that gets its own case right by luck still fails, if barriers are known not to hold", async () => {
  const isProbe = (code) => code.includes("params.steps; step++");
  const failed = await failuresWith((code) => (isProbe(code) ? code.replace("workgroupBarrier();", "") : code));
  for (const name of Object.keys(KERNELS).filter((name) => /norm|softmax|sum|min|max|attention|topk/i.test(name)))
    assert(failed.includes(name), name);
  assert(!failed.includes("add"));
});

test("with some of its results out, every kernel says so", async () => {
  const failed = await failuresWith((code) =>
    code
      .replace("_data[index] = quad.x;", "_data[index] = quad.x + f32(index % 3u == 0u);")
      .replace("_data[index / 4u] = quad;", "_data[index / 4u] = quad + f32(index % 3u == 0u);")
      .replace("narrow(quad[i], at)", "narrow(quad[i] + f32(at % 3u == 0u), at)")
      .replace("= words[i];", "= ~words[i];")
      .replace("x_element(source + col)", "-$&"),
  );
  const silent = Object.keys(KERNELS).filter((name) => !failed.includes(name));
  assert(silent.length === 0, `${silent}`);
});

test("a driver that flushes subnormal results and operands fails no check", async () => {
  const flush = "fn flushed(x: vec4f) -> vec4f { return select(x, vec4f(), abs(x) < vec4f(0x1p-126f)); }";
  const failed = await failuresWith(
    (code) =>
      code.replace(
        /fn \w_store\(index: u32, stride: u32, count: u32, quad: vec4f\) \{/,
        (head) => `${head.replace("quad:", "given:")} let quad = flushed(given);`,
      ) + flush,
  );
  assert(failed.length === 0, `${failed}`);
});

test('when the sum of arrays is miscompiled, "auto" answers on the CPU', async () => {
  patch(GPUDevice.prototype, "createShaderModule", (original, { code }) =>
    original({ code: code.replace("return a + b;", "return a - b;") }),
  );
  const context = await fresh({ device: await applicationDevice() });
  tune(context, { gpuFirst: true });
  close(await context.add([1, 2], [10, 20]), [11, 22]);
  assert(context.info.fallbacks.at(-1).from === "webgpu");
});
