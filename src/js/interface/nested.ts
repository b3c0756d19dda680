// Between nested arrays and flat values with a shape.

import { TilemulError } from "../error.js";
import { nextTask } from "../host/slices.js";
import type { Dtype, Nested, Shape, Values } from "../types.js";
import { invalid, invalidNumber, MAX_AXES } from "./arguments.js";
import { kindOf } from "./describe.js";
import { countOf, placeOf, type Shaped, shapedOf, unwrapped } from "./shaped.js";
import { allocate, checkCount, checkValues, checkValuesFor, isBytes, tooLarge } from "./values.js";

/** An engine that runs out of room for arrays ends the page, with no error to catch. */
const MAX_NESTED = 2 ** 25;
/** Making this many items takes a few milliseconds. */
const ITEMS_AT_ONCE = 2 ** 17;

const isList = (value: unknown): value is ArrayLike<unknown> => Array.isArray(value) || ArrayBuffer.isView(value);

/** Gives the path to item number `index` of a shape, such as "[2][0]". */
export function pathTo(index: number, shape: Shape): string {
  return placeOf(index, shape)
    .map((at) => `[${at}]`)
    .join("");
}

function valuesOf(name: string, { shape, data, read }: Shaped): Values {
  if (!read && /^(Float\d+)?Array$/.test(kindOf(data))) return checkValues(`${name}.data`, data);
  const values = new Float64Array(allocate(2 * countOf(shape)).buffer);
  for (let index = 0; index < values.length; index++) {
    const value = read ? read(index) : data?.[index];
    if (typeof value !== "number") throw invalidNumber(name + pathTo(index, shape), "a number", value);
    values[index] = value;
  }
  return values;
}

/** The shape is that of the first row. A dtype narrower than f32 takes f64, so that each value is rounded once. */
export function flatten(name: string, given: unknown, dtype: Dtype = "f32"): [Values | Int8Array, Shape] {
  const nested = unwrapped(given);
  const shaped = kindOf(given) !== "Tensor" && shapedOf(name, nested, (shape) => checkCount(name, countOf(shape)));
  if (shaped && dtype === "i8" && !shaped.read && isBytes(shaped.data)) return [shaped.data, shaped.shape];
  if (shaped) return [valuesOf(name, shaped), shaped.shape];
  const shape: number[] = [];
  for (let first = nested; isList(first); first = first[0]) {
    if (shape.push(first.length) > MAX_AXES) throw invalid(name, `nested at most ${MAX_AXES} deep`, nested, "deeper");
  }
  if (shape.length < 2) return [checkValuesFor(dtype, name, nested), shape];
  // Empty rows count too, since each is visited.
  checkCount(name, countOf(shape.map((size) => size || 1)));
  const count = countOf(shape);
  const flat = dtype !== "f32" ? new Float64Array(allocate(2 * count).buffer) : allocate(count);

  const copy = (list: unknown, depth: number, index: number): void => {
    const size = shape[depth] as number;
    const path = () => name + pathTo(index, shape.slice(0, depth));
    if (!isList(list) && typeof list !== "number") throw invalid(path(), "an array", list);
    if (!isList(list) || list.length !== size) {
      const came = isList(list) ? `has ${list.length}` : `is the number ${list}`;
      throw new TilemulError("SHAPE_MISMATCH", `${path()} must have ${size} items, as the first does, but ${came}`);
    }
    if (!Array.isArray(list)) checkValuesFor(dtype, path(), list);
    for (let at = 0; at < size; at++) {
      const item = list[at];
      if (depth + 1 < shape.length) copy(item, depth + 1, index * size + at);
      else if (typeof item === "number") {
        flat[index * size + at] = item;
        if (!Number.isFinite(flat[index * size + at]) && Number.isFinite(item))
          throw tooLarge(`${path()}[${at}]`, item);
      } else if (!isList(item)) throw invalidNumber(`${path()}[${at}]`, "a number", item);
      else
        throw new TilemulError("SHAPE_MISMATCH", `${path()}[${at}] must be a number, as the first is, but is an array`);
    }
  };
  copy(nested, 0, 0);
  return [flat, shape];
}

export function checkNestable(shape: Shape): void {
  if (shape.every((_, axis) => countOf(shape.slice(0, axis + 1)) <= MAX_NESTED)) return;
  const advice = `over the limit of 2^25 (${MAX_NESTED}) items. Use read()`;
  throw new TilemulError("TOO_LARGE", `toArray: a tensor of shape [${shape.join(", ")}] is ${advice}`);
}

/** Groups the values from the last axis outwards, and gives the page a turn now and then. */
export async function nest(values: Float32Array, shape: Shape) {
  let [items, steps] = [values as ArrayLike<number | Nested>, 0];
  const isTurnDue = () => ++steps % ITEMS_AT_ONCE === 0;
  for (const [axis, size] of [...shape.entries()].reverse()) {
    const lists: Nested[] = [];
    for (let [count, next] = [countOf(shape.slice(0, axis)), 0]; count > 0; count--) {
      const list: (number | Nested)[] = [];
      while (list.length < size) {
        list.push(items[next++] as number | Nested);
        if (isTurnDue()) await nextTask();
      }
      lists.push(list);
      if (isTurnDue()) await nextTask();
    }
    items = lists;
  }
  return items[0] as number | Nested;
}
