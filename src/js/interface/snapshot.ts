// A call sees its inputs as they were when it was made. What it has not read when it returns is copied, within a bound
// that all calls share. Past that bound, a sample tells whether an input has changed.

import { TilemulError } from "../error.js";
import { later } from "../host/timer.js";

const MOST_BYTES = 192 << 20;
/** A copy takes at most this share of the room that is left, so that small inputs still find some after large ones. */
const MOST_SHARE = 7 / 8;
/** A copy this small takes about as much memory as its call does, and so is not counted. */
export const SMALL_BYTES = 4096;
/** A new buffer this large costs several times its copy in page faults, so it is kept for the next call. */
const LEAST_SPARE_BYTES = 128 << 10;
const IDLE_MILLISECONDS = 1000;
const SAMPLES = 1024;
const GOLDEN_RATIO = 0.6180339887498949;

/** This counts the spares too. */
let heldBytes = 0;
let spares: ArrayBuffer[] = [];
let idleTimer: number | undefined;

function dropSpares(): void {
  for (const spare of spares) heldBytes -= spare.byteLength;
  spares = [];
}

/** Gives a buffer of at least this size if there is room. It may hold anything, and must be given back. */
export function borrow(bytes: number): ArrayBuffer | undefined {
  if (bytes <= SMALL_BYTES) return new ArrayBuffer(bytes);
  const place = spares.findIndex(({ byteLength }) => byteLength >= bytes && byteLength < 2 * bytes);
  if (place >= 0) return spares.splice(place, 1)[0];
  const fits = () => bytes <= MOST_SHARE * (MOST_BYTES - heldBytes);
  if (!fits()) dropSpares();
  try {
    const buffer = fits() ? new ArrayBuffer(bytes) : undefined;
    heldBytes += buffer?.byteLength ?? 0;
    return buffer;
  } catch {
    return undefined;
  }
}

export function giveBack(buffer: ArrayBuffer | undefined): void {
  if (!buffer || buffer.byteLength <= SMALL_BYTES) return;
  if (buffer.byteLength < LEAST_SPARE_BYTES) {
    heldBytes -= buffer.byteLength;
    return;
  }
  spares.push(buffer);
  clearTimeout(idleTimer);
  idleTimer = later(dropSpares, IDLE_MILLISECONDS);
}

/** Hashes the first and last values, and others at steps that keep in time with no length of row. */
function hashOf(count: number, valueAt: (index: number) => unknown): number {
  const value = new Float64Array(1);
  const bits = new Int32Array(value.buffer);
  let hash = 0;
  for (let sample = 0; sample < Math.min(count, SAMPLES); sample++) {
    const spread = sample === 1 ? count - 1 : Math.floor(((sample * GOLDEN_RATIO) % 1) * count);
    const found = valueAt(count <= SAMPLES ? sample : spread);
    // NaN may have any bits.
    value[0] = typeof found === "number" && !Number.isNaN(found) ? found : Math.PI;
    for (const word of bits) hash = Math.imul(hash ^ (hash >>> 15) ^ word, 0x2c1b3c6d);
  }
  return hash;
}

/** Samples an input now, and gives a function that throws if it has changed since. */
export function watch(name: string, count: number, valueAt: (index: number) => unknown): () => void {
  const hash = hashOf(count, valueAt);
  return () => {
    if (hashOf(count, valueAt) === hash) return;
    const why = "there was no room to keep a copy of it. Await each call before you change its arrays";
    throw new TilemulError("INVALID_ARGUMENT", `${name} must stay as it was until the call settles, since ${why}`);
  };
}
