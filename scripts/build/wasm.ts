// Builds each wasm module with Cargo, wasm-bindgen and Binaryen.

import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { cargoHome, TARGET, THREADS_TARGET } from "../setup/rust.js";
import { ensureWasmBindgen } from "../setup/tools.js";
import { outputOf, run } from "../shell.js";

const MODULES = { "tilemul-cpu": "module-cpu", "tilemul-gpu": "module-gpu", tilemul: "tilemul" };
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

function cargoBuild(crate: string, target = TARGET): string {
  // Panics name their source files, and the published module should not name this machine's folders.
  const flags = JSON.stringify([`--remap-path-prefix=${join(cargoHome(), "registry", "src")}=crates`]);
  const profile = IS_DEBUG ? [] : ["--release", "--config", `target.${target}.rustflags=${flags}`];
  run("cargo", ["build", "--quiet", "--lib", "--target", target, ...profile, "--package", crate]);
  const metadata = JSON.parse(String(outputOf("cargo", ["metadata", "--no-deps", "--format-version", "1"])));
  return join(metadata.target_directory, target, IS_DEBUG ? "debug" : "release", `${crate.replace("-", "_")}.wasm`);
}

/** Writes both versions of each module that a script loads. */
async function finish(folder: string, script: string, modules: { name: string; bytes: Buffer }[]): Promise<void> {
  const hash = createHash("sha256");
  for (const { bytes } of modules) hash.update(bytes);
  const release = hash.digest("hex").slice(0, 12);
  writeFileSync(releaseFile(folder, script), release);

  // Binaryen takes a second to load, which a build with nothing to do is spared.
  const { optimise } = await import("./optimise.js");
  for (const { name, bytes } of modules) {
    const { relaxed, plain } = optimise(bytes, `${name} ${release}`, IS_DEBUG);
    writeFileSync(join(folder, `${name}-relaxed.wasm`), relaxed);
    writeFileSync(join(folder, `${name}.wasm`), plain);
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
  await ensureWasmBindgen();
  const modules = Object.entries(MODULES).map(([name, crate]) => {
    const compiled = cargoBuild(crate);
    const output = ["--out-dir", folder, "--out-name", name];
    run("wasm-bindgen", ["--target", "web", "--omit-default-module-path", ...output, compiled]);
    wrapGlue(folder, name);
    return { name, bytes: readFileSync(join(folder, `${name}_bg.wasm`)) };
  });
  await finish(folder, "index", modules);
}

export function buildLinalgWasm(folder: string, hasThreads: boolean): Promise<void> {
  const built = (target: string) => readFileSync(cargoBuild("module-linalg", target));
  const modules = [{ name: LINALG, bytes: built(TARGET) }];
  if (hasThreads) modules.push({ name: THREADED, bytes: built(THREADS_TARGET) });
  return finish(folder, "linalg", modules);
}
