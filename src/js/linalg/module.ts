// Loads the wasm module on first use.

import { compile, type ModuleFile, type Source } from "../loading/compile.js";
import { Instance } from "./instance.js";

const FILE: ModuleFile = {
  name: "tilemul-linalg",
  option: "synchronous({ wasm })",
  // Bundlers find and copy a file that is named in exactly this form.
  url: (isRelaxed) =>
    isRelaxed
      ? new URL("./tilemul-linalg-relaxed.wasm", import.meta.url)
      : new URL("./tilemul-linalg.wasm", import.meta.url),
};

/** These are set once `load` has resolved. The instance serves the calls that end before they return. */
export let compiled: WebAssembly.Module;
export let immediate: Instance;

let latestLoad: Promise<unknown> = /* @__PURE__ */ Promise.resolve();

/** Loads take turns, so that two which overlap fetch one file, and one that follows a failure tries again. */
export function load(source?: Source): Promise<unknown> | undefined {
  if (compiled) return undefined;
  const attempt = () =>
    compiled ??
    compile(FILE, source, async (module) => {
      compiled = module;
      immediate = new Instance(module);
    });
  latestLoad = latestLoad.then(attempt, attempt);
  return latestLoad;
}
