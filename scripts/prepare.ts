// After `npm install` in a clone, both the package and `wasm-pack test` are ready.

import { buildLibrary } from "./build/library.js";
import { addThreadsTarget, ensureRust } from "./setup/rust.js";
import { ensureWasmBindgen, ensureWasmPack } from "./setup/tools.js";
import { fail } from "./shell.js";

await buildLibrary();
if (process.env.npm_command === "publish" && !addThreadsTarget()) fail("a release must have the build with threads");
// npm sets the second when it prepares the package as another project's dependency, where no test will run.
if (["install", "ci"].includes(String(process.env.npm_command)) && !process.env._PACOTE_NO_PREPARE_) {
  ensureRust();
  await ensureWasmBindgen();
  await ensureWasmPack();
}
