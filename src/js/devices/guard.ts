// A device whose methods never throw. wgpu turns some exceptions into a panic and lets others unwind
// through Rust, and either would leave the module unusable. Here an exception is kept and reported by the
// next error scope that closes, like any other WebGPU error. This is the JavaScript half of
// crates/gpu/src/interop.rs, and the "guard" suite fails if the crate calls a method that it lacks.

type Methods = Record<string, (...args: unknown[]) => unknown>;

/** Stands in for whatever a failed call should have made. */
export const NOTHING: object = /* @__PURE__ */ Object.freeze({});

const ENCODER_METHODS = ["copyBufferToBuffer", "clearBuffer", "finish"];
const DEVICE_METHODS = [
  "createBuffer",
  "createShaderModule",
  "createBindGroup",
  "createBindGroupLayout",
  "createPipelineLayout",
];

/** WebGPU takes no view of such a buffer. */
const isResizable = (buffer: object) => Reflect.get(buffer, "resizable") || Reflect.get(buffer, "growable");

export function guard(device: GPUDevice, lost: Promise<unknown>): object {
  let thrown: { message: string; filter: GPUErrorFilter } | undefined;
  const scopes: { filter: GPUErrorFilter; opened: boolean }[] = [];

  function keep(method: string, cause: unknown): void {
    const filter = method === "createBuffer" && cause instanceof RangeError ? "out-of-memory" : "validation";
    thrown ??= { message: `${method} threw ${cause}`, filter };
  }

  function attempt(target: unknown, method: string, args: unknown[]): unknown {
    try {
      return ((target as Methods)[method] as Methods[string]).apply(target, args);
    } catch (cause) {
      keep(method, cause);
      return NOTHING;
    }
  }

  function forward(target: unknown, methods: string[], special: object): object {
    const guarded = special as Methods;
    for (const method of methods) guarded[method] = (...args) => attempt(target, method, args);
    return guarded;
  }

  /** These are called for every dispatch, and an engine makes a direct call far faster than `attempt` does. */
  function guardPass(pass: GPUComputePassEncoder): object {
    return forward(pass, ["end"], {
      setPipeline({ pipeline }: { pipeline: GPUComputePipeline }) {
        try {
          pass.setPipeline(pipeline);
        } catch (cause) {
          keep("setPipeline", cause);
        }
      },
      setBindGroup(index: number, group: GPUBindGroup, offsets: Uint32Array) {
        try {
          pass.setBindGroup(index, group, offsets, 0, offsets.length);
        } catch (cause) {
          keep("setBindGroup", cause);
        }
      },
      dispatchWorkgroups(x: number, y: number, z: number) {
        try {
          pass.dispatchWorkgroups(x, y, z);
        } catch (cause) {
          keep("dispatchWorkgroups", cause);
        }
      },
    });
  }

  function guardEncoder(encoder: unknown): object {
    return forward(encoder, ENCODER_METHODS, {
      label: "",
      beginComputePass: (descriptor: GPUComputePassDescriptor) =>
        guardPass(attempt(encoder, "beginComputePass", [descriptor]) as GPUComputePassEncoder),
    });
  }

  function guardPipeline(pipeline: unknown): object {
    return forward(pipeline, ["getBindGroupLayout"], { pipeline });
  }

  return forward(device, DEVICE_METHODS, {
    limits: device.limits,
    lost,
    queue: {
      writeBuffer: (buffer: GPUBuffer, offset: number, data: Uint8Array | Float32Array) =>
        attempt(device.queue, "writeBuffer", [buffer, offset, isResizable(data.buffer) ? data.slice() : data]),
      // Commands with a call missing could write anywhere.
      submit: (commands: unknown) => thrown ?? attempt(device.queue, "submit", [commands]),
      onSubmittedWorkDone: () => device.queue.onSubmittedWorkDone(),
    },
    createCommandEncoder: () => guardEncoder(attempt(device, "createCommandEncoder", [])),
    createComputePipeline: (descriptor: GPUComputePipelineDescriptor) =>
      guardPipeline(attempt(device, "createComputePipeline", [descriptor])),
    createComputePipelineAsync: (descriptor: GPUComputePipelineDescriptor) =>
      device.createComputePipelineAsync(descriptor).then(guardPipeline),
    pushErrorScope(filter: GPUErrorFilter) {
      scopes.push({ filter, opened: attempt(device, "pushErrorScope", [filter]) !== NOTHING });
    },
    popErrorScope(): Promise<unknown> {
      const scope = scopes.pop();
      const popped = scope?.opened ? attempt(device, "popErrorScope", []) : NOTHING;
      const reported = Promise.resolve(popped === NOTHING ? null : popped);
      const exception = thrown;
      if (!exception || (exception.filter !== scope?.filter && scopes.length > 0)) return reported;
      if (scopes.length === 0) thrown = undefined;
      reported.catch(() => {});
      return Promise.resolve(exception);
    },
  });
}
