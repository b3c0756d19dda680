// Loads the f32 modules on first use. The full one serves everything, and calls on arrays have a small one for each backend.
// Each has its own glue and its own memory, and they share nothing.

import type * as Glue from "../../../build/wasm/tilemul.js";
import linkCpu from "../../../build/wasm/tilemul-cpu-glue.js";
import linkFull from "../../../build/wasm/tilemul-glue.js";
import linkGpu from "../../../build/wasm/tilemul-gpu-glue.js";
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

export type CpuExports = Pick<typeof Glue, keyof ReturnType<typeof linkCpu>>;
export type GpuExports = Pick<typeof Glue, keyof ReturnType<typeof linkGpu>>;
/** The exports that every module has. */
export type CallExports = Pick<typeof Glue, keyof CpuExports & keyof GpuExports>;

/** A wasm module that is loaded on demand. Its exports are set once `load` has resolved. */
export interface LazyModule<Exports> {
  readonly exports: Exports;
  load(source?: Source): Promise<unknown> | undefined;
}

/** The build sets this to a hash of the three modules. */
declare const RELEASE: string;

export let wasm: typeof Glue;

function fileOf(name: string, url: ModuleFile["url"]): ModuleFile {
  return { name, url, release: RELEASE, option: "createContext({ wasm })", globals: ["TextDecoder", "TextEncoder"] };
}

// Bundlers find and copy a file that is named in exactly this form.
const FULL = /* @__PURE__ */ fileOf("tilemul", (isRelaxed) =>
  isRelaxed ? new URL("./tilemul-relaxed.wasm", import.meta.url) : new URL("./tilemul.wasm", import.meta.url),
);
const CPU = /* @__PURE__ */ fileOf("tilemul-cpu", (isRelaxed) =>
  isRelaxed ? new URL("./tilemul-cpu-relaxed.wasm", import.meta.url) : new URL("./tilemul-cpu.wasm", import.meta.url),
);
const GPU = /* @__PURE__ */ fileOf("tilemul-gpu", () => new URL("./tilemul-gpu.wasm", import.meta.url));

/** If the full module has loaded first, it serves in this one's place. */
function lazy<Exports extends CallExports>(
  file: ModuleFile,
  link: () => unknown,
  onLoad?: (compiled: WebAssembly.Module, exports: Exports) => void,
): LazyModule<Exports> {
  let own: Exports | undefined;
  const instantiate = async (compiled: WebAssembly.Module) => {
    const exports = link() as Exports;
    await exports.default({ module_or_path: compiled });
    exports.setRuntime(RUNTIME);
    own = exports;
    onLoad?.(compiled, exports);
  };
  return {
    get exports() {
      return own ?? (wasm as CallExports as Exports);
    },
    load: (source) => load(file, source, () => own ?? wasm, instantiate),
  };
}

/** The top-level functions use these two. */
export const cpuModule = /* @__PURE__ */ lazy<CpuExports>(CPU, linkCpu, (compiled) => {
  pool.module = compiled;
});
export const gpuModule = /* @__PURE__ */ lazy<GpuExports>(GPU, linkGpu);

/** Contexts use this module. */
export const fullModule = /* @__PURE__ */ lazy<typeof Glue>(FULL, linkFull, (compiled, exports) => {
  pool.module = compiled;
  wasm = exports;
});
