// Each way that GPU work can fail, injected by wrapping the WebGPU objects.

import { operands } from "../cases.js";
import { applicationDevice, patch, patchOnce, spy, throwing } from "../devices.js";
import { assert, equal, fresh, rejects, test, throws, tune } from "../harness.js";
import { close, generator, product } from "../reference.js";

const isRead = (mode) => mode === GPUMapMode.READ;
const refuseShader = (original) => original({ code: "injected" });

/** A buffer that is invalid, with the error that a full GPU gives. */
function runOutOfMemory() {
  let [failed, filters] = [false, []];
  patch(GPUDevice.prototype, "pushErrorScope", (original, filter) => filters.push(filter) && original(filter));
  patch(GPUDevice.prototype, "popErrorScope", (original) => {
    const popped = original();
    if (filters.pop() !== "out-of-memory" || !failed) return popped;
    failed = false;
    return Promise.resolve(new GPUOutOfMemoryError("injected"));
  });
  return patchOnce(GPUDevice.prototype, "createBuffer", (original, descriptor) => {
    failed = true;
    return original({ ...descriptor, usage: 0 });
  });
}

/** Compiling is asynchronous, unless a submit cannot wait for it. */
function failCompiling(replacement) {
  let struck = false;
  const applies = () => !struck;
  const strike = () => {
    struck = true;
    return replacement();
  };
  for (const method of ["createComputePipeline", "createComputePipelineAsync"])
    patchOnce(GPUDevice.prototype, method, strike, applies);
  return () => struck;
}

/** A real GPU compiles a shader as it opens, which a fault must not strike in place of the test's own. */
async function opened(options) {
  const pipelines = [];
  const restore = patch(GPUDevice.prototype, "createComputePipelineAsync", (original, descriptor) => {
    pipelines.push(original(descriptor));
    return pipelines.at(-1);
  });
  const context = await fresh(options).finally(restore);
  await Promise.all(pipelines);
  await context.sync();
  return context;
}

const THROWERS = [
  [GPUDevice, ["createBuffer", "createShaderModule", "createBindGroup", "createCommandEncoder"]],
  [GPUDevice, ["pushErrorScope", "createBindGroupLayout", "createPipelineLayout"]],
  [GPUComputePipeline, ["getBindGroupLayout"]],
  [GPUCommandEncoder, ["beginComputePass", "copyBufferToBuffer", "finish"]],
  [GPUComputePassEncoder, ["setPipeline", "setBindGroup", "dispatchWorkgroups", "end"]],
  [GPUQueue, ["writeBuffer", "submit"]],
  [GPUBuffer, ["getMappedRange", "unmap"]],
];

/** Name, the code that it gives, and a function that arms it. */
const FAULTS = [
  ["a refused shader", "GPU_ERROR", () => patchOnce(GPUDevice.prototype, "createShaderModule", refuseShader)],
  [
    "a refused dispatch",
    "GPU_ERROR",
    () => patchOnce(GPUComputePassEncoder.prototype, "dispatchWorkgroups", (original) => original(2 ** 31 + 1)),
  ],
  ["a rejected map", "GPU_ERROR", () => patchOnce(GPUBuffer.prototype, "mapAsync", async () => throwing(), isRead)],
  ["mapAsync throwing", "GPU_ERROR", () => patchOnce(GPUBuffer.prototype, "mapAsync", throwing, isRead)],
  ["compiling throwing", "GPU_ERROR", () => failCompiling(throwing)],
  ["no memory", "OUT_OF_MEMORY", runOutOfMemory],
  // An empty submit only makes Firefox look for results.
  ...THROWERS.flatMap(([owner, methods]) =>
    methods.map((method) => [
      `${method} throwing`,
      "GPU_ERROR",
      () => patchOnce(owner.prototype, method, throwing, (first) => method !== "submit" || first.length > 0),
    ]),
  ),
];

// The second is large enough to go through mapped buffers.
const SHAPES = [
  { m: 9, k: 9, n: 9 },
  { m: 20_000, k: 4, n: 4 },
];

for (const [name, code, arm] of FAULTS) {
  test(`${name}: "auto" gives the right values, and "webgpu" the cause`, async () => {
    const device = await applicationDevice();
    for (const sizes of SHAPES) {
      for (const backend of ["auto", "webgpu"]) {
        const context = await opened({ device, backend });
        tune(context, { gpuFirst: true });
        const [a, b] = operands(generator(1), sizes);
        const expected = product(a, b, sizes);
        const struck = arm();
        if (backend === "webgpu") await rejects(context.matmul(a, b, { ...sizes, out: a }), code);
        close(await context.matmul(a, b, { ...sizes, out: a }), expected);
        assert(struck());
        equal(await context.add([1], [2]), [3]);
      }
    }
  });
}

for (const [name, code, arm] of FAULTS.filter(([name]) => !/map|writeBuffer/i.test(name))) {
  test(`${name}: only the tensors that depend on it fail`, async () => {
    const context = await opened({ device: await applicationDevice() });
    const earlier = context.tensor([1, 2], [2]);
    const struck = arm();
    const spoiled = earlier.add(1);
    const derived = spoiled.mul(2);
    await rejects(derived.read(), code);
    assert(struck());
    const [later, sound] = [spoiled.add(earlier), earlier.add(10)];
    equal(
      [await sound.read(), await earlier.read()],
      [
        [11, 12],
        [1, 2],
      ],
    );
    await rejects(later.read(), code);
    await rejects(spoiled.topk(1), code);
    throws(() => spoiled.gpuBuffer(), code);

    spoiled.write([5]);
    await rejects(spoiled.read(), code);
    spoiled.write([5, 6]);
    earlier.mul(3, { out: derived });
    equal(
      [await spoiled.read(), await derived.read()],
      [
        [5, 6],
        [3, 6],
      ],
    );
  });
}

test("a failure that is not yet known reaches later submits, and spares their other results", async () => {
  const context = await fresh({ device: await applicationDevice() });
  const start = context.tensor([1], [1]);
  patchOnce(GPUDevice.prototype, "createShaderModule", refuseShader);
  let chain = start.add(1);
  chain.gpuBuffer();
  for (let step = 0; step < 20; step++) {
    chain = chain.mul(2);
    chain.gpuBuffer();
  }
  const [bad, good] = [chain.mul(2), start.mul(7)];
  const reads = [rejects(bad.read(), "GPU_ERROR"), good.read()];
  equal((await Promise.all(reads))[1], [7]);
});

test("the application's own error scope sees none of the library's errors", async () => {
  const device = await applicationDevice();
  const context = await fresh({ device });
  patchOnce(GPUDevice.prototype, "createShaderModule", refuseShader);
  device.pushErrorScope("validation");
  await rejects(context.zeros([1]).add(1).read(), "GPU_ERROR");
  await context.sync();
  equal(await device.popErrorScope(), null);
});

test("bad input that shows only on the GPU does not fall back", async () => {
  const context = await fresh({ device: await applicationDevice() });
  tune(context, { gpuFirst: true });
  const [out, modules] = [new Float32Array(1), spy(GPUDevice.prototype, "createShaderModule")];
  const onProgress = () => out.length > 0 && structuredClone(out, { transfer: [out.buffer] });
  await rejects(context.add([1], [2], { out, onProgress }), "INVALID_ARGUMENT", /^out must stay intact/);
  equal([modules.length, context.info.fallbacks], [1, []]);
});

test("a fallback to the CPU is in info, with its time and reason", async () => {
  const context = await fresh({ device: await applicationDevice() });
  tune(context, { gpuFirst: true });
  const before = Date.now();
  patchOnce(GPUQueue.prototype, "submit", throwing);
  equal(await context.add([1], [2]), [3]);
  const [{ time, from, reason }, ...others] = context.info.fallbacks;
  assert(time >= before && from === "webgpu" && /injected/.test(reason) && others.length === 0, reason);
});

test("a shader that is refused twice is not compiled again, and spoils no other work", async () => {
  const context = await fresh({ backend: "webgpu" });
  let refusals = 0;
  patch(GPUDevice.prototype, "createShaderModule", (original, descriptor) => {
    if (!descriptor.code.includes("= apply_add(")) return original(descriptor);
    refusals++;
    return refuseShader(original);
  });
  for (let call = 0; call < 5; call++) await rejects(context.add([1], [2]), "GPU_ERROR");
  const x = context.tensor([3], [1]);
  const [bad, good] = [x.add(x), x.mul(x)];
  equal([await good.read(), refusals], [[9], 2]);
  await rejects(bad.read(), "GPU_ERROR");
});

test("a map for writing that is rejected fails no later call", async () => {
  const context = await fresh({ backend: "webgpu" });
  const values = generator(1).floats(100_000);
  const struck = patchOnce(
    GPUBuffer.prototype,
    "mapAsync",
    async () => throwing(),
    (mode) => !isRead(mode),
  );
  for (let call = 0; call < 3; call++)
    close(
      await context.add(values, values),
      values.map((x) => 2 * x),
    );
  assert(struck());
});

test("a map for reading that is rejected leaves the tensor whole", async () => {
  const context = await fresh({ backend: "webgpu" });
  const x = context.tensor([1], [1]).add(1);
  // The kernel's own check has a map too.
  await x.read();
  patchOnce(GPUBuffer.prototype, "mapAsync", async () => throwing());
  await rejects(x.read(), "GPU_ERROR");
  equal(await x.read(), [2]);
});
