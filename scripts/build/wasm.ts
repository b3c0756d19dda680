// Builds each wasm module with Cargo, wasm-bindgen and Binaryen.

import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { cargoHome, TARGET, THREADS_TARGET } from "../setup/rust.js";
import { ensureWasmBindgen } from "../setup/tools.js";
import { outputOf, run, runAsync } from "../shell.js";

interface Module {
  name: string;
  relaxed: Uint8Array;
  plain: Uint8Array;
}

/** The largest comes first, since nothing runs beside the last one's optimisation. */
const MODULES = { tilemul: "tilemul", "tilemul-gpu": "module-gpu", "tilemul-cpu": "module-cpu" };
export const LINALG = "tilemul-linalg";
export const THREADED = `${LINALG}-threads`;
/** The module for the GPU computes too little on the CPU to gain from relaxed SIMD. */
const WASM_FILES = [...Object.keys(MODULES), LINALG, THREADED]
  .flatMap((name) => [`${name}.wasm`, `${name}-relaxed.wasm`])
  .filter((file) => file !== "tilemul-gpu-relaxed.wasm");
/** Lists those that a folder has, since the build with threads may have been left out. */
export const wasmFilesIn = (folder: string): string[] => WASM_FILES.filter((file) => existsSync(join(folder, file)));
/** A debug build has panic messages, overflow checks and the names of functions. */
export const IS_DEBUG = Boolean(process.env.TILEMUL_DEBUG);

export const releaseFile = (folder: string, script: string): string => join(folder, `${script}.release`);

/** Cargo builds the targets side by side, and makes other calls wait. */
function cargoBuild(crate: string, targets: string[]): Promise<void> {
  // Panics name their source files, and the published module should not name this machine's folders.
  const flags = JSON.stringify([`--remap-path-prefix=${join(cargoHome(), "registry", "src")}=crates`]);
  const settings = targets.flatMap((target) => ["--config", `target.${target}.rustflags=${flags}`]);
  const profile = IS_DEBUG ? [] : ["--release", ...settings];
  const chosen = targets.flatMap((target) => ["--target", target]);
  return runAsync("cargo", ["build", "--quiet", "--lib", ...chosen, ...profile, "--package", crate]);
}

function compiledFile(crate: string, target: string): string {
  const metadata = JSON.parse(String(outputOf("cargo", ["metadata", "--no-deps", "--format-version", "1"])));
  return join(metadata.target_directory, target, IS_DEBUG ? "debug" : "release", `${crate.replace("-", "_")}.wasm`);
}

async function optimised(name: string, path: string): Promise<Module> {
  // Binaryen takes a second to load, which a build with nothing to do is spared.
  const { optimise } = await import("./optimise.js");
  return { name, ...optimise(readFileSync(path), IS_DEBUG) };
}

/** Writes both versions of each module that a script loads, with an empty custom section that names their release. */
function finish(folder: string, script: string, modules: Module[]): void {
  const hash = createHash("sha256");
  for (const { relaxed } of modules) hash.update(relaxed);
  const release = hash.digest("hex").slice(0, 12);
  writeFileSync(releaseFile(folder, script), release);
  for (const { name, relaxed, plain } of modules) {
    const label = Buffer.from(`${name} ${release}`);
    // A section is its kind, its size and its name's length, each of which fits one byte here, and then its name.
    const section = [Uint8Array.of(0, label.length + 1, label.length), label];
    writeFileSync(join(folder, `${name}-relaxed.wasm`), Buffer.concat([relaxed, ...section]));
    writeFileSync(join(folder, `${name}.wasm`), Buffer.concat([plain, ...section]));
  }
}

/**
 * Puts a glue in a function. Importing it then does nothing, and a bundler can leave out the one that a page never calls.
 * A dynamic import would do the same, but service workers have none.
 */
function wrapGlue(folder: string, name: string): void {
  const { code } = transformSync(readFileSync(join(folder, `${name}.js`)), { format: "iife", globalName: "glue" });
  writeFileSync(join(folder, `${name}-glue.js`), `export default function () {\n${code}return { ...glue };\n}`);
  writeFileSync(join(folder, `${name}-glue.d.ts`), `export default function (): typeof import("./${name}.js");`);
}

export async function buildWasm(folder: string): Promise<void> {
  const installed = ensureWasmBindgen();
  const modules: Promise<Module>[] = [];
  for (const [name, crate] of Object.entries(MODULES)) {
    await cargoBuild(crate, [TARGET]);
    // This does not wait, so that Binaryen works on one module while Cargo compiles the next.
    const bound = installed.then(() => {
      const output = ["--out-dir", folder, "--out-name", name];
      run("wasm-bindgen", ["--target", "web", "--omit-default-module-path", ...output, compiledFile(crate, TARGET)]);
      wrapGlue(folder, name);
      return optimised(name, join(folder, `${name}_bg.wasm`));
    });
    modules.push(bound);
  }
  finish(folder, "index", await Promise.all(modules));
}

export async function buildLinalgWasm(folder: string, hasThreads: boolean): Promise<void> {
  const names = { [TARGET]: LINALG, ...(hasThreads && { [THREADS_TARGET]: THREADED }) };
  await cargoBuild("module-linalg", Object.keys(names));
  const modules = Object.entries(names).map(([target, name]) => optimised(name, compiledFile("module-linalg", target)));
  finish(folder, "linalg", await Promise.all(modules));
}
