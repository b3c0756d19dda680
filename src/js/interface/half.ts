// f16 encoding, for engines without Float16Array and for the overflow check that it lacks.

import { invalid } from "./arguments.js";

const ROUNDS_TO_INFINITY = 65520;
/** Adding and subtracting this rounds to the nearest even integer. */
const ROUNDER = 2 ** 52;

/** Pads the result to a whole number of 32-bit words. It rounds once, so f64 input is exact too. */
export function encodeHalves(name: string, values: ArrayLike<number>): Uint16Array {
  const halves = new Uint16Array(values.length + (values.length % 2));
  for (let index = 0; index < values.length; index++) {
    const value = values[index] as number;
    const size = Math.abs(value);
    const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
    if (size < ROUNDS_TO_INFINITY) {
      const exponent = 31 - Math.clz32((size * 16384) | 1);
      halves[index] = sign | ((exponent << 10) + ((size * 16777216) / (1 << exponent) + ROUNDER - ROUNDER));
    } else if (Number.isFinite(value)) {
      throw invalid(`${name}[${index}]`, "at most 65504 in size to fit f16", value);
    } else {
      halves[index] = Number.isNaN(value) ? 0x7e00 : sign | 0x7c00;
    }
  }
  return halves;
}
