// Linear algebra on the GPU. This script and the full module are fetched only when a call goes there.

import { sharedDevices } from "../../devices/shared.js";
import { WasmContext } from "../../interface/context.js";
import { arraysModule, fullModule } from "../../loading/wasm.js";
import type { Context } from "../../types.js";
import type { Plan } from "../plans.js";
import type { Run } from "../run.js";
import { pca } from "./pca.js";
import { solve } from "./solve.js";

const contexts = /* @__PURE__ */ new WeakMap<GPUDevice, Promise<Context>>();

async function openContext(acceptEmulated: boolean): Promise<Context> {
  await sharedDevices.findAdapter(acceptEmulated);
  // In this order, one download serves the top-level functions too.
  await Promise.all([fullModule.load(), arraysModule.load()]);
  const { device } = await sharedDevices.open(acceptEmulated);
  const context = contexts.get(device) ?? WasmContext.create({ backend: "webgpu", device, threads: 1 });
  contexts.set(device, context);
  context.catch(() => contexts.delete(device));
  return context;
}

/** Gives the plan's outputs, or nothing to leave the call to the CPU. That also words any error in the input. */
export async function runOnGpu(name: "solve" | "pca", plan: Plan, acceptEmulated: boolean, run: Run) {
  const outputs = await { solve, pca }[name](await openContext(acceptEmulated), plan, run);
  if (outputs) sharedDevices.noteSuccess();
  return outputs;
}
