// Reads arrays that know their own shape: `{ data, shape }`, and those of other libraries. It goes by what an object
// has, and refuses what it cannot be sure of.

import { TilemulError } from "../error.js";
import { invalid, MAX_AXES, size } from "./arguments.js";
import { kindOf } from "./describe.js";

export type List = ArrayLike<number>;

export interface Shaped {
  shape: number[];
  /** A matrix that keeps its values to itself has none. */
  data?: List;
  /** Takes a row-major index. It is missing if the values are all of `data`, in that order. */
  read?: (index: number) => unknown;
}

/** ndarray has `stride` and `offset`. numpy-ts has `strides` and `get`, and ml-matrix `rows`, `columns` and `get`. */
type Foreign = Partial<Record<"data" | "shape" | "dims" | "type" | "strides" | "stride" | "offset", unknown>> &
  Partial<Record<"get" | "rows" | "columns" | "size" | "toArray", unknown>>;

/** The general test would do for an array too, but takes longer for each row of a matrix. */
export const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || (typeof value === "object" && value !== null && Number.isInteger((value as List).length));

export const countOf = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);

export function placeOf(index: number, shape: readonly number[]): number[] {
  const place = shape.slice();
  for (let axis = shape.length - 1, rest = index; axis >= 0; axis--) {
    place[axis] = rest % (shape[axis] as number);
    rest = Math.floor(rest / (shape[axis] as number));
  }
  return place;
}

/** Gives the nested arrays of a matrix of math.js, and anything else as it is. */
export function unwrapped(value: unknown): unknown {
  const foreign = value as Foreign | undefined;
  const nested = typeof foreign?.size === "function" && typeof foreign.toArray === "function" && foreign.valueOf();
  return Array.isArray(nested) ? nested : value;
}

function readerOf(name: string, view: Foreign, data: List, shape: number[]): Shaped["read"] {
  const { offset, get } = view;
  // In Transformers.js, `stride` is a method, and the values are always row-major.
  const strides = view.strides ?? (typeof view.stride === "function" ? undefined : view.stride);
  if (strides === undefined && !offset) return undefined;
  const rowMajor = shape.map((_, axis) => countOf(shape.slice(axis + 1)));
  const steps = (strides ?? rowMajor) as number[];
  if (!Array.isArray(steps) || steps.length !== shape.length || !steps.every(Number.isInteger)) {
    throw invalid(`${name}.strides`, `${shape.length} integers that count values`, strides);
  }
  const isRowMajor = !offset && steps.every((step, axis) => step === rowMajor[axis] || (shape[axis] as number) < 2);
  if (isRowMajor && data.length === countOf(shape)) return undefined;
  if (typeof offset === "number") {
    return (index) => {
      let at = offset;
      for (let axis = 0; axis < shape.length; axis++)
        at += (Math.floor(index / (rowMajor[axis] as number)) % (shape[axis] as number)) * (steps[axis] as number);
      return data[at];
    };
  }
  if (typeof get === "function") return (index) => get.call(view, placeOf(index, shape));
  throw invalid(`${name}.offset`, "a number beside strides that are not row-major", offset);
}

function dataOf(name: string, view: Foreign): List {
  let data: unknown;
  try {
    ({ data } = view);
  } catch (cause) {
    throw new TilemulError("INVALID_ARGUMENT", `${name}.data cannot be read: ${(cause as Error).message}`, { cause });
  }
  const method =
    typeof data === "function" ? "a method. Pass { data: await tensor.data(), shape: tensor.shape }" : undefined;
  if (!isList(data)) throw invalid(`${name}.data`, "a typed array or number[]", data, method);
  // ONNX Runtime keeps the bits of 16-bit floats in an array of integers, where the engine has no better one.
  if (view.type && /float/.test(String(view.type)) && /^(Ui|I)nt/.test(kindOf(data))) {
    throw invalid(
      `${name}.data`,
      "an array of floats",
      data,
      `the bits of ${view.type} values. Convert them to float32`,
    );
  }
  return data as List;
}

/** Gives nothing for a value that is no such array. `checkShape` comes before anything is read. */
export function shapedOf(
  name: string,
  value: unknown,
  checkShape: (shape: number[], key: string) => void,
): Shaped | undefined {
  if (typeof value !== "object" || value === null || Array.isArray(value) || ArrayBuffer.isView(value))
    return undefined;
  const view = value as Foreign;
  const { rows, columns, get } = view;
  const key = "shape" in view ? "shape" : "dims" in view && "dims";
  if (!key) {
    if (typeof get !== "function" || rows === undefined) return undefined;
    const width = size(`${name}.columns`, columns);
    const shape = [size(`${name}.rows`, rows), width];
    checkShape(shape, "");
    return { shape, read: (index) => get.call(view, Math.floor(index / width), index % width) };
  }
  const data = dataOf(name, view);
  const given = view[key];
  if (!Array.isArray(given) || given.length > MAX_AXES) throw invalid(`${name}.${key}`, "an array of sizes", given);
  const shape: number[] = [];
  for (const each of given)
    shape.push(Number.isInteger(each) && each >= 0 ? each : size(`${name}.${key}[${shape.length}]`, each));
  checkShape(shape, `.${key}`);
  const read = readerOf(name, view, data, shape);
  if (read || data.length === countOf(shape)) return { shape, data, read };
  const expected = `${countOf(shape)} values for ${shape.join(" × ")}`;
  throw new TilemulError("SHAPE_MISMATCH", `${name}.data must have ${expected}, but has ${data.length}`);
}
