// Builds the package into dist/: its ES modules, their types and the wasm files.

import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { runScript } from "../shell.js";
import { filesIn, step, wasmStep } from "./steps.js";
import { buildLinalgWasm, buildWasm, LINALG, MODULES, releaseFile } from "./wasm.js";

const SCRIPT_INPUTS = ["src/js", "linalg/shaders", "package-lock.json", "scripts/build/library.ts"];
export const WASM_FILES = [...Object.keys(MODULES), LINALG].flatMap((name) => [`${name}.wasm`, `${name}-relaxed.wasm`]);
const PUBLIC_TYPES = ["index", "types", "error", "linalg", "linalg/types"];

/** Builds a script, and the worker's script that it holds as text. */
async function buildScript(name: string, [worker, source]: [string, string], options: BuildOptions): Promise<void> {
  const common = { bundle: true, target: "es2022" };
  await build({ ...common, entryPoints: [source], outfile: `dist/${worker}`, minify: true });
  const define = {
    RELEASE: JSON.stringify(readFileSync(releaseFile("build/wasm", name), "utf8")),
    WORKER_SOURCE: JSON.stringify(readFileSync(`dist/${worker}`, "utf8")),
    ...options.define,
  };
  await build({ ...common, ...options, entryPoints: [`src/js/${name}.ts`], outdir: "dist", format: "esm", define });
}

/** With this, linalg.js takes contexts and `TilemulError` from index.js, so that a page has one of each. */
const FROM_INDEX: Plugin = {
  name: "from-index",
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/(error|index)\.js$/ }, () => ({ path: "./index.js", external: true })),
};

async function buildPackage(modules: string[]): Promise<void> {
  for (const folder of ["dist", "build/wasm"]) rmSync(folder, { recursive: true, force: true });
  // The scripts import the glue from there.
  for (const folder of modules) cpSync(folder, "build/wasm", { recursive: true });
  await buildScript("index", ["tilemul-worker.js", "src/js/workers/worker.ts"], {
    inject: ["src/js/host/microtask.ts"],
  });
  const shader = readFileSync("linalg/shaders/lu.wgsl", "utf8").replace(/^ *(\/\/.*\n)?/gm, "");
  await buildScript("linalg", ["tilemul-linalg-worker.js", "src/js/linalg/worker.ts"], {
    define: { LU_SHADER: JSON.stringify(shader) },
    plugins: [FROM_INDEX],
  });
  runScript("typescript/bin/tsc", ["-p", "src/js"]);
  for (const name of PUBLIC_TYPES) cpSync(`build/types/${name}.d.ts`, `dist/${name}.d.ts`);
  for (const name of WASM_FILES) cpSync(`build/wasm/${name}`, `dist/${name}`);
}

export async function buildLibrary(): Promise<void> {
  const rustFiles = (inputs: string[]) =>
    ["Cargo.toml", "Cargo.lock", ...inputs].flatMap(filesIn).filter((file) => !file.startsWith(join("src", "js")));
  const modules = [
    await wasmStep("main", rustFiles(["build.rs", "shaders", "src"]), buildWasm),
    await wasmStep(
      "linalg",
      rustFiles(["crates/gemm", "crates/linalg/Cargo.toml", "crates/linalg/src", "modules/linalg"]),
      buildLinalgWasm,
    ),
  ];
  const inputs = [...SCRIPT_INPUTS, ...modules].flatMap(filesIn);
  await step({ name: "package", inputs, output: `dist/${LINALG}-relaxed.wasm`, stamp: "build/package.stamp" }, () =>
    buildPackage(modules),
  );
}
