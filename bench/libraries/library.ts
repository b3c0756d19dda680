import type { Floats, Pair, Search, Work } from "../work.js";

/** Work whose operands are already on the device. */
export interface Resident {
  settle?(): Promise<unknown>;
  /** Queues the work once, and drops the result of the time before. */
  run(): unknown;
  /** Reads the latest result. */
  read(): Promise<Floats>;
  dispose(): unknown;
}

export interface Index {
  /** Goes from an array of queries to the indices of their nearest rows. */
  search(queries: Floats): Promise<ArrayLike<number | bigint>>;
  dispose(): unknown;
}

export interface Library {
  /** Waits for whatever a first call has started in the background. */
  settle?(): Promise<unknown>;
  roundTrip(work: Work): Promise<(inputs: Pair<Floats>) => Promise<Floats>>;
  resident(work: Work, inputs: Pair<Floats>): Promise<Resident>;
  index(search: Search, table: Floats): Promise<Index>;
}

export type Backend = "webgpu" | "cpu";

export const PEERS = ["TF.js", "ORT", "jax-js"] as const;
export const NAMES = ["tilemul", ...PEERS] as const;
export type Name = (typeof NAMES)[number];
