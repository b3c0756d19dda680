// No shader reads or writes out of bounds. WebGPU would hide it, so each index into storage is checked in the text.

import { checkWeights, FORMATS } from "../blocks.js";
import { checkTensors } from "../cases.js";
import { applicationDevice, patch } from "../devices.js";
import { assert, equal, fresh, isThorough, test, traits, tune } from "../harness.js";
import { checkProgram } from "../programs.js";
import { generator } from "../reference.js";

/** A binding otherwise reaches to the end of its buffer, which would hide a small overrun. */
const tuneExactly = (context, settings) => tune(context, { ...settings, bindsExactly: true });

/** Where each check stands, to name one that fails. */
const sites = [0];

function instrument(code) {
  let checked = code;
  for (const [, name] of code.matchAll(/var<storage, \w+> (\w+): array/g)) {
    // No index into storage holds a bracket.
    checked = checked.replaceAll(
      new RegExp(`\\b${name}\\[([^\\[\\]]*)\\]`, "g"),
      (site, index) =>
        `${name}[inside(${index}, arrayLength(&${name}), ${sites.push(`${site} in ${code.match(/(?<=const )[A-Z_]+ = \d+u/g)}`) - 1}u)]`,
    );
    assert(!new RegExp(`\\b${name}\\[(?!inside)`).test(checked), name);
  }
  return `${checked}
    @group(1) @binding(0) var<storage, read_write> tally: array<atomic<u32>, 2>;
    fn inside(index: u32, length: u32, site: u32) -> u32 {
      atomicStore(&tally[u32(index >= length)], site); return index; }`;
}

async function watchBounds(body, spoil = (code) => code) {
  const device = await applicationDevice();
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const [buffer, readable] = [STORAGE | COPY_SRC, COPY_DST | MAP_READ].map((usage) =>
    device.createBuffer({ size: 8, usage }),
  );
  patch(device, "createShaderModule", (original, { code }) => original({ code: instrument(spoil(code)) }));
  const tally = device.createBindGroupLayout({
    entries: [{ binding: 0, visibility: GPUShaderStage.COMPUTE, buffer: { type: "storage" } }],
  });
  patch(device, "createPipelineLayout", (original, { bindGroupLayouts }) =>
    original({ bindGroupLayouts: [...bindGroupLayouts, tally] }),
  );
  patch(GPUComputePassEncoder.prototype, "setPipeline", function (original, pipeline) {
    original(pipeline);
    this.setBindGroup(
      1,
      device.createBindGroup({
        layout: tally,
        entries: [{ binding: 0, resource: { buffer } }],
      }),
    );
  });
  const context = await fresh({ device, backend: "webgpu" });
  tuneExactly(context, {});
  await body(context);
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, readable, 0, 8);
  device.queue.submit([encoder.finish()]);
  await readable.mapAsync(GPUMapMode.READ);
  const [within, beyond] = new Uint32Array(readable.getMappedRange());
  return { isWatched: within > 0, beyond: sites[beyond] };
}

test("the check of bounds sees a missing clamp", async () => {
  const unclamp = (code) =>
    code.replace("min(col + QUAD * spacing, vec4u(params.extent.n - 1u))", "col + QUAD * spacing");
  const { beyond } = await watchBounds(
    (context) =>
      context
        .zeros([2, 5])
        .add(context.zeros([5]))
        .read(),
    unclamp,
  );
  assert(/^x[01]_data/.test(beyond), beyond);
});

test("no shader goes out of bounds, in programs, along long rows, or at the edges of a product", async () => {
  const seen = await watchBounds(async (context) => {
    for (let seed = 0; seed < (traits.has("real-gpu") ? 4 : 1); seed++) await checkProgram(context, 2000 + seed);
    for (const shape of [
      [3, 8193],
      [33, 5],
      [17, 35],
    ]) {
      const [x, row] = [context.zeros(shape), context.zeros(shape.slice(1))];
      const results = [
        x.softmax(0),
        x.normalize(),
        x.layerNorm({ weight: row, bias: row }),
        x.rmsNorm({ weight: row }),
        x.sum(0),
        x.argmax(1),
        x.gather([2, 0]),
        row.oneHot(3),
      ];
      await Promise.all([
        ...results.map((y) => y.read()),
        x.topk(3),
        x.topk(shape[1]),
        x.search(row, 2, { metric: "cosine", filter: new Uint8Array(shape[0]) }),
      ]);
    }
    for (const [tokens, positions, size] of [
      [1, 131, 12],
      // These have splits that one invocation merges, and that a team does.
      [1, 301, 12],
      [1, 2501, 12],
      [35, 70, 67],
    ]) {
      const [q, cache] = [context.zeros([tokens, 2, size]), context.zeros([positions, 1, size])];
      await q.attention(cache, cache, { causal: true, mask: context.zeros([positions]) }).read();
    }
    const angles = context.zeros([3, 5]);
    await context.zeros([3, 2, 10]).rope(angles, angles).read();
    const random = generator(1);
    for (const [turn, dtype] of Object.keys(FORMATS).entries()) {
      if (!isThorough && turn % 3 > 0) continue;
      tuneExactly(context, { kernel: turn % 2 ? "integer" : "" });
      await checkWeights(context, random, { dtype, m: [5, 3, 19][turn % 3], k: 256, n: 5, precision: "low" }, 2e-2);
    }
    context.zeros([3, 32], { dtype: "q5_0" }).write(context.zeros([32]), { row: 2 });
    const sample = /simple|thin-16|16x16x64|plain/;
    for (const kernel of tuneExactly(context, {}).filter((name) =>
      traits.has("real-gpu") ? /^(simple|thin|tiled)/.test(name) : sample.test(name),
    )) {
      for (const [turn, [m, k, n]] of [
        [3, 70, 37],
        [4, 72, 36],
        [2, 3, 5],
        [37, 69, 2],
        [36, 68, 4],
      ].entries()) {
        tuneExactly(context, { kernel, splits: turn % 2 ? 1 : 3 });
        await checkTensors(context, random, {
          m,
          k,
          n,
          transposeA: turn > 2,
          transposeB: turn % 2 === 1,
          biasShape: [n],
        });
      }
    }
  });
  equal(seen, { isWatched: true, beyond: 0 });
});
