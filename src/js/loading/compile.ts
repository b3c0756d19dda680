// Finds, fetches and compiles a wasm file, and explains what went wrong if that fails.

import { relaxedSimd } from "wasm-feature-detect";
import { TilemulError } from "../error.js";
import { builtin } from "../host/builtin.js";
import { kindOf } from "../interface/describe.js";
import type { ContextOptions } from "../types.js";

export type Source = NonNullable<ContextOptions["wasm"]>;

type Instantiate = (module: WebAssembly.Module) => Promise<void> | void;

export interface ModuleFile {
  name: string;
  /** This is a hash of the modules that were built with it. */
  release: string;
  /** This is how users say where the file is. */
  option: string;
  /** Its glue needs these too. */
  globals?: string[];
  url(isRelaxed: boolean): URL;
}

/**
 * Vite 6 and 7 bundle a dependency into this folder for development, and leave its other files behind:
 * https://github.com/vitejs/vite/issues/8427. A package has no way to opt out.
 */
const VITE_BUNDLES = /\/node_modules\/\.vite\/deps\/(?=[^/]+$)/;

const NEEDED_GLOBALS = ["WebAssembly", "performance", "setTimeout"];

/** Asks Vite's development server where the package's file is, which may be in any folder above the project. */
async function throughVite(url: string): Promise<string> {
  const module = await (await fetch(`${url.replace(VITE_BUNDLES, "/@id/tilemul/")}?import&url`)).text();
  return String(new URL(/^export default "([^"]+)"/.exec(module)?.[1] ?? url, url));
}

/** Gives the files of Node, Deno or Bun, but not those of a page that has Node built in. */
function serverFiles() {
  return globalThis.location ? undefined : files();
}

function files() {
  return builtin<{ readFileSync(path: URL | string): Uint8Array<ArrayBuffer> }>("node:fs");
}

async function download(url: string): Promise<BufferSource> {
  // Node's fetch refuses files.
  const isPath = !/^\w\w+:/.test(url);
  const file = url.startsWith("file:")
    ? files()?.readFileSync(new URL(url))
    : isPath && serverFiles()?.readFileSync(url);
  if (file) return file;
  const response = await fetch(VITE_BUNDLES.test(url) ? await throughVite(url) : url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const bytes = new Uint8Array(await response.arrayBuffer());
  if (String.fromCharCode(...bytes.subarray(0, 4)) !== "\0asm") {
    throw new Error(`the server sent ${response.headers.get("content-type") ?? "something"} that is not wasm`);
  }
  return bytes;
}

/** The glue fits one build only. A module of another might still link, and then misread its arguments. */
function checkBuild(module: WebAssembly.Module, { name, release }: ModuleFile): void {
  if (WebAssembly.Module.customSections(module, `${name} ${release}`).length > 0) return;
  throw new Error(`it is not this release's ${name}.wasm`);
}

function adviceFor({ name, option }: ModuleFile, cause: Error, url: string, isGiven: boolean): string {
  if (/unsafe-eval|Content.Security.Policy|\bCSP\b/i.test(cause.message)) {
    return "Add 'wasm-unsafe-eval' to script-src in the Content-Security-Policy";
  }
  if (isGiven) return `The wasm option must lead to the package's dist/${name}.wasm`;
  if (!url) return `This bundle has no import.meta.url. Build it as an ES module, or use ${option}`;
  if (VITE_BUNDLES.test(url)) return 'Add optimizeDeps: { exclude: ["tilemul"] } to the Vite configuration';
  if (url.includes("/.angular/")) return 'Add "tilemul" to prebundle.exclude in angular.json';
  if (serverFiles()) {
    return "Keep tilemul out of the server's bundle: list it in serverExternalPackages (Next.js) or dependencies (SvelteKit)";
  }
  return `Serve the package's .wasm files, or say where one is with ${option}`;
}

/** A bundler may have made a whole module into a URL. */
const shortened = (text: string) => (text.length > 150 ? `${text.slice(0, 60)}…${text.slice(-90)}` : text);

/** Compiles the module from `given`, or else from the file beside the script, and hands it to `instantiate`. */
async function compile(file: ModuleFile, given: Source | undefined, instantiate: Instantiate): Promise<void> {
  const missing = NEEDED_GLOBALS.concat(file.globals ?? []).filter((name) => !Reflect.get(globalThis, name));
  if (missing.length > 0) {
    throw new TilemulError("UNAVAILABLE", `this environment lacks ${missing.join(" and ")}, which must be global`);
  }
  let url = "";
  try {
    // A single relaxed instruction stops Safari from loading a module.
    let source = given ?? file.url(await relaxedSimd());
    // Next.js puts an object of its own in place of a URL.
    if (typeof source === "string" || "href" in source) {
      url = String(source);
      source = await download(url);
    }
    const module = kindOf(source) === "WebAssembly.Module" ? source : await WebAssembly.compile(source as BufferSource);
    checkBuild(module, file);
    await instantiate(module);
  } catch (cause) {
    const failure = `could not load the wasm module${url && ` from ${shortened(url)}`}: ${shortened((cause as Error).message)}`;
    throw new TilemulError("UNAVAILABLE", `${failure}. ${adviceFor(file, cause as Error, url, Boolean(given))}`, {
      cause,
    });
  }
}

const latestLoads = /* @__PURE__ */ new Map<string, Promise<unknown>>();

/**
 * Gives a promise unless the module `isLoaded`. Loads of one release take turns, so that two which overlap fetch one file, and one that
 * follows a failure tries again.
 */
export function load(file: ModuleFile, given: Source | undefined, isLoaded: () => unknown, instantiate: Instantiate) {
  if (isLoaded()) return undefined;
  const attempt = () => isLoaded() || compile(file, given, instantiate);
  const loading = Promise.resolve(latestLoads.get(file.release)).then(attempt, attempt);
  latestLoads.set(file.release, loading);
  return loading;
}
