/**
 * What every failure of the library is. The message names the argument or the cause.
 *
 * @example
 * try {
 *   await matmul([1, 2], [3], { m: 1, k: 2, n: 1 });
 * } catch (error) {
 *   if (error instanceof TilemulError) console.log(error.code); // "SHAPE_MISMATCH"
 * }
 */
export class TilemulError extends Error {
  override readonly name = "TilemulError";
  /**
   * - `INVALID_ARGUMENT`: a wrong type, value or option name, an argument too many, or a value that does not fit its dtype.
   * - `SHAPE_MISMATCH`: lengths or shapes that do not fit together.
   * - `TOO_LARGE`: past a limit on size, or a result of linear algebra past the range of f64.
   * - `OUT_OF_MEMORY`: the GPU, wasm or JavaScript refused an allocation.
   * - `UNAVAILABLE`: no WebGPU, no wasm module, or a GPU feature asked of the CPU.
   * - `DEVICE_LOST`: the GPU device went away, with the tensors on it.
   * - `GPU_ERROR`: the browser or the driver refused some work, dropped it, or got it wrong.
   * - `DISPOSED`: use after `dispose`.
   * - `SINGULAR`, `NOT_POSITIVE_DEFINITE`, `NO_CONVERGENCE`: a matrix that `tilemul/linalg` cannot factor.
   */
  readonly code:
    | "INVALID_ARGUMENT"
    | "SHAPE_MISMATCH"
    | "TOO_LARGE"
    | "OUT_OF_MEMORY"
    | "UNAVAILABLE"
    | "DEVICE_LOST"
    | "GPU_ERROR"
    | "DISPOSED"
    | "SINGULAR"
    | "NOT_POSITIVE_DEFINITE"
    | "NO_CONVERGENCE";

  constructor(code: TilemulError["code"], message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}
