import type { Context, Tensor } from "tilemul";

export const SEPIA = [
  [0.393, 0.769, 0.189],
  [0.349, 0.686, 0.168],
  [0.272, 0.534, 0.131],
];

/** Mixes the colours of [pixels, 4] by a 3 × 3 matrix, in linear light, and leaves alpha as it is. */
export function mixColours(context: Context, pixels: Tensor, matrix: Tensor): Tensor {
  const light = pixels
    .crop([], [pixels.shape[0] as number, 3])
    .div(255)
    .pow(2.2);
  const mixed = light.matmul(matrix, { transposeB: true }).clamp(0, 1);
  return context.concat([mixed.pow(1 / 2.2).mul(255), pixels.crop([0, 3])], 1);
}
