// The one device that linear algebra uses. It is opened on demand, and again after a loss.

import { findWebGpu, isEmulated, requestAdapter, requestDevice } from "../../devices/device.js";
import type { Plan } from "../plans.js";
import type { Run } from "../slices.js";

/** A function's way of running on the GPU. */
export interface GpuMethod {
  /** Whether `"auto"` tries it. This goes by the call alone, so that a repeated call goes the same way. */
  pays(plan: Plan): boolean;
  /** Gives the plan's outputs, or nothing to leave the call to the CPU. That also words any error in the input. */
  run(device: GPUDevice, plan: Plan, run: Run): Promise<Float64Array[] | undefined>;
}

let opened: Promise<GPUDevice> | undefined;
let isSoftware = false;

/** Gives nothing for an emulated GPU, which is slower than the CPU, unless it `isRequired`. */
export async function openGpu(isRequired: boolean): Promise<GPUDevice | undefined> {
  if (!opened) {
    const adapter = await requestAdapter(findWebGpu(), "high-performance");
    isSoftware = isEmulated(adapter.info);
    if (isSoftware && !isRequired) return undefined;
    opened ??= open(adapter);
  }
  return isSoftware && !isRequired ? undefined : opened;
}

function open(adapter: GPUAdapter): Promise<GPUDevice> {
  const device = requestDevice(adapter);
  const forget = () => {
    opened = undefined;
  };
  device.then(({ lost }) => lost).then(forget, forget);
  return device;
}
