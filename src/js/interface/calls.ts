// `matmul` and `add` on arrays: checks, the choice of backend, and the fall back to the CPU.

import type { OpenDevice } from "../devices/device.js";
import type { DeviceManager } from "../devices/device-manager.js";
import { TilemulError } from "../error.js";
import { noteFallback } from "../host/fallbacks.js";
import { inBatches } from "../host/slices.js";
import type { ArrayExports, Call, Engine, LazyModule } from "../loading/wasm.js";
import type { Backend } from "../types.js";
import { pool } from "../workers/pool.js";
import { flag, type Options, size } from "./arguments.js";
import { GEMM_OPTIONS, gemmOptions } from "./gemm.js";
import { Input } from "./input.js";
import { Progress } from "./progress.js";
import type { Router } from "./routing.js";
import { allocate, checkOut, checkValues, type Floats, mayOverlap } from "./values.js";

export const ADD_OPTIONS = ["out", "signal", "onProgress"];
export const MATMUL_OPTIONS = /* @__PURE__ */ ["m", "k", "n", "batch"].concat(GEMM_OPTIONS, ADD_OPTIONS);

/** Copying this many takes a few milliseconds. */
const COPIED_AT_ONCE = 2 ** 20;

export interface Route {
  module: LazyModule;
  backend: Backend;
  devices: DeviceManager;
  threads: number;
  router: Router;
}

/** All that `explain` knows of an array. */
type Sized = { length: number };

const cpuEngines = /* @__PURE__ */ new Map<ArrayExports, Engine>();

export function cpuEngine(wasm: ArrayExports): Engine {
  const engine = cpuEngines.get(wasm) ?? wasm.Engine.cpu();
  cpuEngines.set(wasm, engine);
  return engine;
}

/** Checks the options now, and leaves the arrays for later. */
export function matmulCall(given: Options): (wasm: ArrayExports, a?: Sized, b?: Sized, bias?: Sized) => Call {
  const m = size("m", given.m);
  const k = size("k", given.k);
  const n = size("n", given.n);
  const sizes = Float64Array.of(size("batch", given.batch, 1), m, k, n);
  const gemm = gemmOptions(given);
  return (wasm, a, b, bias) => wasm.Call.matmul(a, b, bias, sizes, ...gemm(wasm));
}

export function describedCall(wasm: ArrayExports, given: Options): Call {
  const makeCall = matmulCall(given);
  const [m, k, n] = [given.m, given.k, given.n] as [number, number, number];
  const one = (name: string, length: number) => (flag(name, given[name]) ? { length } : undefined);
  const bias = given.bias === undefined ? undefined : checkValues("bias", given.bias);
  return makeCall(wasm, one("sharedA", m * k), one("sharedB", k * n), bias);
}

export function runMatmul(route: Route, a: unknown, b: unknown, given: Options): Promise<Float32Array> {
  return run(route, given.bias === undefined ? { a, b } : { a, b, bias: given.bias }, given, matmulCall(given), false);
}

export function runAdd(route: Route, a: unknown, b: unknown, given: Options): Promise<Float32Array> {
  return run(route, { a, b }, given, (wasm, a, b) => wasm.Call.add(a, b), true);
}

function intact(out: Float32Array, length: number): Float32Array {
  if (out.length >= length) return out;
  throw new TilemulError("INVALID_ARGUMENT", "out must stay intact until the call settles, but was detached or shrunk");
}

/** Gives a promise only if the choice cannot be made at once. */
function chooseGpu(route: Route, call: Call): OpenDevice | undefined | Promise<OpenDevice | undefined> {
  const { backend, devices, threads, router } = route;
  // `firstShader` plans the call, which is wasted once a device is open.
  if (backend === "webgpu") return devices.current ?? devices.open(true, call.firstShader());
  return backend === "auto" ? router.choose(call, pool.usable(threads)) : undefined;
}

/** A call that need not wait starts before it returns, which spares it a copy of what it reads by then. */
async function run(
  route: Route,
  named: Record<string, unknown>,
  given: Options,
  makeCall: (wasm: ArrayExports, ...inputs: Floats[]) => Call,
  isElementwise: boolean,
): Promise<Float32Array> {
  const inputs = Object.entries(named).map(([name, value]) => new Input(name, value));
  const out = checkOut(given.out);
  const progress = new Progress(given);
  progress.throwIfStopped();
  if (route.backend === "webgpu") route.devices.warmUp();
  let call: Call | undefined;
  let stopListening: (() => void) | undefined;
  try {
    const loading = route.module.load();
    for (const input of inputs) if (!input.isReady) input.hold();
    // A listener is never called before the call has returned.
    const isDelayed = Boolean(loading ?? given.onProgress) || inputs.some((input) => !input.isReady);
    if (isDelayed) {
      for (const input of inputs) input.hold();
      await loading;
      for (const input of inputs) await input.makeReady();
    }
    const wasm = route.module.exports;
    const checked = makeCall(wasm, ...inputs.map((input) => input.floats));
    call = checked;
    stopListening = progress.onAbort(() => checked.interrupt());
    const length = call.length();
    if (out && out.length !== length) {
      throw new TilemulError("SHAPE_MISMATCH", `out must have the result's ${length} values, but has ${out.length}`);
    }
    const holdRest = (mayRunAgain: boolean) => {
      for (const [index, input] of inputs.entries()) {
        const rest = input.holdRest(checked.taken(index), mayRunAgain);
        if (rest) checked.keepRest(index, rest);
      }
    };

    const choice = chooseGpu(route, call);
    const waits = choice instanceof Promise;
    if (waits) holdRest(false);
    const gpu = waits ? await choice : choice;
    // An input stays whole until the result is, so that a stop or a second attempt finds it. Only a sum on
    // the CPU that nothing can stop is safe in place.
    const isInPlace = isElementwise && !gpu && !progress.canStop;
    const spoilsInput = out && inputs.some(({ given }) => mayOverlap(given, out) && !(isInPlace && given === out));
    const result = out && !spoilsInput ? out : ((gpu && pool.prepare(length, route.threads)) ?? allocate(length));
    // A failure of the promise is the call's, which may end for another reason first.
    Promise.resolve(result).catch(() => {});
    const attempt = (engine: Engine, isFirst: boolean) =>
      checked.run(engine, route.threads, result, progress.checkpoint, isFirst);
    try {
      const running = attempt(gpu?.engine ?? cpuEngine(wasm), !isDelayed && !waits);
      holdRest(Boolean(gpu));
      await running;
      if (gpu) route.devices.noteSuccess();
    } catch (error) {
      progress.throwIfStopped();
      if (!gpu || route.backend !== "auto" || (error as TilemulError).code === "INVALID_ARGUMENT") throw error;
      noteFallback("webgpu", (error as Error).message);
      await attempt(cpuEngine(wasm), false).finally(() => progress.throwIfStopped());
    }
    for (const [index, input] of inputs.entries()) {
      if (call.isReadLate(index) && result !== input.given) input.verify();
    }
    progress.checkpoint(1);
    progress.throwIfStopped();
    const values = await result;
    if (out && values !== out) {
      await inBatches(length, COPIED_AT_ONCE, (start, count) =>
        intact(out, length).set(values.subarray(start, start + count), start),
      );
    }
    return out ?? values;
  } finally {
    stopListening?.();
    call?.free();
    for (const input of inputs) input.release();
  }
}
