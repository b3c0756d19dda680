// Runs a checked call on arrays: on one backend, on the CPU until the GPU is ready, or again after the GPU has failed.

import type { OpenDevice } from "../devices/device.js";
import type { DeviceManager } from "../devices/device-manager.js";
import type { TilemulError } from "../error.js";
import { noteFallback } from "../host/fallbacks.js";
import type { Call, CallExports, CpuExports, LazyModule } from "../loading/wasm.js";
import type { Backend } from "../types.js";
import { pool } from "../workers/pool.js";
import type { Input } from "./input.js";
import type { Progress } from "./progress.js";
import { type Router, runningCalls } from "./routing.js";

export interface Route {
  cpu: LazyModule<CpuExports>;
  backend: Backend;
  devices: DeviceManager;
  threads: number;
  router: Router;
}

/** All that the checks need of an array. */
export type Sized = { length: number };
export type MakeCall = (wasm: CallExports, ...inputs: Sized[]) => Call;
export type Result = Float32Array | Promise<Float32Array>;

export class Attempts {
  /** This has passed the checks. It is of the CPU's module, unless the call is only for the GPU. */
  readonly call: Call;
  /** The call starts there, or else on the CPU. */
  gpu: OpenDevice | undefined;
  /** This resolves when the GPU could take over from the CPU. */
  takeover: Promise<OpenDevice | undefined> | undefined;
  readonly #route: Route;
  readonly #inputs: Input[];
  readonly #makeCall: MakeCall;
  readonly #progress: Progress;
  readonly #stopListening: () => void;
  /** A module runs only its own calls, so each attempt but the first on the CPU has a new one. */
  readonly #calls: Call[] = [];
  /** Whether the program has had no turn since its call. */
  #isFirst: boolean;

  constructor(
    route: Route,
    wasm: CallExports,
    inputs: Input[],
    makeCall: MakeCall,
    progress: Progress,
    isFirst: boolean,
  ) {
    this.#route = route;
    this.#inputs = inputs;
    this.#makeCall = makeCall;
    this.#progress = progress;
    this.#isFirst = isFirst;
    this.call = this.#newCall(wasm);
    this.#stopListening = progress.onAbort(() => {
      for (const call of this.#calls) call.interrupt();
    });
  }

  #newCall(wasm: CallExports): Call {
    for (const input of this.#inputs) input.verify();
    const call = this.#makeCall(wasm, ...this.#inputs.map((input) => input.floats));
    this.#calls.push(call);
    return call;
  }

  /** Comes before the call first waits. */
  #hold(call: Call, mayRunAgain: boolean): void {
    this.#isFirst = false;
    for (const [index, input] of this.#inputs.entries()) {
      const rest = input.holdRest(call.taken(index), mayRunAgain);
      if (rest) call.keepRest(index, rest);
    }
  }

  /** Sets `gpu` and `takeover`. It gives a promise only if that cannot be done at once. */
  choose(): Promise<void> | undefined {
    const { backend, devices, threads, router } = this.#route;
    const lengths = this.#inputs.map(({ floats }) => ({ length: floats.length }));
    const decide = () => {
      if (backend !== "auto" || !router.prefersGpu(this.call, pool.usable(threads))) return;
      const ready = router.whenReady((wasm) => this.#makeCall(wasm, ...lengths));
      if (ready instanceof Promise) this.takeover = ready;
      else this.gpu = ready;
    };
    let waiting: Promise<unknown> | undefined;
    if (backend === "auto") waiting = router.admit(this.call);
    else if (backend === "webgpu" && devices.current) this.gpu = devices.current;
    else if (backend === "webgpu") waiting = devices.open(true).then((gpu) => (this.gpu = gpu));
    if (!waiting) return void decide();
    this.#hold(this.call, false);
    return waiting.then(decide);
  }

  async run(result: Result): Promise<void> {
    runningCalls.count++;
    try {
      const gpu = this.gpu ?? (await this.#runOnCpu(this.call, result, this.takeover));
      if (gpu) await this.#runOnGpu(gpu, result);
    } finally {
      runningCalls.count--;
    }
    const isReadLate = (index: number) => this.#calls.some((call) => call.isReadLate(index));
    for (const [index, input] of this.#inputs.entries())
      if (isReadLate(index) && result !== input.given) input.verify();
  }

  /** Gives the GPU if it is to take over. It then starts anew, so that all of a result has one backend's rounding. */
  async #runOnCpu(call: Call, result: Result, takeover?: Attempts["takeover"]): Promise<OpenDevice | undefined> {
    const { cpu, threads, router } = this.#route;
    const start = performance.now();
    let successor: OpenDevice | undefined;
    let done = 0;
    takeover?.then((gpu) => {
      const milliseconds = (performance.now() - start) / done;
      if (!gpu || done === 1 || milliseconds * (1 - done) < router.gpuMilliseconds(call, milliseconds)) return;
      successor = gpu;
      call.interrupt();
    });
    const checkpoint = (fraction: number) => {
      done = fraction;
      return this.#progress.checkpoint(fraction) && !successor;
    };
    try {
      const running = cpu.exports.runOnCpu(call, threads, result, checkpoint, this.#isFirst);
      this.#hold(call, Boolean(takeover));
      await running;
    } catch (error) {
      this.#progress.throwIfStopped();
      if (successor) return successor;
      throw error;
    } finally {
      done = 1;
    }
  }

  async #runOnGpu(gpu: OpenDevice, result: Result): Promise<void> {
    const { cpu, backend, devices } = this.#route;
    try {
      const call = this.#newCall(gpu.wasm);
      const running = gpu.engine.run(call, result, this.#progress.checkpoint, this.#isFirst);
      this.#hold(call, true);
      await running;
      devices.noteSuccess();
    } catch (error) {
      this.#progress.throwIfStopped();
      if (backend !== "auto" || (error as TilemulError).code === "INVALID_ARGUMENT") throw error;
      noteFallback("webgpu", (error as Error).message);
      await this.#runOnCpu(this.#newCall(cpu.exports), result);
    }
  }

  free(): void {
    this.#stopListening();
    for (const call of this.#calls) call.free();
  }
}
