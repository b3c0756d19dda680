// Skips a step of the build when its inputs are as they were.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { outputOf, say } from "../shell.js";
import { IS_DEBUG } from "./wasm.js";

interface Step {
  name: string;
  /** These are files, not folders. */
  inputs: string[];
  /** This is whatever else the output depends on. */
  settings?: string;
  output: string;
  /** This file holds a digest of what the output was made from. */
  stamp: string;
}

/** Every wasm module depends on these. The lock file of npm has Binaryen's version. */
const WASM_INPUTS = [
  ".cargo/config.toml",
  "package-lock.json",
  "scripts/build/wasm.ts",
  "scripts/build/optimise.ts",
  "scripts/setup/rust.ts",
  "scripts/setup/tools.ts",
];

export function filesIn(path: string): string[] {
  return statSync(path).isDirectory() ? readdirSync(path).flatMap((name) => filesIn(join(path, name))) : [path];
}

export async function step(
  { name, inputs, settings = "", output, stamp }: Step,
  make: () => Promise<void> | void,
): Promise<void> {
  const hash = createHash("sha256").update(settings);
  for (const file of inputs) hash.update(file).update(readFileSync(file));
  const digest = hash.digest("hex");
  if (existsSync(output) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  say(`building the ${name}`);
  rmSync(stamp, { force: true });
  await make();
  mkdirSync(dirname(stamp), { recursive: true });
  writeFileSync(stamp, digest);
}

/**
 * Gives the folder that `make` has filled. It lies in Cargo's target folder, so clones that share one share their
 * modules. Cargo goes by paths and dates, and would compile the same source again for each clone. Going by
 * contents is not yet stable: https://github.com/rust-lang/cargo/issues/14136.
 */
export async function wasmStep(
  name: string,
  inputs: string[],
  make: (folder: string) => Promise<void> | void,
  variant = "",
): Promise<string> {
  const output = join(process.env.CARGO_TARGET_DIR ?? "target", "modules", name);
  const settings = `${outputOf("rustc", ["--version"])}, debug: ${IS_DEBUG} ${variant}`;
  await step(
    { name: `${name} module`, inputs: [...WASM_INPUTS, ...inputs], settings, output, stamp: `${output}.stamp` },
    () => {
      rmSync(output, { recursive: true, force: true });
      mkdirSync(output, { recursive: true });
      return make(output);
    },
  );
  return output;
}
