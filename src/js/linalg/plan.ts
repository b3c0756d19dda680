// What a call comes to once its arguments have been checked: a job, the shapes of its outputs, and its result.

import { TilemulError } from "../error.js";
import type { Stored } from "./factors.js";
import type { Job } from "./instance.js";
import { checkBatchSize, checkSize, isDense, type Operand } from "./operand.js";

/** An output is a number, a vector or a matrix. */
export type Shape = [] | [number] | [number, number];

export interface Plan {
  /** In a batch, this and the shapes are for one matrix. */
  job: Job;
  inputs: Operand[];
  /** A plan with no outputs has its result already. */
  shapes: Shape[];
  /** This counts the matrices of a batch. */
  batch: number | undefined;
  /** Whether outputs take the form `{ data, shape }`. */
  isDense: boolean;
  /** This is about how many multiply-adds a product would do in the same time. */
  work: number;
  /** The job needs these to have been kept. */
  factors?: Stored;
  /** Whether the input is too large for wasm's memory, and so goes a block at a time. */
  isStreamed?: boolean;
  /** Takes each output in the user's form. */
  result(outputs: unknown[]): unknown;
}

/** Checking and copying a value takes about as long as this many multiply-adds, and starting on a matrix this many. */
const WORK_OF_VALUE = 16;
const WORK_OF_MATRIX = 2 ** 13;

const only = (outputs: unknown[]) => outputs[0];

function batchOf(a?: Operand, b?: Operand): number | undefined {
  if (b?.axes !== 3) return a?.axes === 3 ? a.count : undefined;
  if (a?.axes !== 3 || a.count === b.count) return b.count;
  throw new TilemulError(
    "SHAPE_MISMATCH",
    `${b.name} must have ${a.count} matrices, as ${a.name} does, but has ${b.count}`,
  );
}

export function planOf(
  routine: string,
  numbers: Job["numbers"],
  inputs: Operand[],
  shapes: Shape[],
  work: number,
  result: Plan["result"] = only,
  givesDense = isDense(inputs[0] as Operand),
): Plan {
  // The first push to an empty array makes room for many, which shows in the time of a small call.
  const job: Job = { routine, numbers, inputs: new Array(inputs.length), outputs: new Array(shapes.length) };
  const batch = batchOf(inputs[0], inputs[1]);
  let values = 0;
  for (let index = 0; index < inputs.length; index++) {
    const { rows, columns } = inputs[index] as Operand;
    job.inputs[index] = rows * columns;
    values += rows * columns;
  }
  for (let index = 0; index < shapes.length; index++) {
    const shape = shapes[index] as Shape;
    const rows = shape[0] ?? 1;
    const columns = shape[1] ?? 1;
    checkSize("the result", rows, columns);
    if (batch) checkBatchSize("the result", batch, rows, columns, !givesDense);
    job.outputs[index] = rows * columns;
    values += rows * columns;
  }
  const total = (batch ?? 1) * (work + WORK_OF_VALUE * values + WORK_OF_MATRIX);
  return { job, inputs, shapes, batch, isDense: givesDense, work: total, result };
}
