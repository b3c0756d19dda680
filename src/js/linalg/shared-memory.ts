// Makes a team's memory, and sees that earlier ones are freed.

import { allocate } from "./failures.js";

/** These count pages. The first is in .cargo/config.toml too. A phone may refuse to reserve all of wasm's 4 GiB. */
const INITIAL_PAGES = 32;
const MAXIMUM_PAGES = [2 ** 16, 2 ** 14];
const MOST_ABANDONED_BYTES = 64 << 20;

let abandonedBytes = 0;

export function abandon(memory: WebAssembly.Memory): void {
  abandonedBytes += memory.buffer.byteLength;
}

/**
 * V8 leaves shared memory out of the count that starts a collection, so a loop of aborted calls would pile up
 * gigabytes. It does count an ordinary array, which takes no real memory while it is untouched.
 */
function promptCollection(): void {
  abandonedBytes = 0;
  allocate((4 * MOST_ABANDONED_BYTES) / Float64Array.BYTES_PER_ELEMENT);
}

export function sharedMemory([maximum, ...smaller] = MAXIMUM_PAGES): WebAssembly.Memory {
  try {
    if (abandonedBytes > MOST_ABANDONED_BYTES) promptCollection();
    return new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum: maximum as number, shared: true });
  } catch (error) {
    if (smaller.length === 0) throw error;
    return sharedMemory(smaller);
  }
}
