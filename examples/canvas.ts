// Shares the application's device with tilemul, and draws a product without reading it back.

import { createContext } from "tilemul";
import { print } from "./page.js";

const SIZE = 256;

const device = await (await navigator.gpu?.requestAdapter())?.requestDevice();
if (!device) throw new Error("This example needs WebGPU.");
const context = await createContext({ device });

// Each row is (sin t, cos t), so the product with its own transpose is cos(row − column): diagonal bands.
const waves = Array.from({ length: SIZE }, (_, row) => [Math.sin(row / 16), Math.cos(row / 16)]).flat();
const rows = context.tensor(waves, [SIZE, 2]);
const product = rows.matmul(rows, { transposeB: true });

const canvas = Object.assign(document.body.appendChild(document.createElement("canvas")), {
  width: SIZE,
  height: SIZE,
});
const surface = canvas.getContext("webgpu") as GPUCanvasContext;
const format = navigator.gpu.getPreferredCanvasFormat();
surface.configure({ device, format });

const module = device.createShaderModule({
  code: `
    @group(0) @binding(0) var<storage, read> product: array<f32>;

    @vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
        return vec4f(f32(corner / 2u) * 4.0 - 1.0, f32(corner % 2u) * 4.0 - 1.0, 0.0, 1.0);
    }

    @fragment fn shade(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
        let value = product[u32(pixel.y) * ${SIZE}u + u32(pixel.x)];
        return vec4f(max(value, 0.0), 0.0, max(-value, 0.0), 1.0);
    }`,
});
const pipeline = device.createRenderPipeline({
  layout: "auto",
  vertex: { module },
  fragment: { module, targets: [{ format }] },
});
// What gpuBuffer() returns is a buffer binding as it stands.
const entries = [{ binding: 0, resource: product.gpuBuffer() }];

const encoder = device.createCommandEncoder();
const view = surface.getCurrentTexture().createView();
const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
pass.setPipeline(pipeline);
pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
pass.draw(3);
pass.end();
device.queue.submit([encoder.finish()]);
print("Red is +1 and blue is −1.");
