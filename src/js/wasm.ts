// Loads the wasm module and its glue on first use. Calls on arrays start with a module that lacks the code of tensors.

import type * as Glue from "../../build/wasm/tilemul.js";
import { kindOf } from "./arguments.js";
import { builtin } from "./builtin.js";
import { TilemulError } from "./error.js";
import type { ContextOptions } from "./types.js";

export type {
  Activation,
  Arithmetic,
  Call,
  Dtype,
  Engine,
  Handle,
  Kind,
  Metric,
  Precision,
  Reduction,
  Router,
} from "../../build/wasm/tilemul.js";

type Source = NonNullable<ContextOptions["wasm"]>;

/** What scripts/build/lower.ts adds to the glue. */
interface Loader {
  imports(): WebAssembly.Imports;
  attach(instance: WebAssembly.Instance, module: WebAssembly.Module): void;
  /** The address past the stack and the constants. */
  VARIABLES: number;
}

/** The module's exports, once it has loaded. The glue needs globals that some hosts lack, so no import runs it. */
export let wasm: typeof Glue;

/** What workers are sent. */
export let compiled: WebAssembly.Module;
let running: Glue.InitOutput | undefined;
let loading: Promise<unknown> | undefined;

const PAGE_BYTES = 65_536;
const NEEDED = ["WebAssembly", "TextDecoder", "TextEncoder", "performance", "setTimeout"];
/** Vite 6 and 7 bundle a dependency into this folder for development, and leave its other files behind. */
const VITE_BUNDLES = /\/node_modules\/\.vite\/deps\/(?=[^/]+$)/;

/** A function of one `f32x4.relaxed_madd`. A single such instruction stops Safari from loading a module. */
function hasRelaxedSimd(): boolean {
  const header = [0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0];
  const code = [10, 13, 1, 11, 0, 32, 0, 32, 0, 32, 0, 253, 133, 2, 11];
  return WebAssembly.validate(new Uint8Array([...header, ...code]));
}

// Bundlers find and copy a file that is named in exactly this form.
function besideScript(withTensors: boolean): URL {
  if (!withTensors) {
    return hasRelaxedSimd()
      ? new URL("./tilemul-arrays-relaxed.wasm", import.meta.url)
      : new URL("./tilemul-arrays.wasm", import.meta.url);
  }
  return hasRelaxedSimd()
    ? new URL("./tilemul-relaxed.wasm", import.meta.url)
    : new URL("./tilemul.wasm", import.meta.url);
}

async function download(url: string): Promise<BufferSource> {
  // Node's fetch refuses files.
  const files = builtin<{ readFileSync(path: URL): Uint8Array<ArrayBuffer> }>("node:fs");
  if (files && url.startsWith("file:")) return files.readFileSync(new URL(url));
  const response = await fetch(url.replace(VITE_BUNDLES, "/node_modules/tilemul/dist/"));
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const bytes = new Uint8Array(await response.arrayBuffer());
  if (String.fromCharCode(...bytes.subarray(0, 4)) !== "\0asm") {
    throw new Error(`the server sent ${response.headers.get("content-type") ?? "something"} that is not wasm`);
  }
  return bytes;
}

function adviceFor(cause: Error, url: string): string {
  if (/unsafe-eval|Content.Security.Policy|\bCSP\b/i.test(cause.message)) {
    return "Add 'wasm-unsafe-eval' to script-src in the Content-Security-Policy";
  }
  if (VITE_BUNDLES.test(url)) return 'Add optimizeDeps: { exclude: ["tilemul"] } to the Vite configuration';
  return "Serve the package's .wasm files, or say where one is with createContext({ wasm })";
}

/** Calls under way go on in the new instance, which has the same layout and takes over all their state. */
function attach(loader: Loader, instance: WebAssembly.Instance, module: WebAssembly.Module): void {
  const [earlier, next] = [running, instance.exports as unknown as Glue.InitOutput];
  if (earlier) next.memory.grow((earlier.memory.buffer.byteLength - next.memory.buffer.byteLength) / PAGE_BYTES);
  loader.attach(instance, module);
  [running, compiled] = [next, module];
  if (!earlier) return;
  new Uint8Array(next.memory.buffer).set(new Uint8Array(earlier.memory.buffer, loader.VARIABLES), loader.VARIABLES);
  const [from, to] = [earlier.__wbindgen_externrefs, next.__wbindgen_externrefs];
  to.grow(from.length - to.length);
  for (let index = 0; index < from.length; index++) to.set(index, from.get(index));
}

async function load(withTensors: boolean, given: Source | undefined): Promise<void> {
  if (running && (!withTensors || "handle_read" in running)) return;
  const missing = NEEDED.filter((name) => !Reflect.get(globalThis, name));
  if (missing.length > 0) {
    throw new TilemulError("UNAVAILABLE", `this environment lacks ${missing.join(" and ")}, which must be global`);
  }
  const glue = await import("../../build/wasm/tilemul.js");
  let url = "";
  try {
    // Once a module has been found beside the script, only one from there is sure to match it.
    let source = (running ? undefined : given) ?? besideScript(withTensors);
    // Next.js puts an object of its own in place of a URL.
    if (typeof source === "string" || "href" in source) {
      url = String(source);
      source = await download(url).catch((error) => {
        if (withTensors) throw error;
        // A site may serve the whole module alone.
        url = String(besideScript(true));
        return download(url);
      });
    }
    const module = kindOf(source) === "WebAssembly.Module" ? source : await WebAssembly.compile(source as BufferSource);
    const loader = glue as unknown as Loader;
    attach(loader, await WebAssembly.instantiate(module as WebAssembly.Module, loader.imports()), module);
  } catch (cause) {
    const failure = `could not load the wasm module${url && ` from ${url}`}: ${(cause as Error).message}`;
    throw new TilemulError("UNAVAILABLE", `${failure}. ${adviceFor(cause as Error, url)}`, { cause });
  }
  glue.setErrorFactory((code: TilemulError["code"], message: string) => new TilemulError(code, message));
  wasm = glue;
}

/** Loads that overlap share one module, and each that follows a failure tries again. */
export function loadWasm(withTensors: boolean, source?: Source): Promise<unknown> | undefined {
  if (running && !withTensors) return undefined;
  const attempt = () => load(withTensors, source);
  loading = loading?.then(attempt, attempt) ?? attempt();
  return loading;
}
