// Checks what the wasm boundary would coerce in silence, such as a size of 2.5 or "3".

import { TilemulError } from "../error.js";
import type { ContextOptions } from "../types.js";
import { describe, describeNumber, kindOf } from "./describe.js";

export const MAX_AXES = 8;

export type Options = Record<string, unknown>;

export function invalid(name: string, expected: string, value: unknown, came = describe(value)): TilemulError {
  return new TilemulError("INVALID_ARGUMENT", `${name} must be ${expected}, but is ${came}`);
}

export function invalidNumber(name: string, expected: string, value: unknown): TilemulError {
  return invalid(name, expected, value, describeNumber(value));
}

export function options(value: unknown, names: readonly string[]): Options {
  if (value === undefined) return {};
  if (kindOf(value) !== "Object") {
    const example = names.length > 0 ? ` such as { ${names.slice(0, 3).join(", ")} }` : "";
    throw invalid("options", `an object${example}`, value);
  }
  for (const name of Object.keys(value as Options)) {
    if (names.includes(name)) continue;
    const near = names.find((known) => known.toLowerCase() === name.toLowerCase());
    const known = `${names.length > 1 ? "one of " : ""}${names.join(", ") || "none"}`;
    const hint = near ? `did you mean "${near}"?` : `expected ${known}`;
    throw new TilemulError("INVALID_ARGUMENT", `unknown option "${name}": ${hint}`);
  }
  return value as Options;
}

export function size(name: string, value: unknown, fallback?: number): number {
  if (value === undefined && fallback !== undefined) return fallback;
  if (!Number.isInteger(value) || (value as number) < 0) throw invalidNumber(name, "a non-negative integer", value);
  return value as number;
}

/** Checks a position. Unlike a size, one that is too large is just wrong. */
export function index(name: string, value: unknown, fallback?: number): number {
  if (size(name, value, fallback) > Number.MAX_SAFE_INTEGER) throw invalid(name, "at most 2^53 - 1", value);
  return (value ?? fallback) as number;
}

export function integer(name: string, value: unknown): number {
  if (!Number.isSafeInteger(value)) throw invalidNumber(name, "an integer", value);
  return value as number;
}

export function axisOf(value: unknown): number | undefined {
  return value === undefined ? value : integer("axis", value);
}

/** Arguments that a method does not take would otherwise be ignored. */
export function noMore(method: string, takes: number, extra: unknown[]): void {
  const surplus = extra.findIndex((value) => value !== undefined);
  if (surplus < 0) return;
  const most = takes === 0 ? "no arguments" : `at most ${takes} argument${takes > 1 ? "s" : ""}`;
  const came = `argument ${takes + surplus + 1} is ${describe(extra[surplus])}`;
  throw new TilemulError("INVALID_ARGUMENT", `${method} takes ${most}, but ${came}`);
}

export function sizes(name: string, value: unknown): Float64Array {
  if (!Array.isArray(value)) throw invalid(name, "an array of sizes, such as [2, 3]", value);
  if (value.length > MAX_AXES)
    throw invalid(name, `an array of at most ${MAX_AXES} axes`, value, `one of ${value.length}`);
  const checked = new Float64Array(value.length);
  // Only a bad size gets a name, since a model's step has hundreds of shapes.
  for (let axis = 0; axis < checked.length; axis++) {
    const item = value[axis];
    checked[axis] = Number.isInteger(item) && item >= 0 ? item : size(`${name}[${axis}]`, item);
  }
  return checked;
}

/** Checks a list of axes or positions, which may be negative. */
export function integers(name: string, value: unknown, expected = "an array of integers"): Float64Array {
  if (!Array.isArray(value)) throw invalid(name, expected, value);
  if (value.length > MAX_AXES) throw invalid(name, `at most ${MAX_AXES} integers`, value, `${value.length} of them`);
  return Float64Array.from(value, (item, at) => integer(`${name}[${at}]`, item));
}

export function oneOf<T extends string>(name: string, value: unknown, allowed: readonly T[]): T | undefined {
  if (value === undefined || allowed.includes(value as T)) return value as T | undefined;
  throw invalid(name, `one of "${allowed.join('", "')}"`, value);
}

export function backendOf(given: Options) {
  return oneOf("backend", given.backend, ["auto", "webgpu", "cpu"]) ?? "auto";
}

export function threadsOf({ threads }: Options): number | undefined {
  if (threads === undefined || (Number.isInteger(threads) && (threads as number) > 0))
    return threads as number | undefined;
  throw invalidNumber("threads", "a positive integer", threads);
}

export function checkWasm(source: unknown): ContextOptions["wasm"] {
  const isSource = ["Undefined", "String", "URL", "ArrayBuffer", "WebAssembly.Module"].includes(kindOf(source));
  if (isSource || ArrayBuffer.isView(source) || source instanceof URL) return source as ContextOptions["wasm"];
  throw invalid("wasm", "a URL, a string, bytes or a WebAssembly.Module", source);
}

export function flag(name: string, value: unknown): boolean {
  if (value !== undefined && typeof value !== "boolean") throw invalid(name, "true or false", value);
  return value ?? false;
}

export function finite(name: string, value: unknown, fallback?: number): number {
  if (value === undefined && fallback !== undefined) return fallback;
  if (typeof value !== "number" || !Number.isFinite(Math.fround(value)))
    throw invalidNumber(name, "a finite f32", value);
  return value;
}

/** Checks the name of one of a table's entries. */
export function keyOf<Key extends string>(name: string, value: unknown, table: Record<Key, unknown>): Key | undefined {
  return value === undefined ? undefined : oneOf(name, value, Object.keys(table) as Key[]);
}
