// `matmul` and `add` on arrays: their checks, and where the result goes.

import { TilemulError } from "../error.js";
import { inBatches } from "../host/slices.js";
import type { Call, CallExports } from "../loading/wasm.js";
import { pool } from "../workers/pool.js";
import { flag, invalid, type Options, size } from "./arguments.js";
import { Attempts, type MakeCall, type Route, type Sized } from "./attempts.js";
import { GEMM_OPTIONS, gemmOptions } from "./gemm.js";
import { Input } from "./input.js";
import { Progress } from "./progress.js";
import { allocate, checkOut, checkValues, mayOverlap } from "./values.js";

const SIZES = ["m", "k", "n"];
export const ADD_OPTIONS = ["out", "signal", "onProgress"];
export const MATMUL_OPTIONS = /* @__PURE__ */ SIZES.concat("batch", GEMM_OPTIONS, ADD_OPTIONS);

/** Copying this many takes a few milliseconds. */
const COPIED_AT_ONCE = 2 ** 20;

/** Checks the options now, and leaves the arrays for later. */
export function matmulCall(given: Options): (wasm: CallExports, a?: Sized, b?: Sized, bias?: Sized) => Call {
  const missing = SIZES.find((name) => given[name] === undefined);
  if (missing) {
    const came =
      'missing. Flat arrays need the options { m, k, n }. For arrays of rows, use matmul from "tilemul/linalg"';
    throw invalid(missing, "a non-negative integer", undefined, came);
  }
  const m = size("m", given.m);
  const k = size("k", given.k);
  const n = size("n", given.n);
  const sizes = Float64Array.of(size("batch", given.batch, 1), m, k, n);
  const gemm = gemmOptions(given);
  return (wasm, a, b, bias) => wasm.Call.matmul(a, b, bias, sizes, ...gemm(wasm));
}

export function describedCall(wasm: CallExports, given: Options): Call {
  const makeCall = matmulCall(given);
  const [m, k, n] = [given.m, given.k, given.n] as [number, number, number];
  const one = (name: string, length: number) => (flag(name, given[name]) ? { length } : undefined);
  const bias = given.bias === undefined ? undefined : checkValues("bias", given.bias);
  return makeCall(wasm, one("sharedA", m * k), one("sharedB", k * n), bias);
}

export function runMatmul(route: Route, a: unknown, b: unknown, given: Options): Promise<Float32Array> {
  const makeCall = matmulCall(given);
  const { m, k, n, batch = 1 } = given as Record<"m" | "k" | "n", number> & { batch?: number };
  if (route.backend === "auto") route.router.expect(batch * m * k * n);
  return run(route, given.bias === undefined ? { a, b } : { a, b, bias: given.bias }, given, makeCall, false);
}

export function runAdd(route: Route, a: unknown, b: unknown, given: Options): Promise<Float32Array> {
  return run(route, { a, b }, given, (wasm, a, b) => wasm.Call.add(a, b), true);
}

function intact(out: Float32Array, length: number): Float32Array {
  if (out.length >= length) return out;
  throw new TilemulError("INVALID_ARGUMENT", "out must stay intact until the call settles, but was detached or shrunk");
}

/** A call that need not wait starts before it returns, which spares it a copy of what it reads by then. */
async function run(
  route: Route,
  named: Record<string, unknown>,
  given: Options,
  makeCall: MakeCall,
  isElementwise: boolean,
): Promise<Float32Array> {
  const inputs = Object.entries(named).map(([name, value]) => new Input(name, value));
  const out = checkOut(given.out);
  const progress = new Progress(given);
  progress.throwIfStopped();
  if (route.backend === "webgpu") route.devices.warmUp();
  const module = route.backend === "webgpu" ? route.devices.module : route.cpu;
  let attempts: Attempts | undefined;
  try {
    const loading = module.load();
    for (const input of inputs) if (!input.isReady) input.hold();
    // A listener is never called before the call has returned.
    const isDelayed = Boolean(loading ?? given.onProgress) || inputs.some((input) => !input.isReady);
    if (isDelayed) {
      for (const input of inputs) input.hold();
      await loading;
      for (const input of inputs) await input.makeReady();
    }
    attempts = new Attempts(route, module.exports, inputs, makeCall, progress, !isDelayed);
    const length = attempts.call.length();
    if (out && out.length !== length) {
      throw new TilemulError("SHAPE_MISMATCH", `out must have the result's ${length} values, but has ${out.length}`);
    }
    const choosing = attempts.choose();
    if (choosing) await choosing;
    const { gpu, takeover } = attempts;
    // An input stays whole until the result is, so that a stop or a second attempt finds it. Only a sum on
    // the CPU that nothing can stop is safe in place.
    const isInPlace = isElementwise && !gpu && !takeover && !progress.canStop;
    const spoilsInput = out && inputs.some(({ given }) => mayOverlap(given, out) && !(isInPlace && given === out));
    const result = out && !spoilsInput ? out : ((gpu && pool.prepare(length, route.threads)) ?? allocate(length));
    // A failure of the promise is the call's, which may end for another reason first.
    Promise.resolve(result).catch(() => {});
    await attempts.run(result);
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
    attempts?.free();
    for (const input of inputs) input.release();
  }
}
