// Has the driver compile a new device's first shader while the wasm module is still setting that device up.

export type Compiler = Pick<GPUDevice, "createShaderModule" | "createComputePipelineAsync">;

/** Its methods are the device's, but the first request for `code` gets what is already under way. */
export function headStart(device: GPUDevice, code: string | undefined): Compiler {
  if (code === undefined) return device;
  let module: GPUShaderModule | undefined;
  const pipeline = (async () => {
    module = device.createShaderModule({ code });
    return device.createComputePipelineAsync({ layout: "auto", compute: { module, entryPoint: "main" } });
  })();
  pipeline.catch(() => {});
  let isTaken = false;
  return {
    createShaderModule(descriptor) {
      if (!module || isTaken || descriptor.code !== code) return device.createShaderModule(descriptor);
      isTaken = true;
      return module;
    },
    createComputePipelineAsync: (descriptor) =>
      descriptor.compute.module === module ? pipeline : device.createComputePipelineAsync(descriptor),
  };
}
