// A system in f32 on the GPU, laid out as crates/ops/src/lu.rs takes it.

import { stateOf, type TensorState } from "../../interface/tensor-state.js";
import { wasm } from "../../loading/wasm.js";
import type { Context, Tensor } from "../../types.js";

const BLOCK = 32;

/** Copies rows of so many columns into longer or shorter ones, and leaves the rest of `to` as it is. */
function repitch(from: Float32Array, columns: number, to: Float32Array, pitch: number): Float32Array {
  for (let row = 0; row * pitch < to.length && row * columns < from.length; row++)
    to.set(from.subarray(row * columns, row * columns + Math.min(columns, pitch)), row * pitch);
  return to;
}

/** The matrix is padded to whole blocks, and the right-hand sides to whole quads. */
function shapeOf(n: number, columns: number): [rows: number, size: number] {
  const size = BLOCK * Math.ceil(n / BLOCK);
  return [size + 1 + 4 * Math.ceil(columns / 4), size];
}

export class Factors {
  readonly #n: number;
  readonly #columns: number;
  readonly #isDefinite: boolean;
  #isFactored = false;
  #system: Tensor;
  #padded = new Float32Array();

  static fit({ limits }: GPUDevice, n: number, columns: number): boolean {
    const [rows, size] = shapeOf(n, columns);
    return 4 * (rows + BLOCK) * size <= Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize);
  }

  constructor(context: Context, n: number, columns: number, isDefinite: boolean) {
    this.#n = n;
    this.#columns = columns;
    this.#isDefinite = isDefinite;
    this.#system = context.zeros(shapeOf(n, columns));
  }

  /** All blocks but the last must be of one height. */
  writeRows(top: number, count: number, rows: Float32Array): void {
    const size = this.#system.shape[1] as number;
    const isLast = top + count === this.#n;
    // A new array for each block would cost its page faults.
    if (isLast || top === 0) this.#padded = new Float32Array((isLast ? size - top : count) * size);
    const padded = repitch(rows, this.#n, this.#padded, size);
    // The padding is part of an identity matrix.
    for (let row = count; row * size < padded.length; row++) padded[row * size + top + row] = 1;
    this.#system.write(padded, { row: top });
  }

  /** The first call also factors the matrix. */
  async solve(sides: Float32Array): Promise<Float32Array> {
    const given = this.#system;
    const [rows, size] = given.shape as [number, number];
    const width = rows - size - 1;
    given.write(repitch(sides, this.#columns, new Float32Array(size * width), width), { row: size + 1 });
    const state = stateOf(given) as TensorState;
    this.#system = state.result(wasm.lu(state.live(), this.#isFactored, this.#isDefinite));
    this.#isFactored = true;
    given.dispose();
    const solutions = this.#system.slice(size + 1);
    const padded = await solutions.read().finally(() => solutions.dispose());
    return repitch(padded, width, new Float32Array(sides.length), this.#columns);
  }

  dispose(): void {
    this.#system.dispose();
  }
}
