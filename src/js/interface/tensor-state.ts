// What lies behind a tensor's public face: its handle in the wasm module, and its context.

import { TilemulError } from "../error.js";
import type { Handle } from "../loading/wasm.js";
import type { Dtype, Shape, Tensor } from "../types.js";
import { invalid } from "./arguments.js";
import { describe } from "./describe.js";
import { free } from "./finalizer.js";

/** What tensors need of their context. */
export interface Owner {
  readonly scopes: { noteTensor(tensor: Tensor): void; noteRead(read: Promise<unknown>): void };
  checkOpen(): void;
  /** Keeps the device until the promise settles. */
  hold<T>(work: () => Promise<T>): Promise<T>;
  noteSuccess(): void;
  backend(): "webgpu" | "cpu";
  /** Makes a tensor, of f32 by default, from values that need no check. */
  upload(values: Float32Array | Int8Array, shape: Shape, dtype?: Dtype): Handle;
  wrap(handle: Handle): Tensor;
}

/**
 * A tensor has a function under this key that gives its state. State libraries put objects in a `Proxy`, through which
 * no private field can be reached, and they leave functions alone.
 */
export const STATE: unique symbol = /* @__PURE__ */ Symbol("state");

export function stateOf(value: unknown): TensorState | undefined {
  return (value as { [STATE]?: () => TensorState } | undefined)?.[STATE]?.();
}

/** Gives the handle of an argument, which must be a live tensor of this context. */
export function operandOf(owner: Owner, name: string, value: unknown, expected = "a tensor"): Handle {
  const state = stateOf(value);
  if (!state) {
    const isData = Array.isArray(value) || ArrayBuffer.isView(value);
    throw invalid(name, expected, value, describe(value, isData && `Make one with context.tensor(${name})`));
  }
  if (state.owner !== owner) {
    const came = `of another context. Copy it with context.tensor(await ${name}.read(), ${name}.shape)`;
    throw invalid(name, "a tensor of the same context", value, came);
  }
  return state.live(name);
}

function disposalBy(scope: string | undefined): string {
  if (scope === undefined) return "by dispose() or using";
  const body = scope.replace(/\s+/g, " ").replace(/^(.{60}).+/, "$1…");
  return `at the end of scope(${body}), which made it. To keep it, return it from there, alone or in an array or a plain object`;
}

export class TensorState {
  readonly owner: Owner;
  /** This is 0 once the tensor has been disposed of. */
  handle: Handle;
  /** If a scope has disposed of the tensor, this is the name or the source of that scope's function. */
  #scope: string | undefined;

  constructor(owner: Owner, handle: Handle) {
    this.owner = owner;
    this.handle = handle;
  }

  live(name = "the tensor"): Handle {
    if (!this.handle) throw new TilemulError("DISPOSED", `${name} has been disposed of ${disposalBy(this.#scope)}`);
    this.owner.checkOpen();
    return this.handle;
  }

  endWithScope(scope: string): void {
    if (this.handle) this.#scope = scope;
    free(this);
  }

  operand(name: string, value: unknown, expected?: string): Handle {
    return operandOf(this.owner, name, value, expected);
  }

  optional(name: string, value: unknown): Handle {
    return value === undefined ? 0 : this.operand(name, value);
  }

  /** An operation that was given `out` makes no tensor. */
  result(handle: Handle, out?: unknown): Tensor {
    return handle ? this.owner.wrap(handle) : (out as Tensor);
  }

  read<T>(start: () => Promise<T>): Promise<T> {
    const read = this.owner.hold(async () => {
      const values = await start();
      this.owner.noteSuccess();
      return values;
    });
    this.owner.scopes.noteRead(read);
    return read;
  }
}
