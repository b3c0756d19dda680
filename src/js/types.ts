/// <reference lib="es2022" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />
/// <reference lib="esnext.float16" preserve="true" />

// These types need TypeScript 5.9 or later. All data is row-major.

/** The instances of a global class, if the project's own libraries declare it. So none is forced on the project. */
type Global<Name extends string, Otherwise> =
  typeof globalThis extends Record<Name, { prototype: infer Instance }> ? Instance : Otherwise;

type Device = Global<"GPUDevice", object>;
type DeviceBuffer = Global<"GPUBuffer", object>;
type AdapterInfo = Global<
  "GPUAdapterInfo",
  { vendor: string; architecture: string; device: string; description: string }
>;
/** `WebAssembly.Module`, which has no members. */
type WasmModule = object;
type Signal = Global<"AbortSignal", { aborted: boolean }>;

/**
 * `Float32Array` is the fast path; the others are converted. A `Uint8ClampedArray` is an image's pixels. Other integer
 * arrays and raw buffers are refused, because they may hold bytes and not values. Views, shared memory and arrays from
 * other frames work.
 */
export type Values = Float32Array | Float64Array | Float16Array | Uint8ClampedArray | readonly number[];

export type Nested = readonly (number | Nested)[];

/** Row-major values with their shape. The strides of a numpy-ts or ndarray view are followed. */
export interface Dense {
  readonly data: { readonly length: number };
  readonly shape: Shape;
}

/** A tensor of ONNX Runtime or Transformers.js. */
export interface DenseWithDims {
  readonly data: { readonly length: number };
  readonly dims: Shape;
}

/** A matrix of ml-matrix, or one of math.js. */
export type OpaqueMatrix =
  | { readonly rows: number; readonly columns: number; get(row: number, column: number): number }
  | { size(): number[]; toArray(): unknown };

/** One axis or several, where a negative one counts from the end. All of them if left out. */
type Axes = number | readonly number[];

/** The size of each axis, outermost first. At most 8 axes. */
export type Shape = readonly number[];

/**
 * - `"auto"`: whichever finishes the call sooner, and the CPU when the GPU is missing, emulated or fails.
 * - `"webgpu"`: always the GPU, an emulated one too, or an error.
 * - `"cpu"`: wasm SIMD, with workers for large operations.
 */
export type Backend = "auto" | "webgpu" | "cpu";

/**
 * How a tensor stores its values. f32, f16 and bf16 are plain little-endian values. The others are GGUF's block
 * formats, whose blocks (32 values, or 256 for `_k`) run along the last axis. Any dtype can be any operand, and
 * results are f32. Block formats are fastest in `x.matmul(weights, { transposeB: true })` and `weights.matmul(vector)`.
 * `i8` is a signed byte. `bit` is 1 for a value over 0 and −1 for any other, in rows whose length is a multiple of 8.
 */
export type Dtype =
  "f32" | "f16" | "bf16" | "i8" | "bit" | "q8_0" | "q5_0" | "q5_1" | "q4_0" | "q4_1" | "q4_k" | "q5_k" | "q6_k";

/** `"gelu"` is the erf form. */
export type Activation = "relu" | "gelu" | "silu" | "sigmoid" | "tanh";

/**
 * The least accuracy you accept, as relative error: f32 (the default), 1e-4, 1e-3 or 1e-2. All but the first use
 * tensor cores where the browser offers them, which today takes browser flags. `"low"` also lets a product with
 * weights in a block format round its other operand, to 8 bits at the fewest.
 */
export type Precision = "highest" | "high" | "medium" | "low";

/** result = activation(alpha · op(A) · op(B) + beta · bias), in one kernel. */
export interface GemmOptions<Operand> {
  /** A is stored as k × m. Nothing is copied. */
  transposeA?: boolean;
  /** B is stored as n × k, as the weights of a linear layer usually are. Nothing is copied. */
  transposeB?: boolean;
  /** 1 by default. */
  alpha?: number;
  /** 1 by default. With 0, the values of the bias are ignored. */
  beta?: number;
  bias?: Operand;
  activation?: Activation;
  precision?: Precision;
}

export interface CallOptions {
  /** Receives the result and is returned. It may be one of the inputs. */
  out?: Float32Array;
  /** Rejects with the signal's reason. `out` is then unspecified, unless it is an input: that stays intact. */
  signal?: Signal;
  /** Called with a rising fraction from 0 to 1, ending on 1. If it throws, the call rejects with that. */
  onProgress?: (done: number) => void;
}

/**
 * op(A) is m × k and op(B) is k × n, where any size may be 0. `bias` holds 1, n, m·n or batch·m·n values.
 */
export interface MatmulOptions extends GemmOptions<Values>, CallOptions {
  m: number;
  k: number;
  n: number;
  /** Each operand holds either this many matrices or one that all share. */
  batch?: number;
}

/** What `tune` measured. It survives JSON. Its contents are for people, and may change. */
export type Profile = Readonly<Record<string, unknown>>;

export interface ContextOptions {
  /** `"auto"` by default. */
  backend?: Backend;
  /**
   * Compute on your own device, within its limits. It always holds the tensors, emulated or not, and is
   * never destroyed or replaced. Without it, the context asks for the adapter's buffer and workgroup limits.
   */
  device?: Device;
  /** `"high-performance"` by default. */
  powerPreference?: "low-power" | "high-performance";
  /**
   * Where the wasm module comes from, for hosts that cannot find it beside the script. In Node it may be a path. Once
   * loaded it serves the top-level functions too.
   */
  wasm?: Global<"URL", { href: string }> | string | ArrayBuffer | ArrayBufferView | WasmModule;
  /** Starts from an earlier `tune`. One from another device or release, or a damaged one, is ignored. */
  profile?: Profile;
  /** The most CPU threads to use, up to 16. By default the machine's cores, up to 8. With 1, no worker is started. */
  threads?: number;
}

export interface Fallback {
  /** As from `Date.now()`. */
  time: number;
  /** `"webgpu"` if the CPU took over, `"threads"` if a worker failed, or the name of a kernel that another has replaced. */
  from: string;
  reason: string;
}

/**
 * A backend and the tensors that live on it.
 *
 * @example
 * const context = await createContext();
 * const weights = context.tensor([1, 2, 3, 4], [2, 2]);
 * const y = await context.scope(() => context.tensor([1, 1], [2]).matmul(weights).read()); // [4, 6]
 * context.dispose();
 */
export interface Context extends Disposable {
  /** Where new tensors live, and why that is not the GPU. */
  readonly info: {
    backend: "webgpu" | "cpu";
    adapter?: AdapterInfo;
    fallbackReason?: string;
    maxTensorBytes: number;
    /** Threads that a large CPU operation uses. It drops to 1 if workers cannot start. */
    threads: number;
    /** The last 32 times since the context was made that a failure sent any of the page's work elsewhere, oldest first. */
    fallbacks: readonly Fallback[];
  };
  /** The device that new tensors live on. */
  readonly device: Device | undefined;

  /** As the top-level `matmul`, on this context's backend. */
  matmul<Out extends Float32Array = Float32Array<ArrayBuffer>>(
    a: Values,
    b: Values,
    options: MatmulOptions & { out?: Out },
  ): Promise<NoInfer<Out>>;
  /** As the top-level `add`, on this context's backend. */
  add<Out extends Float32Array = Float32Array<ArrayBuffer>>(
    a: Values,
    b: Values,
    options?: CallOptions & { out?: Out },
  ): Promise<NoInfer<Out>>;
  /**
   * Where that `matmul` would run once its shaders have compiled, and on which kernel. Kernel names are for people,
   * and may change.
   * `sharedA` and `sharedB` say that an operand is one matrix for the whole batch.
   *
   * @example
   * context.explain({ m: 1024, k: 1024, n: 1024 }); // { backend: "webgpu", kernel: "tiled-64x128x16-8x8" }
   */
  explain(options: MatmulOptions & { sharedA?: boolean; sharedB?: boolean }): {
    backend: "webgpu" | "cpu";
    kernel: string;
  };
  /**
   * Compiles and times the candidate kernels now, so that later calls start at full speed. Unlike the tuning that
   * happens unasked, it may change the order of sums, and so the last bits of later results.
   * The library stores nothing itself: keep the profile and pass it to `createContext`.
   *
   * @example
   * localStorage.profile = JSON.stringify(await context.tune());
   */
  tune(options?: { signal?: Signal; onProgress?: (done: number) => void }): Promise<Profile>;

  /**
   * Copies before it returns, and rounds to the dtype. A finite value too large for that is an error, as is a NaN or an
   * infinity in i8 or a block format. q4_1, q5_1 and the `_k` formats come only from `fromBytes`.
   */
  tensor(values: Values, shape: Shape, options?: { dtype?: Dtype }): Tensor;
  /**
   * The shape is that of the nesting, and the innermost rows may be typed arrays. Ragged input is SHAPE_MISMATCH, and
   * names the first row that differs.
   */
  tensor(values: Nested | Values | readonly Values[], options?: { dtype?: Dtype }): Tensor;
  tensor(values: Int8Array, shape: Shape, options: { dtype: "i8" }): Tensor;
  tensor(values: Int8Array | readonly Int8Array[], options: { dtype: "i8" }): Tensor;
  /** Takes the shape from the array, which may be a view or a transpose. */
  tensor(values: Dense | DenseWithDims | OpaqueMatrix, options?: { dtype?: Dtype }): Tensor;
  /** Joins tensors along an axis, which is 0 by default. The result is f32. */
  concat(tensors: readonly Tensor[], axis?: number): Tensor;
  zeros(shape: Shape, options?: { dtype?: Dtype }): Tensor;
  /** Copies values as a safetensors or GGUF file holds them, at any byte offset. The length must be exact. */
  fromBytes(bytes: ArrayBufferView | ArrayBufferLike, shape: Shape, options: { dtype: Dtype }): Tensor;
  /** Copies f32 data, from a byte offset in a COPY_SRC buffer of this device, and submits before it returns. */
  fromBuffer(buffer: DeviceBuffer, shape: Shape, options?: { offset?: number }): Tensor;

  /**
   * Runs a function and disposes of every tensor made in it but those it returns, alone or inside arrays
   * and plain objects. An async function is refused, but the promise of a `read`, `topk` or `search` may be returned.
   *
   * @example
   * const y = context.scope(() => x.matmul(w1, { activation: "relu" }).matmul(w2));
   */
  scope<T>(body: () => T): T;
  /** Submits what is queued and resolves when the device has finished it. After a loss, waits for the new device. */
  sync(): Promise<void>;
  /**
   * Undisposed tensors (views count), the bytes of their storage, and the bytes kept for reuse. A tensor counts from the
   * call that makes it, though it gets its buffer only when the queue is sent.
   */
  memory(): { tensors: number; liveBytes: number; pooledBytes: number };
  /** Frees every tensor. Calls and reads that are under way still finish. */
  dispose(): void;
}

/**
 * Operations never consume their operands. On the GPU they queue and return at once, as large products
 * do on the CPU. Given `out`, they write into its storage and return that same handle. It may be an operand, at the
 * cost of one copy. A negative axis counts from the end.
 *
 * A bad argument throws at the call. A device failure rejects the `read` of every result that depends on
 * it, until those rows are overwritten.
 */
export interface Tensor extends Disposable {
  readonly shape: Shape;
  readonly dtype: Dtype;
  /** The number of values. */
  readonly size: number;

  /**
   * As NumPy: leading axes broadcast, and a 1-D operand is a vector. `bias` broadcasts too.
   *
   * @example
   * const hidden = x.matmul(weights, { transposeB: true, bias, activation: "gelu" });
   */
  matmul(other: Tensor, options?: GemmOptions<Tensor> & { out?: Tensor }): Tensor;
  /** Broadcasts as NumPy does. */
  add(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  /** Broadcasts as NumPy does. */
  sub(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  /** Element by element. Broadcasts as NumPy does. */
  mul(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  /** Element by element. Broadcasts as NumPy does. */
  div(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  activate(activation: Activation): Tensor;

  // Special values are as in NumPy on both backends: pow(-2, 3) is -8, and sqrt(-1) is NaN.
  neg(): Tensor;
  abs(): Tensor;
  sign(): Tensor;
  sqrt(): Tensor;
  exp(): Tensor;
  /** The natural logarithm. */
  log(): Tensor;
  /** It stays accurate for an angle of any size. So does `cos`. */
  sin(): Tensor;
  cos(): Tensor;
  floor(): Tensor;
  ceil(): Tensor;
  /** Halves go to the even neighbour. */
  round(): Tensor;

  // These broadcast as NumPy does.
  pow(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  /** NaN wins. So it does in `minimum`. */
  maximum(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  minimum(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  /** Comparisons give 1 or 0. A number is rounded to f32 first. */
  equal(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  notEqual(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  less(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  lessEqual(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  greater(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  greaterEqual(other: Tensor | number, options?: { out?: Tensor }): Tensor;
  /** Either bound may be infinite, and `low` must not be over `high`. NaN stays NaN. */
  clamp(low: number, high: number, options?: { out?: Tensor }): Tensor;
  /** This tensor where `condition` is not 0, and `other` elsewhere. A NaN on the side not taken has no effect. */
  where(condition: Tensor, other: Tensor | number, options?: { out?: Tensor }): Tensor;

  /** The axes are dropped, or with `keepDims` left at size 1. It overflows only if its result does. */
  sum(axes?: Axes, options?: { keepDims?: boolean }): Tensor;
  /** As `sum`. The mean of nothing is NaN. */
  mean(axes?: Axes, options?: { keepDims?: boolean }): Tensor;
  /** As `sum`. NaN wins, as in NumPy, and an empty axis is an error. */
  max(axes?: Axes, options?: { keepDims?: boolean }): Tensor;
  /** As `max`. */
  min(axes?: Axes, options?: { keepDims?: boolean }): Tensor;
  /** As `mean`, and divides by the count less `ddof`, which is 0 by default. It stays accurate when the mean is large. */
  variance(axes?: Axes, options?: { keepDims?: boolean; ddof?: number }): Tensor;
  /** As `max`, and the first of equal values. Indices are f32, so an axis longer than 2²⁴ is TOO_LARGE. */
  argmax(axis: number, options?: { keepDims?: boolean }): Tensor;
  /** As `argmax`. */
  argmin(axis: number, options?: { keepDims?: boolean }): Tensor;

  /**
   * Along the last axis by default. −Infinity gives 0, and a row that is all −Infinity gives zeros.
   * A NaN or +Infinity makes its row NaN.
   */
  softmax(axis?: number): Tensor;
  /** The logarithm of `softmax`. It is finite wherever the input is, though `softmax` may be 0 there. */
  logSoftmax(axis?: number): Tensor;
  /** Scales to unit length, along the last axis by default, with no overflow or underflow. A zero row gives zeros. */
  normalize(axis?: number): Tensor;
  /**
   * (x − mean) / √(variance + epsilon) · weight + bias, along the last axis, whose size `weight` and `bias` have.
   * `epsilon` is 1e-5 by default. It stays accurate at any scale, and when the mean is large. With an `epsilon` of 0, a
   * constant row gives zeros before the bias.
   */
  layerNorm(options?: { weight?: Tensor; bias?: Tensor; epsilon?: number }): Tensor;
  /** x / √(mean of x² + epsilon) · weight, along the last axis. `epsilon` is 1e-5 by default. */
  rmsNorm(options?: { weight?: Tensor; epsilon?: number }): Tensor;

  /**
   * As NumPy's `take`, along axis 0 by default, as f32. The shape of the indices replaces that axis. An index that is
   * negative or out of range is INVALID_ARGUMENT: at the call, or at the `read` if it came in a tensor. With
   * `keepDtype`, rows keep their bytes, as to drop deleted rows from an index.
   */
  gather(
    indices: Tensor | Uint32Array | Int32Array | readonly number[],
    options?: { axis?: number; keepDtype?: boolean },
  ): Tensor;
  /** Adds a last axis of `depth`, which is 1 at each index and 0 elsewhere. Bad indices are treated as in `gather`. */
  oneHot(depth: number): Tensor;

  /**
   * Rotary position embedding of [..., tokens, heads, size]. `cos` and `sin` are [..., tokens, size / 2].
   * Value i pairs with i + size / 2, or with its neighbour if `interleaved`.
   */
  rope(cos: Tensor, sin: Tensor, options?: { interleaved?: boolean }): Tensor;

  /**
   * softmax(scale · Q Kᵀ + mask) V, with this tensor as Q, and without storing the scores. Q is
   * [..., tokens, heads, size], `keys` [..., positions, keyHeads, size] and `values` [..., positions, keyHeads, valueSize]:
   * the layout that a linear layer gives and that `write` appends to. `heads` is a multiple of `keyHeads`, and
   * neighbouring heads share one. Leading axes broadcast. The result is [..., tokens, heads, valueSize].
   *
   * @example
   * const attended = q.attention(keyCache.slice(0, used), valueCache.slice(0, used), { causal: true });
   */
  attention(
    keys: Tensor,
    values: Tensor,
    options?: {
      /** 1 / √size by default. */
      scale?: number;
      /** Broadcasts to [..., heads, tokens, positions]. A token with nothing to attend to gives zeros. */
      mask?: Tensor;
      /** The tokens are the last of the positions, and none sees a later one. */
      causal?: boolean;
    },
  ): Tensor;

  /**
   * The exact `k` nearest rows of this [rows, size] table, for one query [size] or many [queries, size], in bounded
   * memory, and as of this call. Each query has `count` results, best first: k, or fewer if fewer rows are allowed.
   * Ties and NaN are as in `topk`. Flat values are one query, or a whole number of them. An Int8Array is for an
   * `i8` table.
   *
   * @example
   * const { values, indices, count } = await table.search(query, 10, { metric: "cosine" });
   */
  search(
    queries: Tensor | Values | Int8Array | readonly (Values | Int8Array)[],
    k: number,
    options?: {
      /**
       * `"dot"` by default. `"l2"` gives distances, smallest first, and stays right for points far from the origin
       * and over the whole range of f32. `"cosine"` lies in [−1, 1], and is 0 for a zero row.
       * `"hamming"` is for a `bit` table, and counts the signs that differ from the query's, fewest first.
       */
      metric?: "dot" | "cosine" | "l2" | "hamming";
      /**
       * A tensor or a Uint8Array has a value for each row, and a row whose value is 0 is never returned. A Uint32Array
       * lists the rows that are allowed, in any order, and the time then goes by its length alone.
       */
      filter?: Tensor | Uint8Array | Uint32Array;
      signal?: Signal;
      onProgress?: (done: number) => void;
    },
  ): Promise<{ values: Float32Array<ArrayBuffer>; indices: Uint32Array<ArrayBuffer>; count: number }>;

  /**
   * Along the last axis, largest first and NaN last. Of equal values, such as −0 and 0, the lower index is first.
   *
   * @example
   * const { values, indices } = await table.matmul(query).topk(10);
   */
  topk(k: number): Promise<{ values: Float32Array<ArrayBuffer>; indices: Uint32Array<ArrayBuffer> }>;

  /** A view: it shares storage with this tensor, which lives until each has been disposed of. One size may be -1. */
  reshape(shape: Shape): Tensor;
  /** A view of rows `start` to `end` (exclusive) of the first axis. A negative one counts from the end. */
  slice(start: number, end?: number): Tensor;
  /**
   * A copy of x[starts[0]:ends[0]:steps[0], …], as f32. Axes past the lists are whole. A negative index counts from
   * the end, and one out of range is an error. Steps are positive.
   *
   * @example
   * const thirdColumn = table.crop([0, 2], [table.shape[0], 3]);
   */
  crop(starts: readonly number[], ends?: readonly number[], options?: { steps?: readonly number[] }): Tensor;
  /** A copy with its axes in the given order; by default the last two are swapped. A block format becomes f32. */
  transpose(axes?: readonly number[]): Tensor;

  /**
   * Overwrites whole rows of the first axis, from `row` on, converting the dtype. Values are copied before
   * it returns; a tensor is copied on the device.
   *
   * @example
   * index.write(embeddings.normalize(), { row: used });
   */
  write(values: Values | Int8Array | Tensor, options?: { row?: number }): void;
  /** Overwrites whole rows with bytes that `readBytes` gave, in this tensor's dtype. */
  writeBytes(bytes: ArrayBufferView | ArrayBufferLike, options?: { row?: number }): void;
  /** Nested arrays of at most 2²⁵ items, or a number for shape []. */
  toArray(): Promise<number | Nested>;
  /** The only value of a tensor of size 1. */
  item(): Promise<number>;
  /** Logs its shape, dtype and values, with the middle of long axes left out. */
  print(): Promise<void>;
  /** Such as "Tensor f32 [2, 3] on webgpu". Node's `console.log` shows the same. */
  toString(): string;
  /** The values as of this call. */
  read<Out extends Float32Array = Float32Array<ArrayBuffer>>(out?: Out): Promise<NoInfer<Out>>;
  /** The bytes that `fromBytes` would make this tensor from. Every later release opens them. */
  readBytes(): Promise<Uint8Array<ArrayBuffer>>;

  /**
   * Submits what is queued and lends the dense storage to your own passes. The buffer is STORAGE,
   * COPY_SRC, COPY_DST and VERTEX, and stays the same until disposal. `offset` and `size` are in bytes,
   * and `offset` is 0 except in a slice. UNAVAILABLE on the CPU, and not for block formats.
   */
  gpuBuffer(): { buffer: DeviceBuffer; offset: number; size: number };
  dispose(): void;
}
