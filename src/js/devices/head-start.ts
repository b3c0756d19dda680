// Has the driver compile a new device's first shader while the wasm module is still setting that device up.

export type Compiler = Pick<GPUDevice, "createShaderModule" | "createComputePipelineAsync">;

/** A shader's code and the layout of its bindings. */
export type ShaderDescription = GPUShaderModuleDescriptor & GPUBindGroupLayoutDescriptor;

/** The compiler's methods are the device's, but the first request for `shader` gets what is already under way. */
export function headStart(device: GPUDevice, shader: ShaderDescription | undefined): Compiler {
  if (!shader) return device;
  let module: GPUShaderModule | undefined;
  const pipeline = (async () => {
    module = device.createShaderModule(shader);
    const layout = device.createPipelineLayout({ bindGroupLayouts: [device.createBindGroupLayout(shader)] });
    return device.createComputePipelineAsync({ layout, compute: { module, entryPoint: "main" } });
  })();
  pipeline.catch(() => {});
  let isTaken = false;
  return {
    createShaderModule(descriptor) {
      if (!module || isTaken || descriptor.code !== shader.code) return device.createShaderModule(descriptor);
      isTaken = true;
      return module;
    },
    createComputePipelineAsync: (descriptor) =>
      descriptor.compute.module === module ? pipeline : device.createComputePipelineAsync(descriptor),
  };
}
