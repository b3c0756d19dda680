// A context: the backend that its tensors live on, through a loss of the device and until disposal.

import { backendOf, invalid, kindOf, oneOf, options, size, sizes } from "./arguments.js";
import { ADD_OPTIONS, cpuEngine, MATMUL_OPTIONS, matmulCall, type Route, runAdd, runMatmul } from "./calls.js";
import type { OpenDevice } from "./device.js";
import { DeviceManager, routerFor } from "./device-manager.js";
import { DISPOSE } from "./dispose.js";
import { DTYPES, dtypeOf, toBytes } from "./dtypes.js";
import { TilemulError } from "./error.js";
import { saveProfile } from "./profile.js";
import { Progress } from "./progress.js";
import { Scopes } from "./scope.js";
import { type Owner, WasmTensor } from "./tensor.js";
import type { Context, ContextOptions, Profile, Shape, Tensor } from "./types.js";
import { checkValues } from "./values.js";
import { Engine, Kind, loadWasm, type Router } from "./wasm.js";

/** The keys of methods that tests and the benchmark use. They are no part of the public interface. */
const TUNE: unique symbol = /* @__PURE__ */ Symbol.for("tilemul.tune");
const TUNER_IDLE: unique symbol = /* @__PURE__ */ Symbol.for("tilemul.tunerIdle");
const COPY_SRC = 4;

function checkWasm(wasm: unknown): ContextOptions["wasm"] {
  const isSource = ["Undefined", "String", "URL", "ArrayBuffer", "WebAssembly.Module"].includes(kindOf(wasm));
  if (isSource || ArrayBuffer.isView(wasm) || wasm instanceof URL) return wasm as ContextOptions["wasm"];
  throw invalid("wasm", "a URL, a string, bytes or a WebAssembly.Module", wasm);
}

export class WasmContext implements Context {
  readonly #route: Route;
  /** Every engine that has held tensors. New ones go to the last. */
  readonly #engines: Engine[] = [];
  #gpu: OpenDevice | undefined;
  #router: Router | undefined;
  #fallbackReason: string | undefined;
  #recovery: Promise<unknown> | undefined;
  #pending = 0;
  #disposed = false;

  readonly #owner: Owner = {
    scopes: new Scopes(),
    checkOpen: () => {
      if (this.#disposed) throw new TilemulError("DISPOSED", "the context has been disposed of");
    },
    hold: async (work) => {
      this.#owner.checkOpen();
      this.#pending++;
      try {
        return await work();
      } finally {
        this.#pending--;
        this.#closeIfIdle();
      }
    },
    noteSuccess: () => this.#route.devices.noteSuccess(),
  };

  private constructor(route: Route) {
    this.#route = route;
  }

  static async create(given: unknown): Promise<Context> {
    const checked = options(given, ["backend", "device", "powerPreference", "wasm", "profile"]);
    const backend = backendOf(checked);
    const power = oneOf("powerPreference", checked.powerPreference, ["low-power", "high-performance"]);
    const device = checked.device as GPUDevice | undefined;
    if (device !== undefined && typeof device?.createBuffer !== "function")
      throw invalid("device", "a GPUDevice", device);
    if (device && backend === "cpu") throw invalid("backend", '"auto" or "webgpu" when a device is given', backend);
    const wasm = checkWasm(checked.wasm);

    const devices = new DeviceManager(power, device);
    devices.profile = checked.profile;
    if (backend !== "cpu") devices.warmUp();
    await loadWasm(wasm);
    const context = new WasmContext({ backend, devices });
    await context.#settle();
    // Tensor calls are synchronous and cannot wait for a device, so one is opened as soon as it is missed.
    devices.onLoss = () => context.#recover();
    return context;
  }

  /** Moves new tensors off a lost device. The device manager bounds how often that is tried. */
  #recover(): Promise<unknown> | undefined {
    if (this.#gpu && this.#gpu !== this.#route.devices.current && !this.#disposed) {
      this.#recovery ??= this.#settle()
        .catch(() => {})
        .finally(() => {
          this.#recovery = undefined;
        });
    }
    return this.#recovery;
  }

  /** Decides where new tensors live. */
  async #settle(): Promise<void> {
    const { backend, devices } = this.#route;
    let gpu: OpenDevice | undefined;
    let reason = backend === "cpu" ? 'the backend option is "cpu"' : undefined;
    try {
      if (backend !== "cpu") gpu = await devices.open(backend === "webgpu");
    } catch (error) {
      if (backend === "webgpu" || devices.applicationDevice) throw error;
      reason = (error as Error).message;
    }
    if (gpu && backend === "auto" && gpu.kind !== Kind.Emulated) this.#router = await routerFor(gpu);
    this.#gpu = gpu;
    this.#fallbackReason = reason;
    this.#engines.push(gpu?.engine ?? Engine.cpu());
  }

  get #engine(): Engine {
    return this.#engines.at(-1) as Engine;
  }

  get info(): Context["info"] {
    const maxTensorBytes = this.#engine.maxTensorBytes();
    if (this.#gpu) return { backend: "webgpu", adapter: this.#gpu.adapter, maxTensorBytes };
    return { backend: "cpu", fallbackReason: this.#fallbackReason, maxTensorBytes };
  }

  get device(): GPUDevice | undefined {
    return this.#gpu?.device;
  }

  matmul<Out>(a: unknown, b: unknown, given: unknown): Promise<Out> {
    return this.#owner.hold(() => runMatmul(this.#route, a, b, options(given, MATMUL_OPTIONS)) as Promise<Out>);
  }

  add<Out>(a: unknown, b: unknown, given?: unknown): Promise<Out> {
    return this.#owner.hold(() => runAdd(this.#route, a, b, options(given, ADD_OPTIONS)) as Promise<Out>);
  }

  explain(given: unknown): ReturnType<Context["explain"]> {
    this.#owner.checkOpen();
    const call = matmulCall(options(given, MATMUL_OPTIONS))();
    const { backend, devices, gpuFirst } = this.#route;
    const routed = devices.current && (gpuFirst || (this.#router && call.prefersGpu(this.#router)));
    const gpu = backend === "webgpu" || routed ? this.#gpu : undefined;
    const kernel = call.kernel(gpu?.engine ?? cpuEngine());
    call.free();
    return { backend: gpu ? "webgpu" : "cpu", kernel };
  }

  tune(given?: unknown): Promise<Profile> {
    return this.#owner.hold(async () => {
      const progress = new Progress(options(given, ["signal", "onProgress"]));
      progress.throwIfStopped();
      await this.#recover();
      const gpu = this.#gpu;
      await this.#engine.tune(progress.checkpoint).finally(() => progress.throwIfStopped());
      const profile = saveProfile(gpu);
      this.#route.devices.profile = profile;
      progress.checkpoint(1);
      progress.throwIfStopped();
      return profile;
    });
  }

  tensor(values: unknown, shape: Shape, given?: unknown): Tensor {
    this.#owner.checkOpen();
    const [checked, axes, dtype] = [checkValues("values", values), sizes("shape", shape), dtypeOf(given)];
    const handle = this.#engine.upload(toBytes(checked, dtype), checked.length, axes, DTYPES[dtype].id);
    return new WasmTensor(this.#owner, handle, dtype);
  }

  zeros(shape: Shape, given?: unknown): Tensor {
    this.#owner.checkOpen();
    const dtype = dtypeOf(given);
    return new WasmTensor(this.#owner, this.#engine.zeros(sizes("shape", shape), DTYPES[dtype].id), dtype);
  }

  fromBuffer(buffer: GPUBuffer, shape: Shape, given?: unknown): Tensor {
    this.#owner.checkOpen();
    const offset = size("offset", options(given, ["offset"]).offset, 0);
    if (offset % 4 !== 0) throw invalid("offset", "a multiple of 4 bytes", offset);
    if (typeof buffer?.mapAsync !== "function") throw invalid("buffer", "a GPUBuffer", buffer);
    if (!(buffer.usage & COPY_SRC)) throw invalid("buffer", "made with COPY_SRC", buffer, `of usage ${buffer.usage}`);
    if (["mapped", "pending"].includes(buffer.mapState)) throw invalid("buffer", "unmapped", buffer, buffer.mapState);
    return new WasmTensor(this.#owner, this.#engine.fromBuffer(buffer, buffer.size, offset, sizes("shape", shape)));
  }

  scope<T>(body: () => T): T {
    this.#owner.checkOpen();
    return this.#owner.scopes.run(body);
  }

  sync(): Promise<void> {
    return this.#owner.hold(async () => {
      // With nothing to wait for, the submit comes before this returns.
      const recovery = this.#recover();
      if (recovery) await recovery;
      await this.#engine.sync();
    });
  }

  memory(): ReturnType<Context["memory"]> {
    const engines = this.#disposed ? [] : this.#engines.map((engine) => engine.memory());
    const total = (index: number) => engines.reduce((sum, figures) => sum + (figures[index] as number), 0);
    return { tensors: total(0), liveBytes: total(1), pooledBytes: total(2) };
  }

  dispose(): void {
    if (this.#disposed) return;
    this.#disposed = true;
    for (const engine of this.#engines) engine.release();
    this.#closeIfIdle();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  #closeIfIdle(): void {
    if (this.#disposed && this.#pending === 0) this.#route.devices.close();
  }

  /** Forces a matmul kernel until the next call of this, and returns the names of all. */
  [TUNE]({ kernel = "", splits = 1, gpuFirst = false, paused = false } = {}): string[] {
    this.#route.gpuFirst = gpuFirst;
    return this.#engine.force(kernel, splits, paused).trim().split("\n");
  }

  [TUNER_IDLE](): Promise<unknown> {
    return this.#engine.tunerIdle();
  }
}
