// An instance of the wasm module, on any thread. linalg/src/lib.rs is the other side.

/** These are in the order of `ROUTINES` in linalg/src/lib.rs. */
export const ROUTINES = {
  matmul: 0,
  solve: 1,
  lstsq: 2,
  inverse: 3,
  pinv: 4,
  det: 5,
  slogdet: 6,
  cholesky: 7,
  lu: 8,
  qr: 9,
  svd: 10,
  eigh: 11,
  eig: 12,
  pca: 13,
};

/** A call of a routine. The wasm module's `Call` says what its numbers mean. */
export interface Job {
  routine: number;
  m: number;
  n: number;
  k: number;
  choice: number;
  tolerance: number;
  /** These count the values of all outputs, which lie first in memory, and of all inputs, which follow. */
  outputs: number;
  inputs: number;
}

/** This is the number of a failure, and its details. */
export type Failure = [kind: number, ...details: number[]];

/** These failures are traps. The wasm module numbers the others from 1. */
export const [OUT_OF_MEMORY, CRASH] = [-1, -2];
const DETAILS = 3;
/** Wasm's memory never shrinks, so an instance that has grown past this is replaced. */
const MAX_IDLE_BYTES = 64 << 20;

interface Exports {
  memory: WebAssembly.Memory;
  reserve(count: number): number;
  run(routine: number, outputs: number, m: number, n: number, k: number, choice: number, tolerance: number): number;
  has_run_out(): number;
}

export class Instance {
  readonly #module: WebAssembly.Module;
  #exports: Exports | undefined;
  #values = new Float64Array(0);
  #address = 0;
  #reserved = 0;

  constructor(module: WebAssembly.Module) {
    this.#module = module;
  }

  /** Gives the memory of the latest job. The array lasts until the next call of a method. */
  get values(): Float64Array<ArrayBuffer> {
    // Memory that grows leaves its old views empty.
    if (this.#values.length < this.#reserved) {
      this.#values = new Float64Array((this.#exports as Exports).memory.buffer, this.#address, this.#reserved);
    }
    return this.#values;
  }

  /** Makes room for a job. Outputs of the last one stay, so that a product can add to them. */
  reserve(job: Job): Failure | undefined {
    const count = job.outputs + job.inputs + DETAILS;
    if (count <= this.#reserved) return undefined;
    try {
      this.#exports ??= new WebAssembly.Instance(this.#module).exports as unknown as Exports;
      this.#address = this.#exports.reserve(count) >>> 0;
      this.#reserved = count;
    } catch {
      this.#discard();
      return [OUT_OF_MEMORY];
    }
  }

  run({ routine, outputs, m, n, k, choice, tolerance }: Job): Failure | undefined {
    const exports = this.#exports as Exports;
    try {
      const kind = exports.run(routine, outputs, m, n, k, choice, tolerance);
      return kind === 0 ? undefined : [kind, ...this.values.subarray(0, DETAILS)];
    } catch {
      this.#discard();
      return [exports.has_run_out() ? OUT_OF_MEMORY : CRASH];
    }
  }

  /** Gives back the memory of a large job, once its outputs have been read. */
  trim(): void {
    if (this.values.buffer.byteLength > MAX_IDLE_BYTES) this.#discard();
  }

  #discard(): void {
    this.#exports = undefined;
    this.#values = new Float64Array(0);
    this.#reserved = 0;
  }
}
