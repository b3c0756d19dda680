// An instance of the wasm module, on any thread. modules/linalg is the other side.

/** A call of one of the module's exports. */
export interface Job {
  routine: string;
  numbers: (number | boolean)[];
  /** These count the values of each array. A job with no outputs leaves its result for the next to add to. */
  inputs: number[];
  outputs: number[];
  /** The routine runs on this many matrices. */
  batch?: number;
  /** Whether a worker runs it on the instance that keeps factors from one call to the next. */
  isKept?: boolean | undefined;
}

export interface Details {
  /** These are the name of the import that the module called, and its arguments. */
  kind: string;
  numbers: number[];
  /** These say which input was at fault, and which matrix of a batch. */
  input?: number;
  matrix?: number;
}

export class Failure extends Error {
  readonly details: Details;

  constructor(details: Details) {
    super(details.kind);
    this.details = details;
  }
}

/** Wasm's memory never shrinks, so an instance that has grown past this is replaced. */
export const MAX_IDLE_BYTES = 64 << 20;

/** This is thrown to leave a new thread's function without ending the thread. */
const THREAD_IS_READY = {};

type Export = (...numbers: (number | boolean)[]) => number;
/** The two that every job needs are called by name, which lets the engine inline them. */
type Exports = Record<string, Export> & { memory: WebAssembly.Memory; input: Export; output: Export };

export class Instance {
  readonly #module: WebAssembly.Module;
  readonly #wasi: WebAssembly.Imports | undefined;
  #exports: Exports | undefined;
  #values = new Float64Array(0);
  #failure: Details | undefined;
  #report: ((done: number) => void) | undefined;

  /** Only the build with threads takes `wasi`. */
  constructor(module: WebAssembly.Module, wasi?: WebAssembly.Imports) {
    this.#module = module;
    this.#wasi = wasi;
  }

  #instantiate(): Exports {
    const failures: Record<string, (...numbers: number[]) => void> = {};
    for (const { name } of WebAssembly.Module.imports(this.#module)) {
      failures[name] = (...numbers) => {
        this.#failure ??= { kind: name, numbers };
      };
    }
    const notes = {
      in_input: (input: number) => Object.assign(this.#failure as Details, { input }),
      in_matrix: (matrix: number) => Object.assign(this.#failure as Details, { matrix }),
      progress: (done: number) => this.#report?.(done),
      thread_is_ready() {
        throw THREAD_IS_READY;
      },
    };
    return new WebAssembly.Instance(this.#module, { failures, notes, ...this.#wasi }).exports as Exports;
  }

  /** This is the whole memory. It lasts until the next call of a method. */
  get values(): Float64Array<ArrayBuffer> {
    // Memory that grows leaves its old views empty.
    if (this.#values.length === 0) this.#values = new Float64Array((this.#exports as Exports).memory.buffer);
    return this.#values;
  }

  /** Gives what the export returns, or throws its `Failure`. */
  run(routine: string, numbers: Job["numbers"] = []): number {
    let result: number;
    try {
      this.#exports ??= this.#instantiate();
      result = (this.#exports[routine] as Export)(...numbers);
    } catch (thrown) {
      if (thrown === THREAD_IS_READY) return 0;
      throw this.#takeFailure(true);
    }
    if (this.#failure) throw this.#takeFailure(false);
    return result;
  }

  #takeFailure(hasTrapped: boolean): Failure {
    const details = this.#failure ?? { kind: this.#exports ? "trap" : "out_of_memory", numbers: [] };
    this.#failure = undefined;
    if (hasTrapped) this.#discard();
    return new Failure(details);
  }

  /** Its inputs must be in place. If `report` throws, that ends the job. */
  runJob({ routine, numbers, batch }: Job, report?: (done: number) => void): void {
    if (batch) this.run("batch", [batch]);
    this.#report = report;
    this.run(routine, numbers);
  }

  /** Makes room for an input, and gives its place in `values`. */
  input(index: number, count: number): number {
    try {
      this.#exports ??= this.#instantiate();
      return this.#exports.input(index, count) >>> 3;
    } catch {
      throw this.#takeFailure(true);
    }
  }

  output(index: number): number {
    return (this.#exports as Exports).output(index) >>> 3;
  }

  setInput(index: number, values: ArrayLike<number>): void {
    const at = this.input(index, values.length);
    this.values.set(values, at);
  }

  /** This lasts as `values` does. */
  viewOfOutput(index: number, count: number): Float64Array<ArrayBuffer> {
    const at = this.output(index);
    return this.values.subarray(at, at + count);
  }

  /** Gives the output in f32, which lasts as `values` does. */
  narrowed(count: number): Float32Array<ArrayBuffer> {
    const address = this.run("narrowed") >>> 0;
    return new Float32Array(this.values.buffer, address, count);
  }

  /** Gives back the memory of a large job, once its outputs have been read. */
  trim(): void {
    if (this.#exports && this.values.byteLength > MAX_IDLE_BYTES) this.#discard();
  }

  #discard(): void {
    this.#exports = undefined;
    this.#values = new Float64Array(0);
  }
}
