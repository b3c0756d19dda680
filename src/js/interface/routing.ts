// Chooses the backend for a call on arrays. The backends differ in the last bits, so a repeated call never moves.

import { nameOf, type OpenDevice } from "../devices/device.js";
import type { DeviceManager } from "../devices/device-manager.js";
import { noteNoGpu } from "../host/fallbacks.js";
import type { Call } from "../loading/wasm.js";

/** These are the measured costs of both backends for each adapter, as plain numbers that both wasm modules can use. */
const costsByAdapter = /* @__PURE__ */ new Map<string, Promise<Float64Array>>();

export class Router {
  /** Tests set this to make "auto" try the GPU first, whatever it costs. */
  gpuFirst = false;
  readonly #devices: DeviceManager;
  #costs: Float64Array | undefined;
  /** Until the costs are known, the obvious calls go by their multiply-adds. These bounds keep them where they went. */
  #cpuUpTo = 0;
  #gpuFrom = Infinity;

  constructor(devices: DeviceManager) {
    this.#devices = devices;
  }

  async measure(gpu: OpenDevice): Promise<void> {
    const name = nameOf(gpu.adapter);
    const costs = costsByAdapter.get(name) ?? gpu.engine.calibrate();
    costsByAdapter.set(name, costs);
    this.#costs = await costs;
  }

  /** Goes by the costs, so it says no until they are known. */
  prefersGpu(call: Call, threads: number): boolean {
    return this.gpuFirst || Boolean(this.#costs && call.prefersGpu(this.#costs, threads));
  }

  /** Gives the device for a call under "auto", or nothing for the CPU. It gives a promise only if it must wait. */
  choose(call: Call, threads: number): OpenDevice | undefined | Promise<OpenDevice | undefined> {
    const { current } = this.#devices;
    if (this.gpuFirst) return current ?? this.#open();
    if (call.isAlwaysCpu()) return undefined;
    const work = call.multiplyAdds();
    if (!this.#costs && call.isBrief() && work > this.#cpuUpTo) {
      // A program that multiplies this much is likely to go on to more.
      if (this.#cpuUpTo === 0) void this.#open();
      this.#cpuUpTo = work;
    }
    if (work <= this.#cpuUpTo) return undefined;
    if (!this.#costs && call.isClearlyLarge()) this.#gpuFrom = Math.min(this.#gpuFrom, work);
    const isLarge = call.isClearlyLarge() && work >= this.#gpuFrom;
    const chooseOn = (gpu: OpenDevice | undefined) => {
      if (!gpu || gpu.isEmulated) return undefined;
      const byCosts = () => (isLarge || this.prefersGpu(call, threads) ? gpu : undefined);
      return isLarge || this.#costs ? byCosts() : this.measure(gpu).then(byCosts);
    };
    return current ? chooseOn(current) : this.#open(isLarge ? call : undefined).then(chooseOn);
  }

  async #open(first?: Call): Promise<OpenDevice | undefined> {
    return (
      this.#devices.current ??
      this.#devices.open(false, first?.firstShader()).catch(({ message }) => void noteNoGpu(message))
    );
  }
}
