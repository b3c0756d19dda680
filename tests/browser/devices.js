// Devices that misbehave, and spies on those that do not.

import { after, assert, equal, fresh, isThorough, traits } from "./harness.js";

const ADAPTER_OPTIONS = traits.has("compatibility") ? { featureLevel: "compatibility" } : {};

/** Replaces a method until the end of the test. `replacement` takes the original, bound, then the arguments. */
export function patch(owner, method, replacement) {
  const original = owner[method];
  owner[method] = function (...args) {
    return replacement.call(this, original.bind(this), ...args);
  };
  const restore = () => {
    owner[method] = original;
  };
  after(restore);
  return restore;
}

export const throwing = () => {
  throw new Error("injected");
};

/** Returns a function that says whether the fault has struck. */
export function patchOnce(owner, method, replacement, applies = () => true) {
  let struck = false;
  patch(owner, method, function (original, ...args) {
    if (struck || !applies(...args)) return original(...args);
    struck = true;
    return replacement.call(this, original, ...args);
  });
  return () => struck;
}

/** The arguments of each call, from now on. */
export function spy(owner, method) {
  const calls = [];
  patch(owner, method, (original, ...args) => {
    calls.push(args);
    return original(...args);
  });
  return calls;
}

/** Submits that hold work. Empty ones only make Firefox look for results. */
export function spyOnSubmits() {
  const calls = spy(GPUQueue.prototype, "submit");
  return () => calls.filter(([commands]) => commands.length > 0).length;
}

/** The next submit that holds work does nothing, and says nothing. */
export function dropSubmit() {
  return patchOnce(
    GPUQueue.prototype,
    "submit",
    () => {},
    (commands) => commands.length > 0,
  );
}

/** The bytes in buffers made from now on and not yet destroyed, and the most that has been. */
export function spyOnMemory() {
  const [live, memory] = [new Set(), { bytes: 0, peak: 0 }];
  patch(GPUDevice.prototype, "createBuffer", (original, descriptor) => {
    const buffer = original(descriptor);
    live.add(buffer);
    memory.bytes += buffer.size;
    memory.peak = Math.max(memory.peak, memory.bytes);
    return buffer;
  });
  patch(GPUBuffer.prototype, "destroy", function (original) {
    if (live.delete(this)) memory.bytes -= this.size;
    original();
  });
  return memory;
}

/** A device with the default limits. The test fails if the library raises an uncaptured error on it. */
export async function applicationDevice() {
  const adapter = await navigator.gpu.requestAdapter(ADAPTER_OPTIONS);
  assert(adapter, "no WebGPU adapter");
  const device = await adapter.requestDevice();
  device.onuncapturederror = (event) => reportError(new Error(event.error.message));
  after(() => device.destroy());
  return device;
}

/** A context on a device that reports these limits, and throws if one is broken. */
export async function limitedContext(limits) {
  const device = await applicationDevice();
  Object.defineProperty(device, "limits", { value: limits });
  patch(device, "createBuffer", (original, descriptor) => {
    assert(descriptor.size <= limits.maxBufferSize, "buffer limit");
    return original(descriptor);
  });
  patch(device, "createBindGroup", (original, descriptor) => {
    assert(
      descriptor.entries.every(({ resource }) => resource.size <= limits.maxStorageBufferBindingSize),
      "binding limit",
    );
    return original(descriptor);
  });
  patch(GPUComputePassEncoder.prototype, "dispatchWorkgroups", (original, ...grid) => {
    assert(Math.max(...grid) <= limits.maxComputeWorkgroupsPerDimension, "grid limit");
    return original(...grid);
  });
  const context = await fresh({ device, backend: "webgpu" });
  equal(context.info.maxTensorBytes, limits.maxBufferSize);
  return context;
}

/** Makes adapters look like hardware, so that "auto" opens a device on them. */
export function disguiseAdapters() {
  patch(GPU.prototype, "requestAdapter", async (original, options) => {
    const adapter = await original(options);
    return Object.defineProperty(adapter, "info", { value: { vendor: "disguised" } });
  });
}

/** The top-level functions never close their device, whose tuner would go on compiling through later tests. */
export function useDisguisedDevices() {
  disguiseAdapters();
  patch(GPUAdapter.prototype, "requestDevice", async (original, descriptor) => {
    const device = await original(descriptor);
    after(() => device.destroy());
    return device;
  });
}

/** A software GPU takes a minute to compile every tile. So in a quick run, it claims room for only the small ones. */
export function withFewTiles() {
  if (isThorough) return;
  const [limits, name] = [GPUSupportedLimits.prototype, "maxComputeWorkgroupStorageSize"];
  const original = Object.getOwnPropertyDescriptor(limits, name);
  Object.defineProperty(limits, name, { value: 2048, configurable: true });
  after(() => Object.defineProperty(limits, name, original));
}

/** Every method of WebGPU that the wasm module may call. The "sweep" suite makes each of them throw. */
export const METHODS = Object.entries({
  GPUDevice:
    "createBuffer createShaderModule createComputePipeline createComputePipelineAsync createBindGroup createBindGroupLayout createPipelineLayout createCommandEncoder pushErrorScope popErrorScope",
  GPUComputePipeline: "getBindGroupLayout",
  GPUCommandEncoder: "beginComputePass copyBufferToBuffer clearBuffer finish",
  GPUComputePassEncoder: "setPipeline setBindGroup dispatchWorkgroups end",
  GPUQueue: "writeBuffer submit onSubmittedWorkDone",
  GPUBuffer: "mapAsync getMappedRange unmap destroy",
}).flatMap(([owner, names]) => names.split(" ").map((name) => [globalThis[owner]?.prototype, name]));
