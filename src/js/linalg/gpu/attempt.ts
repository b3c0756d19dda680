// Tries a call of linear algebra on the GPU. The full module is fetched only when one goes there.

import { sharedDevices } from "../../devices/shared.js";
import { TilemulError } from "../../error.js";
import { noteFallback, noteNoGpu } from "../../host/fallbacks.js";
import { WasmContext } from "../../interface/context.js";
import { fullModule } from "../../loading/wasm.js";
import type { Backend, Context } from "../../types.js";
import { Failure } from "../instance.js";
import type { Plan } from "../plan.js";
import { paysOnGpu } from "../routing.js";
import type { Run } from "../run.js";

const contexts = /* @__PURE__ */ new WeakMap<GPUDevice, Promise<Context>>();

async function openContext(acceptEmulated: boolean): Promise<Context> {
  await sharedDevices.findAdapter(acceptEmulated);
  // In this order, the shared device needs no download of its own.
  await fullModule.load();
  const { device } = await sharedDevices.open(acceptEmulated);
  const context = contexts.get(device) ?? WasmContext.create({ backend: "webgpu", device, threads: 1 });
  contexts.set(device, context);
  context.catch(() => contexts.delete(device));
  return context;
}

/** Gives the plan's outputs, or nothing to leave the call to the CPU. That also words any error in the input. */
export type OnGpu = (plan: Plan, backend: Backend, run: Run) => Promise<Float64Array[] | undefined>;

export function onGpu(method: (context: Context, plan: Plan, run: Run) => ReturnType<OnGpu>): OnGpu {
  return async (plan, backend, run) => {
    if (backend === "cpu" || (backend === "auto" && !paysOnGpu(plan, run.threads))) return undefined;
    const attempt = openContext(backend === "webgpu").then((context) => method(context, plan, run));
    try {
      const outputs = await run.progress.unlessStopped(attempt);
      if (outputs) sharedDevices.noteSuccess();
      return outputs;
    } catch (error) {
      run.progress.throwIfStopped();
      const { code, message } = error as TilemulError;
      // Either the f64 side has found the GPU's result wanting, or the CPU will find the same fault in the input.
      if (error instanceof Failure || code === "INVALID_ARGUMENT") return undefined;
      if (backend === "webgpu") throw code ? error : new TilemulError("UNAVAILABLE", message, { cause: error });
      if (code === "UNAVAILABLE") noteNoGpu(message);
      else noteFallback("webgpu", message);
    }
  };
}
