// Optimises the wasm module, and derives from it the one for engines without relaxed SIMD. Two builds by
// the compiler could each need their own JavaScript glue; these two are sure to share one.

import binaryen from "binaryen";
import { importRenamer, trapAtPanics } from "./shrink.js";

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

function optimise(module: binaryen.Module, features: binaryen.Features): Uint8Array {
  module.setFeatures(features);
  if (!module.validate()) throw new Error("the wasm module uses a feature that some browsers lack");
  binaryen.setOptimizeLevel(2);
  binaryen.setShrinkLevel(1);
  // Rust's stack grows down towards the first kilobyte, so nothing lives there and offsets can fold into loads.
  binaryen.setLowMemoryUnused(true);
  module.optimize();
  module.runPasses(["strip-producers", "strip-target-features"]);
  return module.emitBinary();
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

export function lower(compiled: Uint8Array, glue: string): { relaxed: Uint8Array; plain: Uint8Array; glue: string } {
  const [module, rename] = [binaryen.readBinary(compiled), importRenamer(glue)];
  trapAtPanics(module);
  optimise(module, COMMON | Features.RelaxedSIMD);
  const text = rename(module.emitText());
  // The compiler relaxes this unasked.
  const strict = unfuse(text).replaceAll("f32x4.relaxed_max", "f32x4.pmax");
  return {
    relaxed: optimise(binaryen.parseText(text), COMMON | Features.RelaxedSIMD),
    plain: optimise(binaryen.parseText(strict), COMMON),
    glue: rename(glue),
  };
}
