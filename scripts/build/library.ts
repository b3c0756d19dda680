// Builds the package into dist/: one ES module, its types and the wasm files.

import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { ensureRust, TARGET } from "../setup/rust.js";
import { ensureWasmBindgen } from "../setup/tools.js";
import { outputOf, run, runScript, say } from "../shell.js";

const RUST_INPUTS = ["Cargo.toml", "Cargo.lock", "build.rs", ".cargo", "shaders", "src", "scripts/build"];
const SCRIPT_INPUTS = ["src/js", "build/wasm", "package-lock.json", "scripts/build/library.ts"];
export const WASM_FILES = [
  "tilemul-arrays.wasm",
  "tilemul-arrays-relaxed.wasm",
  "tilemul.wasm",
  "tilemul-relaxed.wasm",
];
const PUBLIC_TYPES = ["index", "types", "error"];

function filesIn(path: string): string[] {
  return statSync(path).isDirectory() ? readdirSync(path).flatMap((name) => filesIn(join(path, name))) : [path];
}

/** Runs a step unless its output is there and its inputs are as they were. */
async function step(name: string, inputs: string[], output: string, make: () => Promise<void> | void): Promise<void> {
  const hash = createHash("sha256");
  for (const file of inputs) hash.update(file).update(readFileSync(file));
  const [digest, stamp] = [hash.digest("hex"), `build/${name}.stamp`];
  if (existsSync(output) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  say(`building the ${name}`);
  rmSync(stamp, { force: true });
  await make();
  writeFileSync(stamp, digest);
}

async function buildWasm(): Promise<void> {
  ensureRust();
  await ensureWasmBindgen();
  run("cargo", ["build", "--quiet", "--lib", "--release", "--target", TARGET]);
  const folder = JSON.parse(
    String(outputOf("cargo", ["metadata", "--no-deps", "--format-version", "1"])),
  ).target_directory;
  const compiled = join(folder, TARGET, "release", "tilemul.wasm");
  run("wasm-bindgen", ["--target", "web", "--omit-default-module-path", "--out-dir", "build/wasm", compiled]);
  const { lower } = await import("./lower.js");
  const files = lower(readFileSync("build/wasm/tilemul_bg.wasm"), readFileSync("build/wasm/tilemul.js", "utf8"));
  for (const [name, contents] of Object.entries(files)) writeFileSync(join("build/wasm", name), contents);
}

function buildScript(): void {
  rmSync("dist", { recursive: true, force: true });
  const release = createHash("sha256").update(readFileSync("build/wasm/tilemul.wasm")).digest("hex").slice(0, 12);
  buildSync({ entryPoints: ["src/js/worker.ts"], outdir: "dist", bundle: true, minify: true, target: "es2022" });
  const define = {
    RELEASE: JSON.stringify(release),
    WORKER_SOURCE: JSON.stringify(readFileSync("dist/worker.js", "utf8")),
  };
  buildSync({
    entryPoints: ["src/js/index.ts"],
    outdir: "dist",
    define,
    inject: ["src/js/microtask.ts"],
    bundle: true,
    format: "esm",
    target: "es2022",
  });
  runScript("typescript/bin/tsc", ["-p", "src/js"]);
  for (const name of PUBLIC_TYPES) cpSync(`build/types/${name}.d.ts`, `dist/${name}.d.ts`);
  for (const name of WASM_FILES) cpSync(`build/wasm/${name}`, `dist/${name}`);
}

export async function buildLibrary(): Promise<void> {
  mkdirSync("build", { recursive: true });
  const rustFiles = RUST_INPUTS.flatMap(filesIn).filter((file) => !file.startsWith(join("src", "js")));
  await step("wasm", rustFiles, "build/wasm/tilemul.wasm", buildWasm);
  await step("package", SCRIPT_INPUTS.flatMap(filesIn), "dist/tilemul-relaxed.wasm", buildScript);
}
