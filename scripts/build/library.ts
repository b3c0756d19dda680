// Builds the package into dist/: its ES modules, their types and the wasm files.

import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { runScript, say } from "../shell.js";
import { buildLinalgWasm, buildWasm, IS_DEBUG, LINALG, MODULES, releaseFile } from "./wasm.js";

const CARGO_INPUTS = ["Cargo.toml", "Cargo.lock", ".cargo", "scripts/build/wasm.ts", "scripts/build/optimise.ts"];
const SCRIPT_INPUTS = ["src/js", "linalg/shaders", "build/wasm", "package-lock.json", "scripts/build/library.ts"];
export const WASM_FILES = [...Object.keys(MODULES), LINALG].flatMap((name) => [`${name}.wasm`, `${name}-relaxed.wasm`]);
const PUBLIC_TYPES = ["index", "types", "error", "linalg", "linalg/types"];

function filesIn(path: string): string[] {
  return statSync(path).isDirectory() ? readdirSync(path).flatMap((name) => filesIn(join(path, name))) : [path];
}

/** Runs a step unless its output is there and its inputs are as they were. */
async function step(name: string, inputs: string[], output: string, make: () => Promise<void> | void): Promise<void> {
  const hash = createHash("sha256").update(`debug: ${IS_DEBUG}`);
  for (const file of inputs) hash.update(file).update(readFileSync(file));
  const [digest, stamp] = [hash.digest("hex"), `build/${name}.stamp`];
  if (existsSync(output) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  say(`building the ${name}`);
  rmSync(stamp, { force: true });
  await make();
  writeFileSync(stamp, digest);
}

/** Builds a script, and the worker's script that it holds as text. */
async function buildScript(name: string, [worker, source]: [string, string], options: BuildOptions): Promise<void> {
  const common = { bundle: true, target: "es2022" };
  await build({ ...common, entryPoints: [source], outfile: `dist/${worker}`, minify: true });
  const define = {
    RELEASE: JSON.stringify(readFileSync(releaseFile(name), "utf8")),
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

async function buildPackage(): Promise<void> {
  rmSync("dist", { recursive: true, force: true });
  await buildScript("index", ["worker.js", "src/js/workers/worker.ts"], { inject: ["src/js/host/microtask.ts"] });
  const shader = readFileSync("linalg/shaders/lu.wgsl", "utf8").replace(/^ *(\/\/.*\n)?/gm, "");
  await buildScript("linalg", ["linalg-worker.js", "src/js/linalg/worker.ts"], {
    define: { LU_SHADER: JSON.stringify(shader) },
    plugins: [FROM_INDEX],
  });
  runScript("typescript/bin/tsc", ["-p", "src/js"]);
  for (const name of PUBLIC_TYPES) cpSync(`build/types/${name}.d.ts`, `dist/${name}.d.ts`);
  for (const name of WASM_FILES) cpSync(`build/wasm/${name}`, `dist/${name}`);
}

export async function buildLibrary(): Promise<void> {
  mkdirSync("build", { recursive: true });
  const rustFiles = (inputs: string[]) =>
    [...CARGO_INPUTS, ...inputs].flatMap(filesIn).filter((file) => !file.startsWith(join("src", "js")));
  await step("wasm", rustFiles(["build.rs", "shaders", "src"]), "build/wasm/tilemul.wasm", buildWasm);
  await step(
    "linalg module",
    rustFiles(["linalg/Cargo.toml", "linalg/gemm", "linalg/src"]),
    `build/wasm/${LINALG}.wasm`,
    buildLinalgWasm,
  );
  await step("package", SCRIPT_INPUTS.flatMap(filesIn), `dist/${LINALG}-relaxed.wasm`, buildPackage);
}
