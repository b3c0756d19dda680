// What `tune` measured, as JSON that only the same device and release will take back.

import { wasm } from "../loading/wasm.js";
import type { Profile } from "../types.js";
import { nameOf, type OpenDevice } from "./device.js";

/** The build sets it to a hash of the wasm module. */
declare const RELEASE: string;

/** FNV-1a. A nameless GPU is known by its limits and its browser. */
function checksum({ adapter, device, kind }: OpenDevice, measurements: unknown): number {
  const { maxBufferSize, maxStorageBufferBindingSize, maxComputeWorkgroupStorageSize } = device.limits;
  const limits = [maxBufferSize, maxStorageBufferBindingSize, maxComputeWorkgroupStorageSize];
  const browser = globalThis.navigator?.userAgent?.replace(/[\d._]+/g, "");
  let hash = 0x811c9dc5;
  for (const character of `${[RELEASE, nameOf(adapter), kind, browser, limits, measurements]}`) {
    hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193);
  }
  return hash >>> 0;
}

export function saveProfile(gpu: OpenDevice | undefined): Profile {
  if (!gpu) return { release: RELEASE, device: "cpu" };
  const measurements = [...wasm.measurements(gpu.engine)];
  const [speed = 0, cores] = measurements;
  const summary = { release: RELEASE, device: nameOf(gpu.adapter), gflops: Math.round(speed / 5e5), cores };
  return { ...summary, measurements, checksum: checksum(gpu, measurements) };
}

/** Ignores anything but a whole profile of this device and release. */
export function restoreProfile(gpu: OpenDevice, profile: unknown): void {
  const { release, device, measurements, checksum: saved } = Object(profile) as Profile;
  if (!Array.isArray(measurements) || !measurements.every(Number.isFinite)) return;
  if (release !== RELEASE || device !== nameOf(gpu.adapter) || saved !== checksum(gpu, measurements)) return;
  wasm.restore(gpu.engine, Float64Array.from(measurements));
}
