// The natural frequencies and modes of a steel cantilever, by finite elements: K v = ω² M v.

import { eigh, mul } from "tilemul/linalg";

const ELEMENTS = 20;
const METRES = 2;
const RIGIDITY = 210e9 * 8.3e-10;
const KILOGRAMS_PER_METRE = 0.785;

const h = METRES / ELEMENTS;
const bending = [
  [12, 6 * h, -12, 6 * h],
  [6 * h, 4 * h * h, -6 * h, 2 * h * h],
  [-12, -6 * h, 12, -6 * h],
  [6 * h, 2 * h * h, -6 * h, 4 * h * h],
];
const inertia = [
  [156, 22 * h, 54, -13 * h],
  [22 * h, 4 * h * h, 13 * h, -3 * h * h],
  [54, 13 * h, 156, -22 * h],
  [-13 * h, -3 * h * h, -22 * h, 4 * h * h],
];

/** Each node has a deflection and a slope. The first node is clamped, and so is left out. */
function assemble(element: number[][]): number[][] {
  const free = Array.from({ length: 2 * ELEMENTS }, (_, at) => at + 2);
  const starts = Array.from({ length: ELEMENTS }, (_, at) => 2 * at);
  const entry = (row: number, column: number) =>
    starts.reduce((sum, start) => sum + (element[row - start]?.[column - start] ?? 0), 0);
  return free.map((row) => free.map((column) => entry(row, column)));
}

export const stiffness = assemble(mul(bending, RIGIDITY / h ** 3));
export const mass = assemble(mul(inertia, (KILOGRAMS_PER_METRE * h) / 420));
const { values, vectors } = await eigh(stiffness, { b: mass, count: 4, which: "smallest" });
export const modes = vectors;
export const hertz = values.map((square) => Math.sqrt(square) / (2 * Math.PI));
console.log("frequencies in Hz:", hertz);
