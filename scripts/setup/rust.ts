// Installs whatever part of the Rust toolchain is missing.

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fail, outputOf, run, say, succeeds, which } from "../shell.js";

export const TARGET = "wasm32-unknown-unknown";
const WASM_PACK_VERSION = "0.15.1";

function ensureTarget(): void {
  const folder = outputOf("rustc", ["--print", "target-libdir", "--target", TARGET]);
  if (folder === undefined) fail("Rust is missing. Install it from https://rustup.rs and run this again.");
  if (existsSync(folder)) return;
  say(`adding Rust's ${TARGET} target`);
  if (succeeds("rustup", ["target", "add", TARGET])) return;
  fail(`could not add the ${TARGET} target. Run \`rustup target add ${TARGET}\`, or get Rust from conda-forge:
  micromamba create -y -p DIR -c conda-forge rust=1.96.0 rust-std-${TARGET}=1.96.0
and put DIR/bin first on PATH.`);
}

function ensureWasmPack(): void {
  if (which("wasm-pack")) return;
  say("installing wasm-pack (once; a few minutes)");
  // It only starts other programs, so a build without optimisation is as good, and much quicker.
  run("cargo", ["install", "wasm-pack", "--version", WASM_PACK_VERSION, "--debug", "--root", cargoHome()]);
}

function ensureWasmBindgen(): void {
  const version = /name = "wasm-bindgen"\s+version = "(.+)"/.exec(readFileSync("Cargo.lock", "utf8"))?.[1];
  const matches = () => outputOf("wasm-bindgen", ["--version"])?.split(" ")[1] === version;
  if (matches()) return;
  // Another version on PATH may serve another project, so it is left alone.
  const root = which("wasm-bindgen") ? join(homedir(), ".cache", "tilemul", `wasm-bindgen-${version}`) : cargoHome();
  if (root !== cargoHome()) process.env.PATH = join(root, "bin") + delimiter + process.env.PATH;
  if (matches()) return;
  say(`installing wasm-bindgen ${version} (once; a few minutes)`);
  run("cargo", ["install", "wasm-bindgen-cli", "--version", String(version), "--root", root]);
}

export function cargoHome(): string {
  return process.env.CARGO_HOME ?? join(homedir(), ".cargo");
}

export function ensureRust(): void {
  process.env.PATH += delimiter + join(cargoHome(), "bin");
  // Either would replace the SIMD flags in .cargo/config.toml.
  delete process.env.RUSTFLAGS;
  delete process.env.CARGO_ENCODED_RUSTFLAGS;
  ensureTarget();
  ensureWasmPack();
  ensureWasmBindgen();
}
