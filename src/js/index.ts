import { sharedDevices } from "./devices/shared.js";
import { backendOf, options as checkOptions, noMore, type Options } from "./interface/arguments.js";
import type { Route } from "./interface/attempts.js";
import { ADD_OPTIONS, MATMUL_OPTIONS, runAdd, runMatmul } from "./interface/calls.js";
import { WasmContext } from "./interface/context.js";
import { Router } from "./interface/routing.js";
import { cpuModule } from "./loading/wasm.js";
import type { Backend, CallOptions, Context, ContextOptions, MatmulOptions, Values } from "./types.js";
import { threadsFor } from "./workers/threads.js";

export { TilemulError } from "./error.js";
export type * from "./types.js";

const router = /* @__PURE__ */ new Router(cpuModule, sharedDevices);

function route(given: Options): Route {
  return { cpu: cpuModule, backend: backendOf(given), devices: sharedDevices, threads: threadsFor(), router };
}

/**
 * The product of two row-major matrices, or of two batches of them. The first call loads the wasm module
 * and, if it needs one, opens the GPU. It sees its inputs as they were at the call. Errors
 * reject; nothing throws.
 *
 * @example
 * const a = new Float32Array([1, 2, 3, 4, 5, 6]); // 2 × 3
 * const b = new Float32Array([7, 8, 9, 10, 11, 12]); // 3 × 2
 * await matmul(a, b, { m: 2, k: 3, n: 2 }); // [58, 64, 139, 154]
 */
export async function matmul<Out extends Float32Array = Float32Array<ArrayBuffer>>(
  a: Values,
  b: Values,
  options: MatmulOptions & { backend?: Backend; out?: Out },
  ...extra: never[]
): Promise<NoInfer<Out>> {
  const given = checkOptions(options, [...MATMUL_OPTIONS, "backend"]);
  noMore("matmul", 3, extra);
  return runMatmul(route(given), a, b, given) as Promise<Out>;
}

/**
 * The sum of two arrays of equal length, element by element. As for {@link matmul}, errors reject.
 *
 * @example
 * await add([1, 2], [10, 20]); // [11, 22]
 */
export async function add<Out extends Float32Array = Float32Array<ArrayBuffer>>(
  a: Values,
  b: Values,
  options?: CallOptions & { backend?: Backend; out?: Out },
  ...extra: never[]
): Promise<NoInfer<Out>> {
  noMore("add", 3, extra);
  const given = checkOptions(options, [...ADD_OPTIONS, "backend"]);
  return runAdd(route(given), a, b, given) as Promise<Out>;
}

/**
 * Opens a backend for tensors: data that stays on the device between operations.
 *
 * @example
 * using context = await createContext();
 * console.log(context.info.backend, context.info.fallbackReason);
 */
export async function createContext(options?: ContextOptions, ...extra: never[]): Promise<Context> {
  noMore("createContext", 1, extra);
  return WasmContext.create(options);
}
