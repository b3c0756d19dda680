// The least that WebGPU can take for a step of a model: empty dispatches, with their bind groups kept, and a read.

const SHADER = `
@group(0) @binding(0) var<storage> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@compute @workgroup_size(1) fn main() { output[0] = input[0]; }`;

/** Gives a function that takes one step. Each dispatch depends on the one before, as a model's do. */
export async function openFloor(dispatches: number): Promise<() => Promise<void>> {
  const device = await ((await navigator.gpu.requestAdapter()) as GPUAdapter).requestDevice();
  const module = device.createShaderModule({ code: SHADER });
  const pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
  const storage = () => device.createBuffer({ size: 16, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC });
  const staging = device.createBuffer({ size: 16, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const buffers = [storage(), storage()] as const;
  const groups = Array.from({ length: dispatches }, (_, index) =>
    device.createBindGroup({
      layout: pipeline.getBindGroupLayout(0),
      entries: [0, 1].map((binding) => ({
        binding,
        resource: { buffer: buffers[(index + binding) % 2] as GPUBuffer },
      })),
    }),
  );
  return async () => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    for (const group of groups) {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(1);
    }
    pass.end();
    encoder.copyBufferToBuffer(buffers[0], 0, staging, 0, 16);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    staging.getMappedRange();
    staging.unmap();
  };
}
