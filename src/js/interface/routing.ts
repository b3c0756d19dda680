// Chooses the backend for a call on arrays under "auto".

import { nameOf, type OpenDevice } from "../devices/device.js";
import type { DeviceManager } from "../devices/device-manager.js";
import { noteFallback, noteNoGpu } from "../host/fallbacks.js";
import type { Call, CallExports, CpuExports, LazyModule } from "../loading/wasm.js";
import { pool } from "../workers/pool.js";

/** A CPU does this many multiply-adds in about the time that it takes to time the backends. */
const WORK_BEFORE_TIMING = 2 ** 30;
/** Until it is timed, a GPU is taken to be at least this many times as fast as the CPU beside it. */
const LEAST_GPU_GAIN = 3;
const NO_TIMES = /* @__PURE__ */ new Float64Array();

/** These are the times of both backends' probes for each adapter, as plain numbers that any wasm module can use. */
const timesByAdapter = /* @__PURE__ */ new Map<string, Float64Array | Promise<void>>();

/** This counts the calls of all routers that are running, since any would spoil a timing. */
export const runningCalls = { count: 0 };

export class Router {
  /** Tests set this to make "auto" wait for the GPU and try that first, whatever it costs. */
  gpuFirst = false;
  readonly #cpu: LazyModule<CpuExports>;
  readonly #devices: DeviceManager;
  #opening: Promise<OpenDevice | undefined> | undefined;
  #hasTried = false;
  #untimedWork = 0;

  constructor(cpu: LazyModule<CpuExports>, devices: DeviceManager) {
    this.#cpu = cpu;
    this.#devices = devices;
  }

  get #times(): Float64Array {
    const times = timesByAdapter.get(nameOf(this.#devices.current?.adapter));
    return times instanceof Float64Array ? times : NO_TIMES;
  }

  /** Says where a call is faster once nothing is left to open or compile. */
  prefersGpu(call: Call, threads: number): boolean {
    if (this.gpuFirst) return true;
    return !this.#devices.current?.isEmulated && this.#cpu.exports.prefersGpu(call, this.#times, threads);
  }

  /** Takes the time that the CPU needs for the whole call. */
  gpuMilliseconds(call: Call, cpuMilliseconds: number): number {
    const estimate = this.#cpu.exports.gpuMilliseconds(call, this.#times);
    return this.#times === NO_TIMES ? Math.min(estimate, cpuMilliseconds / LEAST_GPU_GAIN) : estimate;
  }

  /** Asks for an adapter ahead of a large product, whose inputs take a while to copy. */
  expect(multiplyAdds: number): void {
    if (multiplyAdds >= WORK_BEFORE_TIMING) this.#devices.warmUp();
  }

  /** Takes note of a call. It gives a promise if the backends are being timed, which the call would disturb. */
  admit(call: Call): Promise<unknown> | undefined {
    const gpu = this.#devices.current;
    if (this.gpuFirst) return gpu ? undefined : this.#open();
    if (this.#cpu.exports.isAlwaysCpu(call)) return undefined;
    const work = this.#cpu.exports.workInDoubt(call);
    this.#untimedWork += work;
    if (work === 0 || gpu?.isEmulated || this.#untimedWork < WORK_BEFORE_TIMING) return undefined;
    if (!gpu) return void this.#open();
    const name = nameOf(gpu.adapter);
    if (!timesByAdapter.has(name) && gpu.engine.canBeTimed() && runningCalls.count === 0)
      timesByAdapter.set(name, this.#time(gpu, name));
    const times = timesByAdapter.get(name);
    return times instanceof Promise ? times : undefined;
  }

  /**
   * Gives the device at once if a call would not have to wait for it, and otherwise a promise of that. `describe`
   * makes the call anew for the device's module.
   */
  whenReady(describe: (wasm: CallExports) => Call): OpenDevice | undefined | Promise<OpenDevice | undefined> {
    const compile = (gpu: OpenDevice | undefined) => {
      if (!gpu) return undefined;
      const call = describe(gpu.wasm);
      const compiled = gpu.engine.compile(call);
      call.free();
      return compiled?.finally(pool.spareCore()).then(() => gpu) ?? gpu;
    };
    if (this.gpuFirst) return this.#devices.current;
    const ready = compile(this.#devices.current) ?? this.#open().then(compile);
    return ready instanceof Promise ? ready.catch(({ message }) => void noteFallback("webgpu", message)) : ready;
  }

  async #time(gpu: OpenDevice, name: string): Promise<void> {
    try {
      const onCpu = await this.#cpu.exports.timeCpu();
      timesByAdapter.set(name, Float64Array.of(...onCpu, ...(await gpu.engine.time())));
    } catch {
      timesByAdapter.set(name, NO_TIMES);
    }
  }

  #open(): Promise<OpenDevice | undefined> {
    if (this.#opening) return this.#opening;
    // Where there is no GPU, every large call comes here.
    const reclaimCore = this.#hasTried ? undefined : pool.spareCore();
    this.#hasTried = true;
    this.#opening = this.#devices
      .open(false)
      .catch(({ message }) => void noteNoGpu(message))
      .finally(() => {
        this.#opening = undefined;
        reclaimCore?.();
      });
    return this.#opening;
  }
}
