// Optimises the wasm module, and derives from it those without relaxed SIMD and without tensors. Builds by the
// compiler could each need their own JavaScript glue; these are sure to share one.

import binaryen from "binaryen";
import { dropTensorCode, withoutTensorShaders } from "./arrays-only.js";
import { eraseLocations, importRenamer, sections, trapAtPanics } from "./shrink.js";

const { Features } = binaryen;
/** What Chrome 113, Firefox 114, Safari 16.4 and Node 20 all have. */
const COMMON =
  Features.SIMD128 |
  Features.BulkMemory |
  Features.BulkMemoryOpt |
  Features.CallIndirectOverlong |
  Features.ReferenceTypes |
  Features.Multivalue |
  Features.MutableGlobals |
  Features.NontrappingFPToInt |
  Features.SignExt;

function emit(text: string, features: binaryen.Features): Uint8Array {
  const module = binaryen.parseText(text);
  module.setFeatures(features);
  if (!module.validate()) throw new Error("the wasm module uses a feature that some browsers lack");

  module.runPasses(["reorder-locals", "strip-producers", "strip-target-features"]);
  return module.emitBinary();
}

function optimise(module: binaryen.Module): string {
  module.setFeatures(COMMON | Features.RelaxedSIMD);
  binaryen.setOptimizeLevel(2);
  binaryen.setShrinkLevel(1);
  // Rust's stack grows down towards the first kilobyte, so nothing lives there and offsets can fold into loads.
  binaryen.setLowMemoryUnused(true);
  module.optimize();
  return module.emitText();
}

/** Rewrites each `relaxed_madd(a, b, c)` as `add(mul(a, b), c)`, in Binaryen's text format. */
function unfuse(text: string): string {
  const opening = "(f32x4.relaxed_madd";
  const start = text.lastIndexOf(opening);
  if (start < 0) return text;
  let end = start + opening.length;
  for (let operands = 0, depth = 0; operands < 2; end++) {
    if (text[end] === "(") depth++;
    if (text[end] === ")" && --depth === 0) operands++;
  }
  const factors = text.slice(start + opening.length, end);
  return unfuse(`${text.slice(0, start)}(f32x4.add (f32x4.mul${factors})${text.slice(end)}`);
}

/** Gives each file by its name. `src/js/wasm.ts` does the loading itself, so the glue exports two more functions. */
export function lower(compiled: Buffer, glue: string): Record<string, Uint8Array | string> {
  const data = sections(compiled);
  eraseLocations(data);
  const rename = importRenamer(glue, compiled);
  const loader = `export { __wbg_get_imports as imports, __wbg_finalize_init as attach };
export const VARIABLES = ${data.variables};`;
  const files: ReturnType<typeof lower> = { "tilemul.js": rename(glue).replace(/^export \{ initSync.*/m, loader) };
  for (const name of ["tilemul", "tilemul-arrays"]) {
    const module = binaryen.readBinary(name === "tilemul" ? compiled : withoutTensorShaders(compiled));
    trapAtPanics(module);
    if (name !== "tilemul") dropTensorCode(module);
    const text = rename(optimise(module));
    files[`${name}-relaxed.wasm`] = emit(text, COMMON | Features.RelaxedSIMD);
    // The compiler relaxes the maximum unasked.
    const strict = unfuse(text).replaceAll("f32x4.relaxed_max", "f32x4.pmax").replaceAll("relaxed_swizzle", "swizzle");
    files[`${name}.wasm`] = emit(strict, COMMON);
  }
  return files;
}
