// Removes from the wasm module and its glue what no page needs to download.

import { createHash } from "node:crypto";
import binaryen from "binaryen";

/** A panic aborts with nowhere to print, so the code that words one is dead weight. */
const PANICS = [
  /^core\S*::panicking::/,
  /^core\S*::(unwrap_failed|expect_failed|slice_index_fail|len_mismatch_fail|panic_already_\w+)$/,
  /^(alloc|std)\S*::(capacity_overflow|handle_error|handle_alloc_error|panic_access_error)$/,
  /^<wgpu.* as core\S*::fmt::Debug>::fmt/,
];
const IMPORT = /\b__wbg_\w+_[0-9a-f]{16}\b/g;

// Binaryen's types leave this out.
const { setBody } = Reflect.get(binaryen, "Function") as { setBody(func: number, body: number): void };

export function trapAtPanics(module: binaryen.Module): void {
  for (let index = 0; index < module.getNumFunctions(); index++) {
    const func = module.getFunctionByIndex(index);
    const { name } = binaryen.getFunctionInfo(func);
    if (PANICS.some((pattern) => pattern.test(name))) setBody(func, module.unreachable());
  }
}

/**
 * Each import's name ends in a hash, which does not compress. This gives a function that numbers them, in the glue
 * or in the module's text. One hash of them all stays, so that a wasm file of another release still fails to link.
 */
export function importRenamer(glue: string): (text: string) => string {
  const names = [...new Set(glue.match(IMPORT))];
  const digest = createHash("sha256").update(names.join()).digest("hex").slice(0, 8);
  return (text) =>
    text.replace(IMPORT, (name) => `i${names.indexOf(name)}`).replaceAll('"./tilemul_bg.js"', `"tilemul-${digest}"`);
}
