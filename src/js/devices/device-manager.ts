// Keeps one working device: opens it when first asked, and again after a loss.

import { TilemulError } from "../error.js";
import type { GpuExports, LazyModule } from "../loading/wasm.js";
import {
  adoptDevice,
  findWebGpu,
  isEmulated,
  nameOf,
  type OpenDevice,
  requestAdapter,
  requestDevice,
  unavailable,
} from "./device.js";

/** A device is reopened this often with no success in between. A GPU that keeps failing gets the whole site blocked. */
export const MAX_REOPENINGS = 3;

function emulationReason(adapter: GPUAdapterInfo | undefined): string {
  return `the GPU is emulated in software (${nameOf(adapter) || "a fallback adapter"}), which is slower than wasm SIMD`;
}

export class DeviceManager {
  /** This is undefined from a loss until the next opening. */
  current: OpenDevice | undefined;
  onOpen: ((gpu: OpenDevice) => void) | undefined;
  onLoss: (() => void) | undefined;
  readonly module: LazyModule<GpuExports>;
  readonly #powerPreference: GPUPowerPreference;
  readonly applicationDevice: GPUDevice | undefined;
  #adapter: Promise<GPUAdapter> | undefined;
  #opening: Promise<OpenDevice> | undefined;
  #openings = 0;
  #failure: TilemulError | undefined;
  #closed = false;

  constructor(
    module: LazyModule<GpuExports>,
    powerPreference: GPUPowerPreference = "high-performance",
    applicationDevice?: GPUDevice,
  ) {
    this.module = module;
    this.#powerPreference = powerPreference;
    this.applicationDevice = applicationDevice;
  }

  /** Without `acceptEmulated`, no device is opened on an emulated adapter. */
  async open(acceptEmulated: boolean): Promise<OpenDevice> {
    if (this.current) return this.current;
    const device = this.applicationDevice;
    if (device) {
      if (this.#failure) throw this.#failure;
      this.#opening ??= adoptDevice(this.module.exports, device, device.adapterInfo).then((gpu) => this.#keep(gpu));
      return this.#opening;
    }
    if (!this.module.exports) {
      // A page that has no use for its GPU never fetches the module.
      await this.findAdapter(acceptEmulated);
      await this.module.load();
    }
    const adapter = await this.findAdapter(acceptEmulated);
    this.#opening ??= requestDevice(adapter)
      .then((device) => adoptDevice(this.module.exports, device, adapter.info))
      .then(
        (gpu) => this.#keep(gpu),
        (error) => this.#fail(error),
      );
    return this.#opening;
  }

  /** The first request for an adapter starts the browser's GPU process, which can go on while the wasm loads. */
  warmUp(): void {
    if (this.#openings === 0 && !this.applicationDevice) this.findAdapter(true).catch(() => {});
  }

  async findAdapter(acceptEmulated: boolean): Promise<GPUAdapter> {
    if (!this.#adapter) {
      const gpu = findWebGpu();
      if (this.#failure && (this.#closed || this.#openings > MAX_REOPENINGS)) throw this.#failure;
      this.#openings++;
      this.#adapter = requestAdapter(gpu, this.#powerPreference).catch((error) => this.#fail(error));
    }
    const adapter = await this.#adapter;
    if (!acceptEmulated && isEmulated(adapter.info)) throw unavailable(emulationReason(adapter.info));
    return adapter;
  }

  /** The device has done some work, so a later loss is a new one. */
  noteSuccess(): void {
    if (this.current) this.#openings = 1;
  }

  close(): void {
    this.#closed = true;
    this.current?.loss.close();
    if (!this.applicationDevice) this.current?.device.destroy();
  }

  #keep(gpu: OpenDevice): OpenDevice {
    this.current = gpu;
    this.onOpen?.(gpu);
    gpu.loss.lost.then(({ message }) => {
      this.#forget(new TilemulError("DEVICE_LOST", `the GPU device was lost and could not be replaced: ${message}`));
      this.onLoss?.();
    });
    if (this.#closed) this.close();
    return gpu;
  }

  /** An adapter makes one device, so the next try starts from the beginning. */
  #forget(failure: TilemulError): void {
    this.#failure = failure;
    this.current = this.#adapter = this.#opening = undefined;
  }

  #fail(error: TilemulError): never {
    this.#forget(error);
    throw error;
  }
}
