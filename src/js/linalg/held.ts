// The operands of a call that must wait, held as they were when it was made.

import { borrow, giveBack, watch } from "../interface/snapshot.js";
import { copyBlock, isSinglePrecision, type Operand, valueAt } from "./operand.js";

export class Held {
  readonly #buffers: ArrayBuffer[] = [];
  readonly #checks: (() => void)[] = [];
  /** The operands that are tensors have their values once this resolves. */
  reading: Promise<unknown> | undefined;

  /** Gives what to read in an operand's place: a copy, if there is room for one. */
  hold(operand: Operand): Operand {
    const { name, columns, tensor } = operand;
    if (tensor) {
      const lists: Float32Array[] = [];
      this.reading = Promise.all([this.reading, tensor.read().then((values) => lists.push(values))]);
      // The call may end for another reason first.
      this.reading.catch(() => {});
      return { ...operand, lists };
    }
    const rows = operand.count * operand.rows;
    const Kind = isSinglePrecision(operand) ? Float32Array : Float64Array;
    const buffer = borrow(Kind.BYTES_PER_ELEMENT * rows * columns);
    if (!buffer) {
      const atIndex = (index: number) => valueAt(operand, Math.floor(index / columns), index % columns);
      this.#checks.push(watch(name, rows * columns, atIndex));
      return operand;
    }
    this.#buffers.push(buffer);
    const copy = new Kind(buffer, 0, rows * columns);
    copyBlock(operand, 0, rows, 0, columns, copy, 0);
    return { ...operand, lists: [copy], isFlat: true, readView: undefined };
  }

  /** Throws if an operand that has no copy has changed, as far as a sample shows. */
  verify(): void {
    for (const check of this.#checks) check();
  }

  release(): void {
    for (const buffer of this.#buffers) giveBack(buffer);
  }
}
