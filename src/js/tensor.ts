// The public face of a tensor: argument types and disposal. Shapes and arithmetic are the wasm module's.

import { axisOf, finite, flag, index, invalid, keyOf, kindOf, noMore, options, size, sizes } from "./arguments.js";
import { DISPOSE } from "./dispose.js";
import { dtypeName, toBytes } from "./dtypes.js";
import { TilemulError } from "./error.js";
import { activationOf, GEMM_OPTIONS, gemmOptions } from "./gemm.js";
import { NOTHING } from "./guard.js";
import { encodeIndices } from "./indices.js";
import { Progress } from "./progress.js";
import type { Scopes } from "./scope.js";
import { found, METRICS } from "./search.js";
import type { Dtype, Shape, Tensor } from "./types.js";
import { attached, checkOut, checkValues } from "./values.js";
import { type Arithmetic, type Handle, type Reduction, wasm } from "./wasm.js";

/** What tensors need of their context. */
export interface Owner {
  readonly scopes: Scopes;
  checkOpen(): void;
  /** Keeps the device until the promise settles. */
  hold<T>(work: () => Promise<T>): Promise<T>;
  noteSuccess(): void;
  /** Of f32, from values that need no check. */
  upload(values: Float32Array, shape: Shape): Handle;
}

const MATMUL_OPTIONS = /* @__PURE__ */ GEMM_OPTIONS.concat("out");

function checkEpsilon(value: unknown): number {
  const epsilon = finite("epsilon", value, 1e-5);
  if (epsilon < 0) throw invalid("epsilon", "0 or more", value);
  return epsilon;
}

function checkScalar(value: number, arithmetic: Arithmetic): number {
  const rounded = Math.fround(value);
  const vanishes = arithmetic === wasm.Arithmetic.Div && rounded === 0 && value !== 0;
  if (vanishes || Number.isFinite(rounded) !== Number.isFinite(value))
    throw invalid("other", "in the range of f32", value);
  return value;
}

export class WasmTensor implements Tensor {
  readonly shape: Shape;
  readonly dtype: Dtype;
  readonly #owner: Owner;
  #handle: Handle | undefined;

  constructor(owner: Owner, handle: Handle) {
    this.#owner = owner;
    this.#handle = handle;
    const shape: number[] = [];
    for (let axis = 0, rank = handle.rank(); axis < rank; axis++) shape.push(handle.size(axis));
    this.shape = Object.freeze(shape);
    const dtype = handle.dtype();
    this.dtype = dtype === wasm.Dtype.F32 ? "f32" : dtypeName(dtype);

    owner.scopes.noteTensor(this);
  }

  /** With this, Vue's `ref` makes no proxy, through which private members could not be reached. */
  get [Symbol.toStringTag](): string {
    return "Tensor";
  }

  matmul(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("matmul", 2, extra);
    const checked = options(given, MATMUL_OPTIONS);
    const { bias, out } = checked;
    const gemm = gemmOptions(checked);
    const result = this.#live().matmul(
      this.#operand("other", other),
      this.#optional("bias", bias),
      bias !== undefined,
      this.#optional("out", out),
      out !== undefined,
      ...gemm(),
    );
    return this.#result(result, out);
  }

  add(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("add", 2, extra);
    return this.#elementwise(wasm.Arithmetic.Add, other, given);
  }

  sub(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("sub", 2, extra);
    return this.#elementwise(wasm.Arithmetic.Sub, other, given);
  }

  mul(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("mul", 2, extra);
    return this.#elementwise(wasm.Arithmetic.Mul, other, given);
  }

  div(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("div", 2, extra);
    return this.#elementwise(wasm.Arithmetic.Div, other, given);
  }

  activate(activation: unknown, ...extra: unknown[]): Tensor {
    noMore("activate", 1, extra);
    return this.#wrap(this.#live().activate(activationOf(activation)));
  }

  sum(axis: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("sum", 2, extra);
    return this.#reduce(wasm.Reduction.Sum, axis, given);
  }

  mean(axis: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("mean", 2, extra);
    return this.#reduce(wasm.Reduction.Mean, axis, given);
  }

  max(axis: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("max", 2, extra);
    return this.#reduce(wasm.Reduction.Max, axis, given);
  }

  argmax(axis: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("argmax", 2, extra);
    return this.#reduce(wasm.Reduction.Argmax, axis, given);
  }

  softmax(axis?: number, ...extra: unknown[]): Tensor {
    noMore("softmax", 1, extra);
    return this.#wrap(this.#live().softmax(axisOf(axis)));
  }

  normalize(axis?: number, ...extra: unknown[]): Tensor {
    noMore("normalize", 1, extra);
    return this.#wrap(this.#live().normalize(axisOf(axis)));
  }

  layerNorm(given?: unknown, ...extra: unknown[]): Tensor {
    noMore("layerNorm", 1, extra);
    const { weight, bias, epsilon } = options(given, ["weight", "bias", "epsilon"]);
    const [scale, shift] = [this.#optional("weight", weight), this.#optional("bias", bias)];
    const result = this.#live().layerNorm(
      scale,
      weight !== undefined,
      shift,
      bias !== undefined,
      checkEpsilon(epsilon),
    );
    return this.#wrap(result);
  }

  rmsNorm(given?: unknown, ...extra: unknown[]): Tensor {
    noMore("rmsNorm", 1, extra);
    const { weight, epsilon } = options(given, ["weight", "epsilon"]);
    const result = this.#live().rmsNorm(this.#optional("weight", weight), weight !== undefined, checkEpsilon(epsilon));
    return this.#wrap(result);
  }

  gather(indices: unknown, ...extra: unknown[]): Tensor {
    noMore("gather", 1, extra);
    const table = this.#live();
    if (indices instanceof WasmTensor) return this.#wrap(table.gather(this.#operand("indices", indices), false));
    const encoded = encodeIndices(indices, this.shape[0] ?? Number.POSITIVE_INFINITY);
    const uploaded = this.#owner.upload(encoded, [encoded.length]);
    try {
      return this.#wrap(table.gather(uploaded, true));
    } finally {
      uploaded.free();
    }
  }

  oneHot(depth: unknown, ...extra: unknown[]): Tensor {
    noMore("oneHot", 1, extra);
    return this.#wrap(this.#live().oneHot(size("depth", depth)));
  }

  rope(cos: unknown, sin: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("rope", 3, extra);
    const interleaved = flag("interleaved", options(given, ["interleaved"]).interleaved);
    return this.#wrap(this.#live().rope(this.#operand("cos", cos), this.#operand("sin", sin), interleaved));
  }

  attention(keys: unknown, values: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("attention", 3, extra);
    const { scale, mask, causal } = options(given, ["scale", "mask", "causal"]);
    const result = this.#live().attention(
      this.#operand("keys", keys),
      this.#operand("values", values),
      this.#optional("mask", mask),
      mask !== undefined,
      scale === undefined ? scale : finite("scale", scale),
      flag("causal", causal),
    );
    return this.#wrap(result);
  }

  search(queries: unknown, k: unknown, given?: unknown, ...extra: unknown[]): ReturnType<Tensor["search"]> {
    return this.#read(async () => {
      noMore("search", 3, extra);
      const checked = options(given, ["metric", "filter", "signal", "onProgress"]);
      const [metric, progress] = [keyOf("metric", checked.metric, METRICS) ?? "dot", new Progress(checked)];
      const [table, wanted, asked] = [this.#live(), index("k", k), this.#operand("queries", queries)];
      const [count = 1, width = 0] = [1, ...(queries as Tensor).shape].slice(-2);
      progress.throwIfStopped();
      const temporary: Handle[] = [];
      const upload = (values: Float32Array, shape: Shape) =>
        temporary[temporary.push(this.#owner.upload(values, shape)) - 1] as Handle;
      let best: ReturnType<Handle["search"]>;
      try {
        const { filter } = checked;
        const allowed =
          kindOf(filter) === "Uint8Array"
            ? upload(new Float32Array(attached("filter", filter as Uint8Array)), [(filter as Uint8Array).length])
            : this.#operand("filter", filter === undefined ? this : filter, "a tensor or a Uint8Array");
        // Even with no queries, `count` tells how many rows are allowed.
        const atLeastOne = count === 0 && asked.rank() === 2 ? upload(new Float32Array(width), [width]) : asked;
        best = table.search(
          atLeastOne,
          wanted,
          wasm.Metric[METRICS[metric]],
          allowed,
          filter !== undefined,
          progress.checkpoint,
        );
      } finally {
        for (const handle of temporary) handle.free();
      }
      const arrays = await best.finally(() => progress.throwIfStopped());
      progress.checkpoint(1);
      progress.throwIfStopped();
      return found(arrays, count, Math.min(wanted, this.shape[0] as number), metric === "l2");
    });
  }

  topk(k: number, ...extra: unknown[]): ReturnType<Tensor["topk"]> {
    return this.#read(async () => {
      noMore("topk", 1, extra);
      const [values, indexBits] = await this.#live().topk(index("k", k));
      return { values, indices: new Uint32Array(indexBits.buffer) };
    });
  }

  reshape(shape: Shape, ...extra: unknown[]): Tensor {
    noMore("reshape", 1, extra);
    return this.#wrap(this.#live().reshape(sizes("shape", shape)));
  }

  slice(start: number, end?: number, ...extra: unknown[]): Tensor {
    noMore("slice", 2, extra);
    return this.#wrap(this.#live().slice(index("start", start), end === undefined ? end : index("end", end)));
  }

  transpose(axes?: readonly number[], ...extra: unknown[]): Tensor {
    noMore("transpose", 1, extra);
    return this.#wrap(this.#live().transpose(axes === undefined ? axes : sizes("axes", axes)));
  }

  write(values: unknown, given?: unknown, ...extra: unknown[]): void {
    noMore("write", 2, extra);
    const row = index("row", options(given, ["row"]).row, 0);
    if (values instanceof WasmTensor) {
      this.#live().writeTensor(row, this.#operand("values", values));
    } else {
      const checked = checkValues("values", values);
      const bytes = toBytes("write", checked, this.dtype);
      this.#live().writeValues(row, bytes, checked.length);
    }
  }

  read<Out extends Float32Array>(out?: Out, ...extra: unknown[]): Promise<Out> {
    return this.#read(() => {
      noMore("read", 1, extra);
      return this.#live().read(checkOut(out)) as Promise<Out>;
    });
  }

  readBytes(...extra: unknown[]): ReturnType<Tensor["readBytes"]> {
    return this.#read(() => {
      noMore("readBytes", 0, extra);
      return this.#live().readBytes();
    });
  }

  gpuBuffer(...extra: unknown[]): ReturnType<Tensor["gpuBuffer"]> {
    noMore("gpuBuffer", 0, extra);
    const [buffer, offset, bytes] = this.#live().lend();
    if (buffer === NOTHING) throw new TilemulError("GPU_ERROR", "the tensor's buffer could not be created");
    return { buffer, offset, size: bytes };
  }

  dispose(): void {
    this.#handle?.free();
    this.#handle = undefined;
  }

  [DISPOSE](): void {
    this.dispose();
  }

  #live(name = "the tensor"): Handle {
    if (!this.#handle) throw new TilemulError("DISPOSED", `${name} has been disposed of`);
    this.#owner.checkOpen();
    return this.#handle;
  }

  #operand(name: string, value: unknown, expected = "a tensor"): Handle {
    if (!(value instanceof WasmTensor && #owner in value)) throw invalid(name, expected, value);
    if (value.#owner !== this.#owner) throw invalid(name, "a tensor of the same context", value, "of another context");
    return value.#live(name);
  }

  /** The wasm module takes any tensor for one that is not given, and a flag. */
  #optional(name: string, value: unknown): Handle {
    return value === undefined ? this.#live() : this.#operand(name, value);
  }

  #elementwise(arithmetic: Arithmetic, other: unknown, given: unknown): Tensor {
    const { out } = options(given, ["out"]);
    const [own, isScalar] = [this.#live(), typeof other === "number"];
    const right = isScalar ? own : this.#operand("other", other, "a tensor or a number");
    const scalar = isScalar ? checkScalar(other as number, arithmetic) : 0;
    return this.#result(
      own.elementwise(arithmetic, scalar, right, !isScalar, this.#optional("out", out), out !== undefined),
      out,
    );
  }

  #reduce(reduction: Reduction, axis: unknown, given: unknown): Tensor {
    const keepDims = flag("keepDims", options(given, ["keepDims"]).keepDims);
    if (axisOf(axis) === undefined) throw invalid("axis", "an integer", axis);
    return this.#wrap(this.#live().reduce(reduction, axis as number, keepDims));
  }

  #result(handle: Handle | undefined, out: unknown): Tensor {
    return handle ? new WasmTensor(this.#owner, handle) : (out as Tensor);
  }

  #wrap(handle: Handle): Tensor {
    return new WasmTensor(this.#owner, handle);
  }

  #read<T>(start: () => Promise<T>): Promise<T> {
    const read = this.#owner.hold(async () => {
      const values = await start();
      this.#owner.noteSuccess();
      return values;
    });
    this.#owner.scopes.noteRead(read);
    return read;
  }
}
