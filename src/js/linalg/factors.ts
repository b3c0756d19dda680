// The factors that `factor` gives. They are arrays that nothing else can reach, so they need no disposal.

import type { Job } from "./instance.js";

export interface Stored {
  /** An instance of the module knows by this whether it has kept these factors. */
  id: number;
  size: number;
  /** Results take the form of the matrix. */
  isDense: boolean;
  lists: Float64Array[];
  /** This is the determinant, which is infinite if it is out of range, with its sign and its logarithm. */
  determinant: Float64Array;
}

const stored = /* @__PURE__ */ new WeakMap<object, Stored>();
let latestId = 0;

export function newFactors(contents: Omit<Stored, "id">): object {
  // State libraries put no proxy around an object that is frozen.
  const factors = Object.freeze({ [Symbol.toStringTag]: "Factors" });
  stored.set(factors, { ...contents, id: ++latestId });
  return factors;
}

export const storedIn = (value: unknown): Stored | undefined => stored.get(value as object);

/** The first job's output says whether the second is needed. */
export const jobsToKeep = ({ id, lists }: Stored, isKept?: boolean): [Job, Job] => [
  { routine: "has_factors", numbers: [id], inputs: [], outputs: [1], isKept },
  { routine: "keep_factors", numbers: [id], inputs: lists.map(({ length }) => length), outputs: [], isKept },
];
