// Finds an adapter, opens a device on it and hands that to the wasm module.

import { TilemulError } from "../error.js";
import { isPhone } from "../host/phone.js";
import type { Engine, GpuExports, Kind } from "../loading/wasm.js";
import { guard } from "./guard.js";
import { watchLoss } from "./loss.js";

export interface OpenDevice {
  device: GPUDevice;
  engine: Engine;
  /** The engine takes only the calls of this module. */
  wasm: GpuExports;
  adapter: GPUAdapterInfo | undefined;
  kind: Kind;
  isEmulated: boolean;
  loss: ReturnType<typeof watchLoss>;
}

interface MatrixConfig {
  componentType: string;
  resultComponentType: string;
  M: number;
  N: number;
  K: number;
}

// Older browsers lack some of these, and the last is a draft.
type AdapterInfo = Partial<GPUAdapterInfo> & { subgroupMatrixConfigs?: Iterable<MatrixConfig> };

const TENSOR_FEATURES = ["shader-f16", "subgroups", "chromium-experimental-subgroup-matrix"] as GPUFeatureName[];
// A browser refuses the whole request over a limit that it does not know. All know these.
const LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxComputeWorkgroupStorageSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
] as const;
const SOFTWARE = /swiftshader|llvmpipe|lavapipe|software|basic render|\bwarp\b/i;

export function unavailable(reason: string, cause?: unknown): TilemulError {
  return new TilemulError("UNAVAILABLE", cause === undefined ? reason : `${reason}: ${cause}`, { cause });
}

export function nameOf(info: AdapterInfo | undefined): string {
  return [info?.vendor, info?.architecture, info?.device, info?.description].filter(Boolean).join(" ");
}

export function isEmulated(info: AdapterInfo | undefined): boolean {
  return Boolean(info?.isFallbackAdapter) || SOFTWARE.test(nameOf(info));
}

function kindOfDevice(wasm: GpuExports, info: AdapterInfo | undefined): Kind {
  if (isEmulated(info)) return wasm.Kind.Emulated;
  return isPhone() ? wasm.Kind.Phone : wasm.Kind.Computer;
}

/** The kernel is written for 16 × 16 × 16 fragments of f16 into f32, on subgroups of 32. */
function hasTensorCores(features: GPUSupportedFeatures, info: AdapterInfo | undefined): boolean {
  const suits = ({ componentType, resultComponentType, M, N, K }: MatrixConfig) =>
    `${componentType} ${resultComponentType} ${M} ${N} ${K}` === "f16 f32 16 16 16";
  return (
    TENSOR_FEATURES.every((feature) => features.has(feature)) &&
    info?.subgroupMinSize === 32 &&
    info.subgroupMaxSize === 32 &&
    [...(info.subgroupMatrixConfigs ?? [])].some(suits)
  );
}

/** Metal has no such instruction, so there a browser spells it out, which is slower than f32. */
function hasIntegerDot(): boolean {
  const { gpu, userAgent } = globalThis.navigator ?? {};
  return Boolean(gpu?.wgslLanguageFeatures?.has("packed_4x8_integer_dot_product")) && !/Mac/.test(userAgent);
}

export function findWebGpu(): GPU {
  const gpu = globalThis.navigator?.gpu;
  if (gpu) return gpu;
  const insecure = globalThis.isSecureContext === false;
  throw unavailable(insecure ? "WebGPU needs a page on HTTPS or localhost" : "WebGPU is not supported here");
}

export async function requestAdapter(gpu: GPU, powerPreference: GPUPowerPreference): Promise<GPUAdapter> {
  let adapter: GPUAdapter | null;
  try {
    adapter = await gpu.requestAdapter({ powerPreference });
    // Compatibility mode is the only WebGPU on many Android devices.
    adapter ??= await gpu.requestAdapter({
      powerPreference,
      featureLevel: "compatibility",
    } as GPURequestAdapterOptions);
  } catch (cause) {
    throw unavailable("WebGPU could not give an adapter", cause);
  }
  if (!adapter) throw unavailable("WebGPU has no adapter: the GPU may be missing, blocked or switched off");
  return adapter;
}

export async function requestDevice(adapter: GPUAdapter): Promise<GPUDevice> {
  try {
    return await adapter.requestDevice({
      requiredLimits: Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]])),
      requiredFeatures: hasTensorCores(adapter.features, adapter.info) ? TENSOR_FEATURES : [],
    });
  } catch (cause) {
    throw unavailable("WebGPU could not open a device", cause);
  }
}

export async function adoptDevice(
  wasm: GpuExports,
  device: GPUDevice,
  adapter: GPUAdapterInfo | undefined,
): Promise<OpenDevice> {
  const kind = kindOfDevice(wasm, adapter);
  const tensorCores = hasTensorCores(device.features, adapter);
  const loss = watchLoss(device);
  const guarded = guard(device, loss.lost);
  const engine = await wasm.Engine.adopt(guarded, kind, tensorCores, hasIntegerDot());
  return { device, engine, wasm, adapter, kind, isEmulated: isEmulated(adapter), loss };
}
