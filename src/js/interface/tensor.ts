// The public face of a tensor: argument types and disposal. Shapes and arithmetic are the wasm module's.

import { NOTHING } from "../devices/guard.js";
import { TilemulError } from "../error.js";
import { type Handle, type Reduction, wasm } from "../loading/wasm.js";
import type { Dtype, Shape, Tensor } from "../types.js";
import {
  axisOf,
  finite,
  flag,
  index,
  integer,
  integers,
  invalid,
  invalidNumber,
  noMore,
  options,
  size,
  sizes,
} from "./arguments.js";
import { describe } from "./describe.js";
import { bytesOf, dtypeName, toBytes } from "./dtypes.js";
import { ElementwiseMethods } from "./elementwise.js";
import { free, freeWhenCollected } from "./finalizer.js";
import { GEMM_OPTIONS, gemmOptions } from "./gemm.js";
import { encodeIndices } from "./indices.js";
import { checkNestable, nest } from "./nested.js";
import { layOut, readEdges } from "./printing.js";
import { search } from "./search.js";
import { countOf } from "./shaped.js";
import { type Owner, STATE, stateOf, TensorState } from "./tensor-state.js";
import { checkOut, checkValuesFor } from "./values.js";

const MATMUL_OPTIONS = /* @__PURE__ */ GEMM_OPTIONS.concat("out");

function checkEpsilon(value: unknown): number {
  const epsilon = finite("epsilon", value, 1e-5);
  if (epsilon < 0) throw invalid("epsilon", "0 or more", value);
  return epsilon;
}

function axesOf(axes: unknown): Float64Array | undefined {
  if (typeof axes === "number") return Float64Array.of(integer("axis", axes));
  return axes === undefined ? axes : integers("axis", axes, "an integer or an array of them");
}

function reduce(own: TensorState, reduction: Reduction, axes: unknown, given: unknown): Tensor {
  const keepDims = flag("keepDims", options(given, ["keepDims"]).keepDims);
  return own.result(wasm.reduce(reduction, own.live(), axesOf(axes), keepDims));
}

/** A negative row counts from the end. */
function rowOf(name: string, value: number, rows = 0): number {
  if (Array.isArray(value)) throw invalid(name, "an integer", value, describe(value, "For several axes, use crop"));
  if (integer(name, value) >= 0) return value;
  if (value < -rows) throw invalid(name, `at least -${rows}, for ${rows} rows`, value);
  return rows + value;
}

/** A negative axis counts from the end. */
function orderOf(axes: unknown, rank: number): Float64Array {
  return integers("axes", axes).map((axis, at) => {
    if (axis < -rank) throw invalid(`axes[${at}]`, `at least -${rank}, for ${rank} axes`, axis);
    return axis < 0 ? rank + axis : axis;
  });
}

/** Gives the sizes of a shape of `count` values, of which one may be given as −1. */
function inferred(shape: Shape, count: number): Float64Array {
  const open = Array.isArray(shape) ? shape.indexOf(-1) : -1;
  const bad = Array.isArray(shape) ? shape.findIndex((size) => !Number.isInteger(size) || size < -1) : -1;
  if (bad >= 0) throw invalidNumber(`shape[${bad}]`, "a non-negative integer, or -1", shape[bad]);
  if (open < 0) return sizes("shape", shape);
  if (shape.includes(-1, open + 1))
    throw invalid("shape", "an array with at most one -1", shape, `[${shape.join(", ")}]`);
  const known = sizes(
    "shape",
    shape.map((size, axis) => (axis === open ? 1 : size)),
  );
  known[open] = count / countOf([...known]);
  if (Number.isInteger(known[open])) return known;
  const came = `no one size for the -1 of [${shape.join(", ")}] does`;
  throw new TilemulError("SHAPE_MISMATCH", `reshape: shape must hold ${count} values, but ${came}`);
}

export class WasmTensor extends ElementwiseMethods implements Tensor {
  readonly shape: Shape;
  readonly dtype: Dtype;
  declare readonly [STATE]: () => TensorState;
  declare [Symbol.dispose]: () => void;

  constructor(owner: Owner, handle: Handle) {
    super();
    const state = new TensorState(owner, handle);
    this[STATE] = () => state;
    const shape: number[] = [];
    for (let axis = 0, rank = wasm.rank(handle); axis < rank; axis++) shape.push(wasm.size(handle, axis));
    this.shape = Object.freeze(shape);
    const dtype = wasm.dtype(handle);
    this.dtype = dtype === wasm.Dtype.F32 ? "f32" : dtypeName(dtype);
    owner.scopes.noteTensor(this);
    freeWhenCollected(this, state);
  }

  /** With this, Vue's `ref` makes no proxy, which would slow each call. */
  get [Symbol.toStringTag](): string {
    return "Tensor";
  }

  get size(): number {
    return countOf(this.shape);
  }

  matmul(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("matmul", 2, extra);
    const checked = options(given, MATMUL_OPTIONS);
    const { bias, out } = checked;
    const gemm = gemmOptions(checked);
    const result = wasm.matmul(
      own.live(),
      own.operand("other", other),
      own.optional("bias", bias),
      own.optional("out", out),
      ...gemm(wasm),
    );
    return own.result(result, out);
  }

  sum(axis: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("sum", 2, extra);
    return reduce(this[STATE](), wasm.Reduction.Sum, axis, given);
  }

  mean(axis: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("mean", 2, extra);
    return reduce(this[STATE](), wasm.Reduction.Mean, axis, given);
  }

  max(axis: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("max", 2, extra);
    return reduce(this[STATE](), wasm.Reduction.Max, axis, given);
  }

  argmax(axis: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("argmax", 2, extra);
    return reduce(this[STATE](), wasm.Reduction.Argmax, integer("axis", axis), given);
  }

  min(axis: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("min", 2, extra);
    return reduce(this[STATE](), wasm.Reduction.Min, axis, given);
  }

  argmin(axis: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("argmin", 2, extra);
    return reduce(this[STATE](), wasm.Reduction.Argmin, integer("axis", axis), given);
  }

  variance(axes: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("variance", 2, extra);
    const { keepDims, ddof } = options(given, ["keepDims", "ddof"]);
    return own.result(wasm.variance(own.live(), axesOf(axes), flag("keepDims", keepDims), size("ddof", ddof, 0)));
  }

  softmax(axis?: number, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("softmax", 1, extra);
    return own.result(wasm.softmax(own.live(), axisOf(axis), false));
  }

  logSoftmax(axis?: number, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("logSoftmax", 1, extra);
    return own.result(wasm.softmax(own.live(), axisOf(axis), true));
  }

  normalize(axis?: number, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("normalize", 1, extra);
    return own.result(wasm.normalize(own.live(), axisOf(axis)));
  }

  layerNorm(given?: unknown, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("layerNorm", 1, extra);
    const { weight, bias, epsilon } = options(given, ["weight", "bias", "epsilon"]);
    const [scale, shift] = [own.optional("weight", weight), own.optional("bias", bias)];
    const result = wasm.layerNorm(own.live(), scale, shift, checkEpsilon(epsilon));
    return own.result(result);
  }

  rmsNorm(given?: unknown, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("rmsNorm", 1, extra);
    const { weight, epsilon } = options(given, ["weight", "epsilon"]);
    const result = wasm.rmsNorm(own.live(), own.optional("weight", weight), checkEpsilon(epsilon));
    return own.result(result);
  }

  gather(indices: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("gather", 2, extra);
    const table = own.live();
    const checked = options(given, ["axis", "keepDtype"]);
    const axis = axisOf(checked.axis) ?? 0;
    const keepsDtype = flag("keepDtype", checked.keepDtype);
    if (stateOf(indices))
      return own.result(wasm.gather(table, own.operand("indices", indices), axis, false, keepsDtype));
    const encoded = encodeIndices(indices, this.shape.at(axis) ?? Number.POSITIVE_INFINITY);
    const uploaded = own.owner.upload(encoded, [encoded.length]);
    try {
      return own.result(wasm.gather(table, uploaded, axis, true, keepsDtype));
    } finally {
      wasm.free(uploaded);
    }
  }

  oneHot(depth: unknown, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("oneHot", 1, extra);
    return own.result(wasm.oneHot(own.live(), size("depth", depth)));
  }

  rope(cos: unknown, sin: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("rope", 3, extra);
    const interleaved = flag("interleaved", options(given, ["interleaved"]).interleaved);
    return own.result(wasm.rope(own.live(), own.operand("cos", cos), own.operand("sin", sin), interleaved));
  }

  attention(keys: unknown, values: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("attention", 3, extra);
    const { scale, mask, causal } = options(given, ["scale", "mask", "causal"]);
    const result = wasm.attention(
      own.live(),
      own.operand("keys", keys),
      own.operand("values", values),
      own.optional("mask", mask),
      scale === undefined ? scale : finite("scale", scale),
      flag("causal", causal),
    );
    return own.result(result);
  }

  search(queries: unknown, k: unknown, given?: unknown, ...extra: unknown[]): ReturnType<Tensor["search"]> {
    const own = this[STATE]();
    return own.read(() => {
      noMore("search", 3, extra);
      return search(own, this, queries, k, given);
    });
  }

  topk(k: number, ...extra: unknown[]): ReturnType<Tensor["topk"]> {
    const own = this[STATE]();
    return own.read(async () => {
      noMore("topk", 1, extra);
      const [values, indexBits] = await wasm.topk(own.live(), index("k", k));
      return { values, indices: new Uint32Array(indexBits.buffer) };
    });
  }

  reshape(shape: Shape, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    const checked = inferred(shape, this.size);
    noMore("reshape", 1, extra);
    return own.result(wasm.reshape(own.live(), checked));
  }

  slice(start: number, end?: number, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("slice", 2, extra);
    const rows = this.shape[0];
    return own.result(
      wasm.slice(own.live(), rowOf("start", start, rows), end === undefined ? end : rowOf("end", end, rows)),
    );
  }

  crop(starts: unknown, ends: unknown = [], given?: unknown, ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    noMore("crop", 3, extra);
    const { steps = [] } = options(given, ["steps"]);
    return own.result(
      wasm.crop(own.live(), integers("starts", starts), integers("ends", ends), integers("steps", steps)),
    );
  }

  transpose(axes?: readonly number[], ...extra: unknown[]): Tensor {
    const own = this[STATE]();
    const order = axes === undefined ? axes : orderOf(axes, this.shape.length);
    noMore("transpose", 1, extra);
    return own.result(wasm.transpose(own.live(), order));
  }

  write(values: unknown, given?: unknown, ...extra: unknown[]): void {
    const own = this[STATE]();
    noMore("write", 2, extra);
    const row = index("row", options(given, ["row"]).row, 0);
    if (stateOf(values)) {
      wasm.writeTensor(own.live(), row, own.operand("values", values));
    } else {
      const checked = checkValuesFor(this.dtype, "values", values);
      const bytes = toBytes("write", checked, this.dtype);
      wasm.writeValues(own.live(), row, bytes, checked.length);
    }
  }

  writeBytes(bytes: unknown, given?: unknown, ...extra: unknown[]): void {
    noMore("writeBytes", 2, extra);
    wasm.writeBytes(this[STATE]().live(), index("row", options(given, ["row"]).row, 0), bytesOf(bytes));
  }

  toArray(...extra: unknown[]): ReturnType<Tensor["toArray"]> {
    const own = this[STATE]();
    return own.read(async () => {
      noMore("toArray", 0, extra);
      checkNestable(this.shape);
      return nest(await wasm.read(own.live(), undefined), this.shape);
    });
  }

  item(...extra: unknown[]): Promise<number> {
    const own = this[STATE]();
    return own.read(async () => {
      noMore("item", 0, extra);
      if (this.size === 1) return (await wasm.read(own.live(), undefined))[0] as number;
      const came = `has shape [${this.shape.join(", ")}]. Use read() or toArray()`;
      throw new TilemulError("SHAPE_MISMATCH", `item: the tensor must have exactly 1 value, but ${came}`);
    });
  }

  print(...extra: unknown[]): Promise<void> {
    return this[STATE]().read(async () => {
      noMore("print", 0, extra);
      console.log(`${this}\n${layOut(await readEdges(this), this.shape)}`);
    });
  }

  override toString(): string {
    const { handle, owner } = this[STATE]();
    return `Tensor ${this.dtype} [${this.shape.join(", ")}]${handle ? ` on ${owner.backend()}` : ", disposed of"}`;
  }

  read<Out extends Float32Array>(out?: Out, ...extra: unknown[]): Promise<Out> {
    const own = this[STATE]();
    return own.read(() => {
      noMore("read", 1, extra);
      return wasm.read(own.live(), checkOut(out)) as Promise<Out>;
    });
  }

  readBytes(...extra: unknown[]): ReturnType<Tensor["readBytes"]> {
    const own = this[STATE]();
    return own.read(() => {
      noMore("readBytes", 0, extra);
      return wasm.readBytes(own.live());
    });
  }

  gpuBuffer(...extra: unknown[]): ReturnType<Tensor["gpuBuffer"]> {
    const own = this[STATE]();
    noMore("gpuBuffer", 0, extra);
    const [buffer, offset, bytes] = wasm.lend(own.live());
    if (buffer === NOTHING) throw new TilemulError("GPU_ERROR", "the tensor's buffer could not be created");
    return { buffer, offset, size: bytes };
  }

  dispose(): void {
    free(this[STATE]());
  }
}
