// A context: the backend that its tensors live on, through a loss of the device and until disposal.

import type { OpenDevice } from "../devices/device.js";
import { DeviceManager, MAX_REOPENINGS } from "../devices/device-manager.js";
import { restoreProfile, saveProfile } from "../devices/profile.js";
import { TilemulError } from "../error.js";
import { noteFallback, watchFallbacks } from "../host/fallbacks.js";
import { liveTensors } from "../loading/runtime.js";
import { fullModule, type Heap, wasm } from "../loading/wasm.js";
import type { Context, Profile, Shape, Tensor } from "../types.js";
import { pool } from "../workers/pool.js";
import { threadsFor } from "../workers/threads.js";
import { axisOf, backendOf, checkWasm, index, invalid, noMore, oneOf, options, sizes, threadsOf } from "./arguments.js";
import type { Route } from "./attempts.js";
import { ADD_OPTIONS, describedCall, MATMUL_OPTIONS, runAdd, runMatmul } from "./calls.js";
import { kindOf } from "./describe.js";
import { allowUsing } from "./dispose.js";
import { bytesOf, dtypeId, dtypeOf, toBytes } from "./dtypes.js";
import { letCollect } from "./finalizer.js";
import { flatten } from "./nested.js";
import { showInNode } from "./printing.js";
import { Progress } from "./progress.js";
import { Router } from "./routing.js";
import { Scopes } from "./scope.js";
import { WasmTensor } from "./tensor.js";
import { type Owner, operandOf } from "./tensor-state.js";
import { checkValuesFor } from "./values.js";

/** These are the keys of methods that tests and the benchmark use. They are no part of the public interface. */
const TUNE: unique symbol = /* @__PURE__ */ Symbol.for("tilemul.tune");
const TUNER_IDLE: unique symbol = /* @__PURE__ */ Symbol.for("tilemul.tunerIdle");
const COPY_SRC = 4;

export class WasmContext implements Context {
  readonly #route: Route;
  /** There is one for each device that has held tensors. New tensors go to the last. */
  readonly #heaps: Heap[] = [];
  readonly #fallbacks = watchFallbacks();
  /** Each device that is opened starts from this. */
  #profile: unknown;
  #leavePool: (() => void) | undefined;
  #gpu: OpenDevice | undefined;
  #fallbackReason: string | undefined;
  #recovery: Promise<unknown> | undefined;
  #pending = 0;
  #disposed = false;
  declare [Symbol.dispose]: () => void;

  readonly #scopes = new Scopes((isOpen) => this.#heap.setInScope(isOpen));
  readonly #owner: Owner = {
    scopes: this.#scopes,
    checkOpen: () => {
      if (this.#disposed)
        throw new TilemulError(
          "DISPOSED",
          "the context has been disposed of, with its tensors. Make another with createContext",
        );
    },
    hold: async (work) => {
      this.#owner.checkOpen();
      this.#pending++;
      try {
        const result = await work();
        if (!this.#gpu && liveTensors.count > 0) await letCollect();
        return result;
      } finally {
        this.#pending--;
        this.#closeIfIdle();
      }
    },
    noteSuccess: () => this.#route.devices.noteSuccess(),
    backend: () => (this.#gpu ? "webgpu" : "cpu"),
    upload: (values, shape, dtype = "f32") =>
      this.#heap.upload(toBytes("tensor", values, dtype), values.length, Float64Array.from(shape), dtypeId(dtype)),
    wrap: (handle) => new WasmTensor(this.#owner, handle),
  };

  private constructor(route: Route) {
    this.#route = route;
    // State libraries put objects in a `Proxy`, through which no private field can be reached.
    for (const key of Reflect.ownKeys(WasmContext.prototype).filter((key) => key !== "constructor")) {
      const { value, get } = Object.getOwnPropertyDescriptor(WasmContext.prototype, key) as PropertyDescriptor;
      const bound = get ? { get: get.bind(this) } : { value: value.bind(this), writable: true };
      Object.defineProperty(this, key, { ...bound, configurable: true });
    }
    allowUsing(this);
    allowUsing(WasmTensor.prototype);
    showInNode(WasmTensor.prototype);
    Object.defineProperty(this, TUNE, { value: this.#force.bind(this) });
    Object.defineProperty(this, TUNER_IDLE, { value: () => this.#gpu && wasm.tunerIdle(this.#gpu.engine) });
  }

  static async create(given: unknown): Promise<Context> {
    const checked = options(given, ["backend", "device", "powerPreference", "wasm", "profile", "threads"]);
    const backend = backendOf(checked);
    const power = oneOf("powerPreference", checked.powerPreference, ["low-power", "high-performance"]);
    const device = checked.device as GPUDevice | undefined;
    if (device !== undefined && typeof device?.createBuffer !== "function")
      throw invalid("device", "a GPUDevice", device);
    if (device && backend === "cpu") throw invalid("backend", '"auto" or "webgpu" when a device is given', backend);
    const source = checkWasm(checked.wasm);
    const threads = threadsFor(threadsOf(checked));

    const devices = new DeviceManager(fullModule, power, device);
    if (backend !== "cpu") devices.warmUp();
    await fullModule.load(source);
    const router = new Router(fullModule, devices);
    const context = new WasmContext({ cpu: fullModule, backend, devices, threads, router });
    context.#profile = checked.profile;
    devices.onOpen = (gpu) => restoreProfile(gpu, context.#profile);
    await context.#settle();
    // Tensor calls are synchronous and cannot wait for a device, so one is opened as soon as it is missed.
    if (!device) devices.onLoss = () => context.#recover();
    await context.#recover();
    if (threads > 1) context.#leavePool = pool.join();
    return context;
  }

  /** Moves new tensors off a lost device. The device manager bounds how often that is tried. */
  #recover(): Promise<unknown> | undefined {
    const { current, applicationDevice } = this.#route.devices;
    if (this.#gpu && this.#gpu !== current && !applicationDevice && !this.#disposed) {
      this.#recovery ??= this.#settle().then(
        () => {
          this.#recovery = undefined;
          // The new device may have arrived lost.
          return this.#recover();
        },
        () => {
          this.#recovery = undefined;
        },
      );
    }
    return this.#recovery;
  }

  /** Decides where new tensors live. */
  async #settle(tries = MAX_REOPENINGS): Promise<void> {
    const { backend, devices } = this.#route;
    let gpu: OpenDevice | undefined;
    let reason = backend === "cpu" ? 'the backend option is "cpu"' : undefined;
    try {
      if (backend !== "cpu") gpu = await devices.open(backend === "webgpu");
    } catch (error) {
      if (backend === "webgpu" || devices.applicationDevice) throw error;
      // Tensors that go to the CPU stay there, so a device that replaces a lost one gets all its tries first.
      if (this.#gpu && tries > 1) return this.#settle(tries - 1);
      reason = (error as Error).message;
      noteFallback("webgpu", reason);
    }
    this.#gpu = gpu;
    this.#fallbackReason = reason;
    this.#heaps.push(gpu ? wasm.Heap.onGpu(gpu.engine) : wasm.Heap.onCpu(this.#route.threads));
  }

  get #heap(): Heap {
    return this.#heaps.at(-1) as Heap;
  }

  /** With this, Vue's `ref` makes no proxy, which would slow each call. */
  get [Symbol.toStringTag](): string {
    return "Context";
  }

  get info(): Context["info"] {
    const maxTensorBytes = this.#heap.maxTensorBytes();
    const common = {
      maxTensorBytes,
      threads: pool.hasFailed ? 1 : this.#route.threads,
      fallbacks: this.#fallbacks(),
    };
    if (this.#gpu) return { backend: "webgpu", adapter: this.#gpu.adapter, ...common };
    return { backend: "cpu", fallbackReason: this.#fallbackReason, ...common };
  }

  get device(): GPUDevice | undefined {
    return this.#gpu?.device;
  }

  matmul<Out>(a: unknown, b: unknown, given: unknown, ...extra: unknown[]): Promise<Out> {
    return this.#owner.hold(() => {
      const checked = options(given, MATMUL_OPTIONS);
      noMore("matmul", 3, extra);
      return runMatmul(this.#route, a, b, checked) as Promise<Out>;
    });
  }

  add<Out>(a: unknown, b: unknown, given?: unknown, ...extra: unknown[]): Promise<Out> {
    return this.#owner.hold(() => {
      noMore("add", 3, extra);
      return runAdd(this.#route, a, b, options(given, ADD_OPTIONS)) as Promise<Out>;
    });
  }

  explain(given: unknown, ...extra: unknown[]): ReturnType<Context["explain"]> {
    noMore("explain", 1, extra);
    this.#owner.checkOpen();
    const call = describedCall(wasm, options(given, [...MATMUL_OPTIONS, "sharedA", "sharedB"]));
    const { backend, devices, threads, router } = this.#route;
    const routed = devices.current && router.prefersGpu(call, pool.usable(threads));
    const gpu = backend === "webgpu" || routed ? this.#gpu : undefined;
    const kernel = call.length() === 0 ? "none" : (gpu?.engine.kernel(call) ?? wasm.cpuKernel(call));
    call.free();
    return { backend: gpu ? "webgpu" : "cpu", kernel };
  }

  tune(given?: unknown, ...extra: unknown[]): Promise<Profile> {
    return this.#owner.hold(async () => {
      noMore("tune", 1, extra);
      const progress = new Progress(options(given, ["signal", "onProgress"]));
      progress.throwIfStopped();
      await this.#recover();
      const gpu = this.#gpu;
      if (gpu) await wasm.tune(gpu.engine, progress.checkpoint).finally(() => progress.throwIfStopped());
      const profile = saveProfile(gpu);
      this.#profile = profile;
      progress.checkpoint(1);
      progress.throwIfStopped();
      return profile;
    });
  }

  tensor(values: unknown, shape?: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    const isNested = given === undefined && (shape === undefined || kindOf(shape) === "Object");
    noMore("tensor", 3, extra);
    this.#owner.checkOpen();
    const givenSizes = isNested ? undefined : sizes("shape", shape);
    const dtype = dtypeOf(isNested ? shape : given, "f32");
    const [flat, axes] = isNested ? flatten("values", values, dtype) : [checkValuesFor(dtype, "values", values), shape];
    const [checked, path] = [givenSizes ?? sizes("shape", axes), isNested ? (axes as Shape) : undefined];
    const handle = this.#heap.upload(toBytes("tensor", flat, dtype, path), flat.length, checked, dtypeId(dtype));
    return new WasmTensor(this.#owner, handle);
  }

  concat(tensors: unknown, axis?: unknown, ...extra: unknown[]): Tensor {
    noMore("concat", 2, extra);
    this.#owner.checkOpen();
    if (!Array.isArray(tensors)) throw invalid("tensors", "an array of tensors", tensors);
    const handles = Uint32Array.from(tensors, (tensor, at) => operandOf(this.#owner, `tensors[${at}]`, tensor));
    return new WasmTensor(this.#owner, wasm.concat(handles, axisOf(axis) ?? 0));
  }

  zeros(shape: Shape, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("zeros", 2, extra);
    this.#owner.checkOpen();
    return new WasmTensor(this.#owner, this.#heap.zeros(sizes("shape", shape), dtypeId(dtypeOf(given, "f32"))));
  }

  fromBytes(bytes: unknown, shape: Shape, given: unknown, ...extra: unknown[]): Tensor {
    noMore("fromBytes", 3, extra);
    this.#owner.checkOpen();
    return new WasmTensor(
      this.#owner,
      this.#heap.fromBytes(bytesOf(bytes), sizes("shape", shape), dtypeId(dtypeOf(given))),
    );
  }

  fromBuffer(buffer: GPUBuffer, shape: Shape, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("fromBuffer", 3, extra);
    this.#owner.checkOpen();
    const offset = index("offset", options(given, ["offset"]).offset, 0);
    if (offset % 4 !== 0) throw invalid("offset", "a multiple of 4 bytes", offset);
    if (typeof buffer?.mapAsync !== "function") throw invalid("buffer", "a GPUBuffer", buffer);
    if (!(buffer.usage & COPY_SRC)) throw invalid("buffer", "made with COPY_SRC", buffer, `of usage ${buffer.usage}`);
    if (["mapped", "pending"].includes(buffer.mapState)) throw invalid("buffer", "unmapped", buffer, buffer.mapState);
    return new WasmTensor(this.#owner, this.#heap.fromBuffer(buffer, buffer.size, offset, sizes("shape", shape)));
  }

  scope<T>(body: () => T, ...extra: unknown[]): T {
    noMore("scope", 1, extra);
    this.#owner.checkOpen();
    return this.#scopes.run(body);
  }

  sync(...extra: unknown[]): Promise<void> {
    return this.#owner.hold(async () => {
      noMore("sync", 0, extra);
      let lost: OpenDevice | undefined;
      for (;;) {
        // With nothing to wait for, the submit comes before this returns.
        const recovery = this.#recover();
        if (recovery) {
          lost = this.#gpu;
          await recovery;
        }
        const gpu = this.#gpu;
        try {
          return void (await this.#heap.sync());
        } catch (error) {
          if ((error as TilemulError).code !== "DEVICE_LOST" || gpu === lost) throw error;
          lost = gpu;
          await gpu?.loss.lost;
        }
      }
    });
  }

  memory(...extra: unknown[]): ReturnType<Context["memory"]> {
    noMore("memory", 0, extra);
    const heaps = this.#disposed ? [] : this.#heaps.map((heap) => heap.memory());
    const total = (index: number) => heaps.reduce((sum, figures) => sum + (figures[index] as number), 0);
    return { tensors: total(0), liveBytes: total(1), pooledBytes: total(2) };
  }

  dispose(): void {
    if (this.#disposed) return;
    this.#disposed = true;
    for (const heap of this.#heaps) heap.release(false);
    this.#closeIfIdle();
  }

  #closeIfIdle(): void {
    if (!this.#disposed || this.#pending > 0) return;
    for (const heap of this.#heaps) heap.release(true);
    this.#route.devices.close();
    this.#leavePool?.();
    this.#leavePool = undefined;
  }

  /** Forces a matmul kernel until the next call of this, and returns the names of all. */
  #force({ kernel = "", splits = 1, gpuFirst = false, paused = false, bindsExactly = false } = {}): string[] {
    this.#route.router.gpuFirst = gpuFirst;
    this.#heap.send();
    const names = this.#gpu
      ? wasm.force(this.#gpu.engine, kernel, splits, paused, bindsExactly)
      : wasm.forceOnCpu(kernel);
    return names.trim().split("\n");
  }
}
