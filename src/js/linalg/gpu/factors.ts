// A system in f32 on the GPU, laid out as crates/ops/src/lu.rs takes it.

import { stateOf, type TensorState } from "../../interface/tensor-state.js";
import { wasm } from "../../loading/wasm.js";
import type { Context, Tensor } from "../../types.js";

const BLOCK = 32;

/** Copies rows of so many columns into longer or shorter ones. */
function repitched(values: Float32Array, columns: number, rows: number, pitch: number): Float32Array {
  const copy = new Float32Array(rows * pitch);
  for (let row = 0; row < rows && row * columns < values.length; row++)
    copy.set(values.subarray(row * columns, row * columns + Math.min(columns, pitch)), row * pitch);
  return copy;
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

  writeRows(top: number, count: number, rows: Float32Array): void {
    const size = this.#system.shape[1] as number;
    const padded = repitched(rows, this.#n, top + count === this.#n ? size - top : count, size);
    // The padding is part of an identity matrix.
    for (let row = count; row * size < padded.length; row++) padded[row * size + top + row] = 1;
    this.#system.write(padded, { row: top });
  }

  /** The first call also factors the matrix. */
  async solve(sides: Float32Array): Promise<Float32Array> {
    const given = this.#system;
    const [rows, size] = given.shape as [number, number];
    const width = rows - size - 1;
    given.write(repitched(sides, this.#columns, size, width), { row: size + 1 });
    const state = stateOf(given) as TensorState;
    this.#system = state.result(wasm.lu(state.live(), this.#isFactored, this.#isDefinite));
    this.#isFactored = true;
    given.dispose();
    const solutions = this.#system.slice(size + 1);
    return repitched(await solutions.read().finally(() => solutions.dispose()), width, this.#n, this.#columns);
  }

  dispose(): void {
    this.#system.dispose();
  }
}
