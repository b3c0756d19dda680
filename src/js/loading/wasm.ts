// Loads the f32 modules on first use. The full one serves everything, and a smaller one serves calls on arrays.
// Each has its own glue and its own memory, and they share nothing.

import type * as Glue from "../../../build/wasm/tilemul.js";
import linkArrays from "../../../build/wasm/tilemul-arrays-glue.js";
import linkFull from "../../../build/wasm/tilemul-glue.js";
import { pool } from "../workers/pool.js";
import { load, type ModuleFile, type Source } from "./compile.js";
import { RUNTIME } from "./runtime.js";

export type {
  Activation,
  Call,
  Dtype,
  Elementary,
  Engine,
  Heap,
  Kind,
  Metric,
  Precision,
  Reduction,
} from "../../../build/wasm/tilemul.js";

/** The wasm module knows a tensor by this number. 0 stands for a tensor that is not given. */
export type Handle = number;

/** The exports that both modules have. */
export type ArrayExports = Pick<typeof Glue, keyof typeof import("../../../build/wasm/tilemul-arrays.js")>;

/** A wasm module that is loaded on demand. Its exports are set once `load` has resolved. */
export interface LazyModule {
  exports: ArrayExports;
  load(source?: Source): Promise<unknown> | undefined;
}

/** The build sets this to a hash of the two modules. */
declare const RELEASE: string;

export let wasm: typeof Glue;
let forArrays: ArrayExports;

// Bundlers find and copy a file that is named in exactly this form.
const FULL: ModuleFile = {
  name: "tilemul",
  release: RELEASE,
  option: "createContext({ wasm })",
  globals: ["TextDecoder", "TextEncoder"],
  url: (isRelaxed) =>
    isRelaxed ? new URL("./tilemul-relaxed.wasm", import.meta.url) : new URL("./tilemul.wasm", import.meta.url),
};
const ARRAYS: ModuleFile = {
  name: "tilemul-arrays",
  release: RELEASE,
  option: "createContext({ wasm })",
  globals: ["TextDecoder", "TextEncoder"],
  url: (isRelaxed) =>
    isRelaxed
      ? new URL("./tilemul-arrays-relaxed.wasm", import.meta.url)
      : new URL("./tilemul-arrays.wasm", import.meta.url),
};

async function start(exports: ArrayExports, compiled: WebAssembly.Module): Promise<void> {
  await exports.default({ module_or_path: compiled });
  exports.setRuntime(RUNTIME);
  pool.module = compiled;
  forArrays ??= exports;
}

/** Contexts use this module. */
export const fullModule = {
  load: (source) =>
    load(
      FULL,
      source,
      () => wasm,
      async (compiled) => {
        const glue = linkFull();
        await start(glue, compiled);
        fullModule.exports = wasm = glue;
      },
    ),
} as LazyModule;

/** The top-level functions use this module. It is the full one, if that was asked for first. */
export const arraysModule: LazyModule = {
  get exports() {
    return forArrays;
  },
  load: () =>
    load(
      ARRAYS,
      undefined,
      () => forArrays,
      (compiled) => start(linkArrays() as unknown as ArrayExports, compiled),
    ),
};
