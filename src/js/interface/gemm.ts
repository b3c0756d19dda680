// The options that products of arrays and of tensors share.

import type { Activation, CallExports, Precision } from "../loading/wasm.js";
import type * as Public from "../types.js";
import { finite, flag, invalid, keyOf, type Options } from "./arguments.js";

export const GEMM_OPTIONS = ["transposeA", "transposeB", "alpha", "beta", "bias", "activation", "precision"];

const ACTIVATIONS: Record<Public.Activation, Exclude<keyof typeof Activation, "None">> = {
  relu: "Relu",
  gelu: "Gelu",
  silu: "Silu",
  sigmoid: "Sigmoid",
  tanh: "Tanh",
};
const PRECISIONS: Record<Public.Precision, keyof typeof Precision> = {
  highest: "Highest",
  high: "High",
  medium: "Medium",
  low: "Low",
};

export function activationOf(value: unknown) {
  const name = keyOf("activation", value, ACTIVATIONS);
  if (!name) throw invalid("activation", `one of "${Object.keys(ACTIVATIONS).join('", "')}"`, value);
  return ACTIVATIONS[name];
}

/** Checks them now, and gives them as the last arguments of the wasm module's products once that has loaded. */
export function gemmOptions(given: Options) {
  const [transposeA, transposeB] = [flag("transposeA", given.transposeA), flag("transposeB", given.transposeB)];
  const [alpha, beta] = [finite("alpha", given.alpha, 1), finite("beta", given.beta, 1)];
  const activation = keyOf("activation", given.activation, ACTIVATIONS);
  const precision = PRECISIONS[keyOf("precision", given.precision, PRECISIONS) ?? "highest"];
  return (wasm: CallExports) =>
    [
      transposeA,
      transposeB,
      alpha,
      beta,
      wasm.Activation[activation ? ACTIVATIONS[activation] : "None"],
      wasm.Precision[precision],
    ] as const;
}
