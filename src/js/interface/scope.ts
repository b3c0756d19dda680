// `Context.scope`: disposes of the tensors that a function makes and does not return.

import type { Tensor } from "../types.js";
import { invalid } from "./arguments.js";
import { kindOf } from "./describe.js";
import { stateOf } from "./tensor-state.js";

function reachable(root: unknown): Set<unknown> {
  const found = new Set([root]);
  for (const value of found) {
    if (typeof value !== "object" || value === null) continue;
    const prototype = Object.getPrototypeOf(value);
    if (Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null) {
      for (const inner of Object.values(value)) found.add(inner);
    }
  }
  return found;
}

export class Scopes {
  readonly #onOutermost: (isOpen: boolean) => void;
  readonly #open: Tensor[][] = [];
  /** The promises of reads, which have their values already and need no tensor to live on. */
  readonly #reads = new WeakSet<object>();

  /** `onOutermost` hears when the outermost scope opens, and when it has disposed of its tensors. */
  constructor(onOutermost: (isOpen: boolean) => void) {
    this.#onOutermost = onOutermost;
  }

  noteTensor(tensor: Tensor): void {
    this.#open.at(-1)?.push(tensor);
  }

  noteRead(read: Promise<unknown>): void {
    if (this.#open.length > 0) this.#reads.add(read);
  }

  run<T>(body: () => T): T {
    const expected = "a synchronous function";
    if (typeof body !== "function") throw invalid("scope: body", expected, body);
    if (kindOf(body).startsWith("Async"))
      throw invalid(
        "scope: body",
        expected,
        body,
        "async. Await outside it, as in await context.scope(() => x.read())",
      );
    const made: Tensor[] = [];
    let kept = new Set<unknown>();
    if (this.#open.push(made) === 1) this.#onOutermost(true);
    try {
      const result = body();
      if (kindOf(result) === "Promise" && !this.#reads.has(result as object)) {
        const advice = "Return the reads themselves: await Promise.all(context.scope(() => [a.read(), b.read()]))";
        throw invalid("scope: body", expected, body, `one that returned a promise other than a read's. ${advice}`);
      }
      kept = reachable(result);
      return result;
    } finally {
      this.#open.pop();
      // The function itself would keep all that it refers to alive.
      const name = body.name || String(body);
      for (const tensor of made) {
        if (kept.has(tensor)) this.noteTensor(tensor);
        else stateOf(tensor)?.endWithScope(name);
      }
      if (this.#open.length === 0) this.#onOutermost(false);
    }
  }
}
