// Loads the wasm module on first use.

import { load, type ModuleFile, type Source } from "../loading/compile.js";
import { Instance } from "./instance.js";

/** The build sets this to a hash of the module. */
declare const LINALG_RELEASE: string;

const FILE: ModuleFile = {
  name: "tilemul-linalg",
  release: LINALG_RELEASE,
  option: "synchronous({ wasm })",
  // Bundlers find and copy a file that is named in exactly this form.
  url: (isRelaxed) =>
    isRelaxed
      ? new URL("./tilemul-linalg-relaxed.wasm", import.meta.url)
      : new URL("./tilemul-linalg.wasm", import.meta.url),
};

/** These are set once `loadLinalg` has resolved. The instance serves the calls that end before they return. */
export let compiled: WebAssembly.Module;
export let immediate: Instance;

export function loadLinalg(source?: Source): Promise<unknown> | undefined {
  return load(
    FILE,
    source,
    () => compiled,
    (module) => {
      compiled = module;
      immediate = new Instance(module);
    },
  );
}
