// Passes a matrix through the wasm module, a block of rows at a time.

import type { Progress } from "../../interface/progress.js";
import type { Instance } from "../instance.js";
import { copyBlock, type Operand } from "../operand.js";
import { byRows } from "../run.js";

/** `after` takes the first row and the count of each block, once the routine has run on it. */
export function feedRows(
  instance: Instance,
  routine: string,
  operand: Operand,
  height: number,
  progress: Progress,
  after?: (top: number, count: number) => void,
): Promise<void> {
  return byRows(progress, operand.rows, height, (top, count) => {
    const at = instance.input(0, count * operand.columns);
    copyBlock(operand, top, count, 0, operand.columns, instance.values, at);
    instance.run(routine);
    after?.(top, count);
  });
}
