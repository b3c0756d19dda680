// Loads each build of the wasm module on first use.

import { load, type ModuleFile, type Source } from "../loading/compile.js";
import { Instance } from "./instance.js";

/** The build sets this to a hash of the module. */
declare const LINALG_RELEASE: string;
/** This is false in a package whose Rust had no target for threads. */
declare const HAS_THREADS: boolean;

const OPTION = "synchronous({ wasm })";

const FILE: ModuleFile = {
  name: "tilemul-linalg",
  release: LINALG_RELEASE,
  option: OPTION,
  // Bundlers find and copy a file that is named in exactly this form.
  url: (isRelaxed) =>
    isRelaxed
      ? new URL("./tilemul-linalg-relaxed.wasm", import.meta.url)
      : new URL("./tilemul-linalg.wasm", import.meta.url),
};

// A spread of `FILE` would keep both files in a bundle that needs neither.
const THREADED_FILE: ModuleFile = {
  name: "tilemul-linalg-threads",
  release: LINALG_RELEASE,
  option: OPTION,
  // A bundler must not see the name of a file that is not there.
  url: HAS_THREADS
    ? (isRelaxed) =>
        isRelaxed
          ? new URL("./tilemul-linalg-threads-relaxed.wasm", import.meta.url)
          : new URL("./tilemul-linalg-threads.wasm", import.meta.url)
    : (isRelaxed) => FILE.url(isRelaxed),
};

/** These are set once `loadLinalg` has resolved. The instance serves the calls that end before they return. */
export let compiled: WebAssembly.Module;
export let immediate: Instance;
export let threaded: WebAssembly.Module;
/** A user who has said where the module is has also chosen its bits, and the other build may not be where it should. */
let isGiven = false;

export const mayLoadThreaded = (): boolean => HAS_THREADS && !isGiven;

export function loadLinalg(source?: Source): Promise<unknown> | undefined {
  return load(
    FILE,
    source,
    () => compiled,
    (module) => {
      compiled = module;
      isGiven = source !== undefined;
      immediate = new Instance(module);
    },
  );
}

export function loadThreaded(): Promise<unknown> | undefined {
  return load(
    THREADED_FILE,
    undefined,
    () => threaded,
    (module) => {
      threaded = module;
    },
  );
}
