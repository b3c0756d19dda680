// Optimises a wasm module, and derives from it the one for engines without relaxed SIMD. Both must fit one glue,
// since the `wasm` option takes either, and two builds by the compiler might not.

import binaryen from "binaryen";

const { Features } = binaryen;
/** These are the features that Chrome 113, Firefox 114, Safari 16.4 and Node 20 all have. */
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

/** Rewrites each `relaxed_madd(a, b, c)` as `add(mul(a, b), c)`, in Binaryen's text format. */
function unfuse(text: string, lanes: string): string {
  const opening = `(${lanes}.relaxed_madd`;
  const start = text.lastIndexOf(opening);
  if (start < 0) return text;
  let end = start + opening.length;
  for (let operands = 0, depth = 0; operands < 2; end++) {
    if (end === text.length) throw new Error(`${opening} lacks its operands`);
    if (text[end] === "(") depth++;
    if (text[end] === ")" && --depth === 0) operands++;
  }
  const factors = text.slice(start + opening.length, end);
  return unfuse(`${text.slice(0, start)}(${lanes}.add (${lanes}.mul${factors})${text.slice(end)}`, lanes);
}

/** Replaces each relaxed instruction by a plain one that gives a result which the relaxed one is allowed to. */
export function lowerRelaxedSimd(text: string): string {
  // The compiler turns `pmax` into `relaxed_max` unasked.
  const lowered = ["f32x4", "f64x2"]
    .reduce(unfuse, text)
    .replace(/(\(f\d+x\d)\.relaxed_max/g, "$1.pmax")
    .replaceAll("(i8x16.relaxed_swizzle", "(i8x16.swizzle");
  const unknown = /^\s*\(([if]\d+x\d+\.relaxed_\w+)/m.exec(lowered)?.[1];
  if (unknown) throw new Error(`scripts/build/optimise.ts has no plain form of ${unknown}`);
  return lowered;
}

function emit(text: string, features: binaryen.Features): Uint8Array {
  const module = binaryen.parseText(text);
  module.setFeatures(features);
  if (!module.validate()) throw new Error("the wasm module uses a feature that some browsers lack");
  module.runPasses(["reorder-locals", "strip-producers", "strip-target-features"]);
  return module.emitBinary();
}

export function optimise(bytes: Buffer, isDebug: boolean): { relaxed: Uint8Array; plain: Uint8Array } {
  const module = binaryen.readBinary(bytes);
  const features = module.getMemoryInfo().shared ? COMMON | Features.Atomics : COMMON;
  module.setFeatures(features | Features.RelaxedSIMD);
  binaryen.setDebugInfo(isDebug);
  binaryen.setOptimizeLevel(2);
  binaryen.setShrinkLevel(1);
  binaryen.setGenerateStackIR(!isDebug);
  binaryen.setOptimizeStackIR(!isDebug);
  // Functions that are left apart resemble one another, and so compress better.
  binaryen.setOneCallerInlineMaxSize(24);
  // Rust's stack grows down towards the first kilobyte, so nothing lives there and offsets can fold into loads.
  binaryen.setLowMemoryUnused(true);
  // The second round finds what the first has uncovered.
  for (let round = 0; round < 2 && !isDebug; round++) module.optimize();
  // Like functions then lie side by side, where gzip finds what they share.
  module.runPasses(["reorder-functions-by-name"]);
  const text = module.emitText();
  return {
    relaxed: emit(text, features | Features.RelaxedSIMD),
    plain: emit(lowerRelaxedSimd(text), features),
  };
}
