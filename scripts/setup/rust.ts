// Finds Rust, and adds its wasm target.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fail, outputOf, say, succeeds } from "../shell.js";

export const TARGET = "wasm32-unknown-unknown";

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

export function cargoHome(): string {
  return process.env.CARGO_HOME ?? join(homedir(), ".cargo");
}

export function ensureRust(): void {
  process.env.PATH += delimiter + join(cargoHome(), "bin");
  // Either would replace the SIMD flags in .cargo/config.toml.
  delete process.env.RUSTFLAGS;
  delete process.env.CARGO_ENCODED_RUSTFLAGS;
  ensureTarget();
}
