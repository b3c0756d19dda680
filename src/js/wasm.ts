// Loads the wasm module, once, on first use.

import instantiate, { setErrorFactory } from "../../build/wasm/tilemul.js";
import { TilemulError } from "./error.js";
import type { ContextOptions } from "./types.js";

export {
  Activation,
  Arithmetic,
  Call,
  copyArray,
  Dtype,
  Engine,
  type Handle,
  Kind,
  nextTask,
  Precision,
  type Router,
} from "../../build/wasm/tilemul.js";

type Source = NonNullable<ContextOptions["wasm"]>;

interface NodeProcess {
  getBuiltinModule?(name: "node:fs"): { readFileSync(path: URL): Uint8Array<ArrayBuffer> };
}

let loading: Promise<unknown> | undefined;

/** A function of one `f32x4.relaxed_madd`. A single such instruction stops Safari from loading a module. */
function hasRelaxedSimd(): boolean {
  const header = [0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0];
  const code = [10, 13, 1, 11, 0, 32, 0, 32, 0, 32, 0, 253, 133, 2, 11];
  return WebAssembly.validate(new Uint8Array([...header, ...code]));
}

// Bundlers find and copy a file that is named in exactly this form.
function besideScript(): URL {
  return hasRelaxedSimd()
    ? new URL("./tilemul-relaxed.wasm", import.meta.url)
    : new URL("./tilemul.wasm", import.meta.url);
}

async function download(url: URL | string): Promise<BufferSource> {
  // Node's fetch refuses files, and an import of node:fs would trouble bundlers.
  const files = (globalThis as { process?: NodeProcess }).process?.getBuiltinModule?.("node:fs");
  if (files && String(url).startsWith("file:")) return files.readFileSync(new URL(url));
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const bytes = new Uint8Array(await response.arrayBuffer());
  if (String.fromCharCode(...bytes.subarray(0, 4)) !== "\0asm") {
    throw new Error(`the server sent ${response.headers.get("content-type") ?? "something"} that is not wasm`);
  }
  return bytes;
}

async function load(given: Source | undefined): Promise<void> {
  let place = "";
  try {
    let source = given ?? besideScript();
    // Next.js puts an object of its own in place of a URL.
    if (typeof source === "string" || "href" in source) {
      place = ` from ${source}`;
      source = await download(source as URL | string);
    }
    await instantiate({ module_or_path: source });
  } catch (cause) {
    const advice = "Serve the package's .wasm files, or say where one is with createContext({ wasm })";
    const message = `could not load the wasm module${place}: ${(cause as Error).message}. ${advice}`;
    throw new TilemulError("UNAVAILABLE", message, { cause });
  }
  setErrorFactory((code: TilemulError["code"], message: string) => new TilemulError(code, message));
}

/** Loads that overlap share one module, and each that follows a failure tries again. */
export function loadWasm(source?: Source): Promise<unknown> {
  const attempt = loading?.catch(() => load(source)) ?? load(source);
  loading = attempt;
  return attempt;
}
