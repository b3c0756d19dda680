// The options that products of arrays and of tensors share.

import { finite, flag, keyOf, type Options } from "./arguments.js";
import type * as Public from "./types.js";
import { Activation, Precision } from "./wasm.js";

export const GEMM_OPTIONS = ["transposeA", "transposeB", "alpha", "beta", "bias", "activation", "precision"];

const ACTIVATIONS: Record<Public.Activation, Activation> = {
  relu: Activation.Relu,
  gelu: Activation.Gelu,
  silu: Activation.Silu,
  sigmoid: Activation.Sigmoid,
  tanh: Activation.Tanh,
};
const PRECISIONS: Record<Public.Precision, Precision> = {
  highest: Precision.Highest,
  high: Precision.High,
  medium: Precision.Medium,
};

/** The last arguments of the wasm module's products. */
export function gemmOptions(given: Options) {
  const activation = keyOf("activation", given.activation, ACTIVATIONS);
  return [
    flag("transposeA", given.transposeA),
    flag("transposeB", given.transposeB),
    finite("alpha", given.alpha, 1),
    finite("beta", given.beta, 1),
    activation ? ACTIVATIONS[activation] : Activation.None,
    PRECISIONS[keyOf("precision", given.precision, PRECISIONS) ?? "highest"],
  ] as const;
}
