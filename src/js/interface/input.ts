// An input of `matmul` or `add`, held as it was when the call was made.

import { inBatches } from "../host/slices.js";
import type { Values } from "../types.js";
import { borrow, giveBack, SMALL_BYTES, watch } from "./snapshot.js";
import { allocate, checkValues, type Floats, mayBeTooLarge, narrow } from "./values.js";

/** Checking this many takes a few milliseconds. */
const NUMBERS_AT_ONCE = 1 << 19;

export class Input {
  readonly given: Values;
  /** This is what the call reads: the program's own array, or a copy. */
  values: Values;
  readonly #name: string;
  #buffer: ArrayBuffer | undefined;
  #isHeld = false;
  #check: (() => void) | undefined;

  constructor(name: string, value: unknown) {
    this.#name = name;
    this.given = checkValues(name, value);
    this.values = this.given;
  }

  /** Whether the wasm module can read the values, with no check of each. */
  get isReady(): boolean {
    return !mayBeTooLarge(this.values);
  }

  #copyFrom(start: number): Float32Array | undefined {
    const length = this.values.length - start;
    this.#buffer = borrow(4 * length);
    const copy = this.#buffer && new Float32Array(this.#buffer, 0, length);
    if (copy) narrow(this.#name, this.values, start, copy);
    return copy;
  }

  #watch(): void {
    const values = this.values;
    this.#check = watch(this.#name, values.length, (index) => values[index]);
  }

  /** Comes before the call first waits, unless it has started to run. */
  hold(): void {
    if (this.#isHeld) return;
    this.#isHeld = true;
    const copy = this.#copyFrom(0);
    if (copy) this.values = copy;
    else this.#watch();
  }

  /** Comes before a call that has started first waits. Gives a copy of the values that it has not `taken`, if it can. */
  holdRest(taken: number, mayRunAgain: boolean): Float32Array | undefined {
    if (this.#isHeld) return undefined;
    this.#isHeld = true;
    const { length } = this.values;
    // A second attempt reads the input from its start, and a small one costs less to copy than to watch.
    const start = mayRunAgain && 4 * length <= SMALL_BYTES ? 0 : taken;
    const copy = start < length ? this.#copyFrom(start) : undefined;
    if ((start < length && !copy) || (start > 0 && mayRunAgain)) this.#watch();
    if (copy && start === 0) this.values = copy;
    return copy;
  }

  /** Checks values that could not be copied at once. A typed array is converted part by part as it is read. */
  async makeReady(): Promise<void> {
    if (this.isReady) return;
    const { values } = this;
    const isTyped = ArrayBuffer.isView(values);
    const copy = allocate(isTyped ? NUMBERS_AT_ONCE : values.length);
    await inBatches(values.length, NUMBERS_AT_ONCE, (start, count) =>
      narrow(this.#name, values, start, isTyped ? copy.subarray(0, count) : copy.subarray(start, start + count)),
    );
    this.verify();
    if (isTyped) return;
    this.values = copy;
    this.#check = undefined;
  }

  /** The input must be ready. */
  get floats(): Floats {
    return this.values as Floats;
  }

  /** Throws if the program's array has changed, as far as a sample shows. */
  verify(): void {
    this.#check?.();
  }

  release(): void {
    giveBack(this.#buffer);
  }
}
