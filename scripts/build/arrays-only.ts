// Leaves out of the wasm module what only tensors use, for pages that never make a context. Every address and every
// index into its function table stays, so that the whole module can later take over its memory.

import { readdirSync, readFileSync } from "node:fs";
import binaryen from "binaryen";
import { erase } from "./shrink.js";

const EXPORTS =
  /^(handle_|__wbg_handle_|encode$|call_kernel$|engine_(upload|from|zeros|sync|release|memory|tune|measurements|force|max))/;
/** Rust's modules. No export leads to their functions, but the tables of trait objects do. */
const MODULES = [
  "runtime::tensor",
  "bindings::(tensor|operations|tuning)",
  "backend::gpu::(tensors|refusals)",
  "backend::cpu::(queue|run|words|Copying|<impl)",
  "core::dtype::(b?f16|q\\d_\\w)",
  "ops::(attention|block_copy|layer_norm|lookup|normalize|reduce|rms_norm|rope|rows|search|softmax|topk|transpose)",
];
const FUNCTIONS = new RegExp(`^<?tilemul(\\[\\w+\\])?::(${MODULES.join("|")})\\b`);
/** The compiler merges equal functions, so a short one that calls none of these may serve others under its name. */
const LEAST_CHARACTERS = 1500;
const SHADERS =
  /^(attention|blocks|lookup|reduce|topk)\W|^(copy_halves|\w*norm\w*|rope|round_blocks|softmax|transpose)\.|f16|halves|block|runs|integer|round|rows|squares/;

/** The text of a shader as build.rs leaves it. */
function compact(path: string): string {
  const lines = readFileSync(path, "utf8")
    .split("\n")
    .map((line) => line.replace(/\/\/.*/, "").trim());
  return lines
    .filter(Boolean)
    .map((line) => `${line}\n`)
    .join("");
}

export function withoutTensorShaders(compiled: Buffer): Buffer {
  const copy = Buffer.from(compiled);
  for (const name of readdirSync("shaders", { recursive: true, encoding: "utf8" })) {
    if (name.endsWith(".wgsl") && SHADERS.test(name)) erase(copy, compact(`shaders/${name}`));
  }
  return copy;
}

export function dropTensorCode(module: binaryen.Module): void {
  const exports = Array.from({ length: module.getNumExports() }, (_, index) => module.getExportByIndex(index));
  for (const { name } of exports.map(binaryen.getExportInfo)) if (EXPORTS.test(name)) module.removeExport(name);

  module.addFunction("absent", binaryen.none, binaryen.none, [], module.unreachable());
  const isDropped = (name: string) => {
    const body = FUNCTIONS.test(name) ? binaryen.emitText(binaryen.getFunctionInfo(module.getFunction(name)).body) : "";
    return (
      body.length > LEAST_CHARACTERS ||
      [...body.matchAll(/\(call \$"?(.*)/g)].some(([, callee]) => FUNCTIONS.test(String(callee)))
    );
  };
  const { name, table, offset, data } = binaryen.getElementSegmentInfo(module.getElementSegmentByIndex(0));
  module.removeElementSegment(name);
  module.addActiveElementSegment(
    table,
    name,
    data.map((entry) => (isDropped(entry) ? "absent" : entry)),
    offset,
  );
}
