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

/** Zeros take no room in the end. */
export function erase(compiled: Buffer, text: string): void {
  const start = compiled.indexOf(text);
  if (start < 0 || compiled.includes(text, start + 1)) throw new Error(`the wasm module must hold this once: ${text}`);
  compiled.fill(0, start, start + Buffer.byteLength(text));
}

/** The addresses of the constants and of the variables that follow them. */
export function sections(compiled: Buffer): { constants: Buffer; start: number; variables: number } {
  const module = binaryen.readBinary(compiled);
  const { getDataSegmentInfo } = module as unknown as {
    getDataSegmentInfo(segment: number): binaryen.MemorySegmentInfo;
  };
  const [constants, variables] = [".rodata", ".data"].map((name) =>
    getDataSegmentInfo.call(module, module.getDataSegment(name)),
  );
  module.dispose();
  const bytes = Buffer.from(constants?.data ?? []);
  const at = compiled.indexOf(bytes);
  return {
    constants: compiled.subarray(at, at + bytes.length),
    start: Number(constants?.offset),
    variables: Number(variables?.offset),
  };
}

/** The file, line and column of each panic. The names of the files would also publish this machine's folders. */
export function eraseLocations({ constants, start }: ReturnType<typeof sections>): void {
  const files = new Map<number, number>();
  for (let at = -start & 3; at + 16 <= constants.length; at += 4) {
    const [file, length] = [constants.readUInt32LE(at) - start, constants.readUInt32LE(at + 4)];
    if (file < 0 || length > 500 || !constants.toString("latin1", file, file + length + 1).endsWith(".rs\0")) continue;
    files.set(file, length);
    constants.fill(0, at, at + 16);
  }
  for (const [file, length] of files) constants.fill(0, file, file + length);
}

/**
 * Each import's name ends in a hash, which does not compress. This gives a function that numbers them, in the glue
 * or in the module's text. One hash of the release stays, so that a wasm file of another still fails to link.
 */
export function importRenamer(glue: string, compiled: Buffer): (text: string) => string {
  const names = [...new Set(glue.match(IMPORT))];
  const digest = createHash("sha256").update(compiled).digest("hex").slice(0, 8);
  return (text) =>
    text.replace(IMPORT, (name) => `i${names.indexOf(name)}`).replaceAll('"./tilemul_bg.js"', `"tilemul-${digest}"`);
}
