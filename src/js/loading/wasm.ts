// Loads the wasm modules on first use. The full one serves everything, and a smaller one serves calls on arrays.
// Each has its own glue and its own memory, and they share nothing.

import type * as Glue from "../../../build/wasm/tilemul.js";
import { TilemulError } from "../error.js";
import { compile, DownloadError, type ModuleFile, type Source } from "./compile.js";

export type {
  Activation,
  Call,
  Dtype,
  Elementary,
  Engine,
  Kind,
  Metric,
  Precision,
  Reduction,
} from "../../../build/wasm/tilemul.js";

/** The wasm module knows a tensor by this number. 0 stands for a tensor that is not given. */
export type Handle = number;

/** The exports that both modules have. */
export type ArrayExports = Pick<typeof Glue, keyof typeof import("../../../build/wasm/tilemul-arrays.js")>;

/** A wasm module that is loaded on demand. Its fields are set once `load` has resolved. */
export interface LazyModule {
  exports: ArrayExports;
  /** This is the compiled module, which workers are sent. */
  compiled: WebAssembly.Module;
  load(): Promise<unknown> | undefined;
}

/** These are the exports of the full module, once it has loaded. */
export let wasm: typeof Glue;

// Bundlers find and copy a file that is named in exactly this form.
const FULL: ModuleFile = {
  name: "tilemul",
  option: "createContext({ wasm })",
  url: (isRelaxed) =>
    isRelaxed ? new URL("./tilemul-relaxed.wasm", import.meta.url) : new URL("./tilemul.wasm", import.meta.url),
};
const ARRAYS: ModuleFile = {
  name: "tilemul-arrays",
  option: "createContext({ wasm })",
  url: (isRelaxed) =>
    isRelaxed
      ? new URL("./tilemul-arrays-relaxed.wasm", import.meta.url)
      : new URL("./tilemul-arrays.wasm", import.meta.url),
};

const NEEDED_GLOBALS = ["WebAssembly", "TextDecoder", "TextEncoder", "performance", "setTimeout"];

let latestLoad: Promise<unknown> = /* @__PURE__ */ Promise.resolve();

/** Loads take turns, so that two which overlap fetch one file, and one that follows a failure tries again. */
function inTurn(load: () => Promise<void>): Promise<unknown> {
  latestLoad = latestLoad.then(load, load);
  return latestLoad;
}

/** The glue uses these as soon as it is imported, which is why its import waits until it is needed. */
function checkGlobals(): void {
  const missing = NEEDED_GLOBALS.filter((name) => !Reflect.get(globalThis, name));
  if (missing.length > 0) {
    throw new TilemulError("UNAVAILABLE", `this environment lacks ${missing.join(" and ")}, which must be global`);
  }
}

/** This counts the tensors of all contexts that have been neither disposed of nor collected. */
export const liveTensors = { count: 0 };

function errorOf(code: TilemulError["code"], message: string): TilemulError {
  if (code !== "OUT_OF_MEMORY" || liveTensors.count === 0) return new TilemulError(code, message);
  const advice = "Dispose of those that you no longer need, or put each step of a loop in context.scope";
  return new TilemulError(code, `${message}. ${liveTensors.count} tensors are alive. ${advice}`);
}

async function start(target: LazyModule, exports: ArrayExports, compiled: WebAssembly.Module): Promise<void> {
  await exports.default({ module_or_path: compiled });
  exports.setErrorFactory(errorOf);
  Object.assign(target, { exports, compiled });
}

async function loadFull(source?: Source): Promise<void> {
  if (wasm) return;
  checkGlobals();
  const glue = await import("../../../build/wasm/tilemul.js");
  await compile(FULL, source, (compiled) => start(fullModule, glue, compiled));
  wasm = glue;
}

async function loadForArrays(): Promise<void> {
  if (arraysModule.exports) return;
  if (!wasm) {
    checkGlobals();
    const glue = (await import("../../../build/wasm/tilemul-arrays.js")) as unknown as ArrayExports;
    try {
      return await compile(ARRAYS, undefined, (compiled) => start(arraysModule, glue, compiled));
    } catch (error) {
      if (!((error as Error).cause instanceof DownloadError)) throw error;
      // A site may serve only the full module.
      await loadFull();
    }
  }
  Object.assign(arraysModule, { exports: fullModule.exports, compiled: fullModule.compiled });
}

/** Contexts use this module. */
export const fullModule = {
  load: (source?: Source) => (wasm ? undefined : inTurn(() => loadFull(source))),
} as LazyModule & { load(source?: Source): Promise<unknown> | undefined };

/** The top-level functions use this module. It is the full one, if that was asked for first. */
export const arraysModule = {
  load: (): Promise<unknown> | undefined => (arraysModule.exports ? undefined : inTurn(loadForArrays)),
} as LazyModule;
