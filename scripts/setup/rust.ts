// Finds Rust, and adds its wasm targets.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fail, outputOf, say, succeeds } from "../shell.js";

export const TARGET = "wasm32-unknown-unknown";
export const THREADS_TARGET = "wasm32-wasip1-threads";

function hasTarget(target: string): boolean {
  const folder = outputOf("rustc", ["--print", "target-libdir", "--target", target]);
  if (folder === undefined) fail("Rust is missing. Install it from https://rustup.rs and run this again.");
  return existsSync(folder);
}

function addTarget(target: string): boolean {
  if (hasTarget(target)) return true;
  say(`adding Rust's ${target} target`);
  return succeeds("rustup", ["target", "add", target]) && hasTarget(target);
}

function ensureTarget(): void {
  if (addTarget(TARGET)) return;
  fail(`could not add the ${TARGET} target. Run \`rustup target add ${TARGET}\`, or get Rust from conda-forge:
  micromamba create -y -p DIR -c conda-forge rust=1.96.0 rust-std-${TARGET}=1.96.0
and put DIR/bin first on PATH.`);
}

/** Only rustup has this target, and the package works without it. */
export function addThreadsTarget(): boolean {
  if (addTarget(THREADS_TARGET)) return true;
  say(`Rust's ${THREADS_TARGET} target is missing, so this package will factor each matrix on one thread.
To have threads, get Rust from https://rustup.rs and run \`rustup target add ${THREADS_TARGET}\`.`);
  return false;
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
