// Frees the handle of a tensor that is garbage collected without having been disposed of.

import { nextTask } from "../host/slices.js";
import { liveTensors } from "../loading/runtime.js";
import { type Handle, wasm } from "../loading/wasm.js";

/** Most tensors are disposed of before the program next yields, and registering one costs as much as its operation. */
const MAX_WAITING = 1024;
const MILLISECONDS_BETWEEN_TURNS = 8;

/** The registry holds this, and so learns whether the tensor was disposed of meanwhile. */
export interface Ownership {
  /** This is 0 once it has been freed. */
  handle: Handle;
}

export function free(ownership: Ownership): void {
  if (!ownership.handle) return;
  wasm.free(ownership.handle);
  ownership.handle = 0;
  liveTensors.count--;
}

let registry: FinalizationRegistry<Ownership> | undefined;
const waiting: (object | Ownership)[] = [];

function registerWaiting(): void {
  // Some hosts, such as older workerd, have no registry.
  if (globalThis.FinalizationRegistry) registry ??= new FinalizationRegistry(free);
  for (let at = 0; at < waiting.length; at += 2) {
    const ownership = waiting[at + 1] as Ownership;
    if (ownership.handle) registry?.register(waiting[at] as object, ownership);
  }
  waiting.length = 0;
}

let latestTurn = 0;
let turn: Promise<void> | undefined;

/** The registry reports only between tasks, and a loop that awaits only reads on the CPU would never start one. */
export function letCollect(): Promise<void> | undefined {
  if (performance.now() - latestTurn < MILLISECONDS_BETWEEN_TURNS) return undefined;
  turn ??= nextTask().then(() => {
    latestTurn = performance.now();
    turn = undefined;
  });
  return turn;
}

export function freeWhenCollected(tensor: object, ownership: Ownership): void {
  liveTensors.count++;
  if (waiting.length === 0) queueMicrotask(registerWaiting);
  if (waiting.push(tensor, ownership) >= 2 * MAX_WAITING) registerWaiting();
}
