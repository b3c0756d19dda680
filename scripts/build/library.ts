// Builds the package into dist/: its ES modules, their types and the wasm files.

import { cpSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { addThreadsTarget, ensureRust } from "../setup/rust.js";
import { runScript } from "../shell.js";
import { filesIn, step, wasmStep } from "./steps.js";
import { buildLinalgWasm, buildWasm, LINALG, releaseFile, wasmFilesIn } from "./wasm.js";

const SCRIPT_INPUTS = ["src/js", "package-lock.json", "scripts/build/library.ts"];
const WORKER = "dist/tilemul-worker.js";
const PUBLIC_TYPES = ["index", "types", "error", "linalg", "linalg/plain", "linalg/types"];

async function buildPackage(modules: string[], hasThreads: boolean): Promise<void> {
  for (const folder of ["dist", "build/wasm"]) rmSync(folder, { recursive: true, force: true });
  // The scripts import the glue from there.
  for (const folder of modules) cpSync(folder, "build/wasm", { recursive: true });
  const common = { bundle: true, target: "es2022" };
  const textOf = (path: string) => JSON.stringify(readFileSync(path, "utf8"));
  await build({ ...common, entryPoints: ["src/js/workers/script.ts"], outfile: WORKER, minify: true });
  // Both entries take the pool, the device and `TilemulError` from shared chunks, so that a page has one of each.
  await build({
    ...common,
    entryPoints: ["src/js/index.ts", "src/js/linalg.ts"],
    outdir: "dist",
    format: "esm",
    splitting: true,
    inject: ["src/js/host/microtask.ts"],
    define: {
      RELEASE: textOf(releaseFile("build/wasm", "index")),
      LINALG_RELEASE: textOf(releaseFile("build/wasm", "linalg")),
      HAS_THREADS: String(hasThreads),
      WORKER_SOURCE: textOf(WORKER),
    },
  });
  runScript("typescript/bin/tsc", ["-p", "src/js"]);
  for (const name of PUBLIC_TYPES) cpSync(`build/types/${name}.d.ts`, `dist/${name}.d.ts`);
  for (const name of wasmFilesIn("build/wasm")) cpSync(`build/wasm/${name}`, `dist/${name}`);
}

export async function buildLibrary(): Promise<void> {
  const rust = ["Cargo.toml", "Cargo.lock", "crates", "modules", "shaders", "src"]
    .flatMap(filesIn)
    .filter((file) => !/[\\/](js|tests)[\\/]/.test(file));
  const isOfLinalg = (file: string) => /^\w+[\\/](gemm|linalg|team)[\\/]/.test(file);
  ensureRust();
  const hasThreads = addThreadsTarget();
  const modules = await Promise.all([
    wasmStep(
      "main",
      rust.filter((file) => !isOfLinalg(file)),
      buildWasm,
    ),
    wasmStep(
      "linalg",
      rust.filter((file) => isOfLinalg(file) || file.startsWith("Cargo")),
      (folder) => buildLinalgWasm(folder, hasThreads),
      `threads: ${hasThreads}`,
    ),
  ]);
  const inputs = [...SCRIPT_INPUTS, ...modules].flatMap(filesIn);
  await step({ name: "package", inputs, output: `dist/${LINALG}-relaxed.wasm`, stamp: "build/package.stamp" }, () =>
    buildPackage(modules, hasThreads),
  );
}
