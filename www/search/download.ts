// The model's files: from the hub the first time, and from the browser's cache after that.

import { HUB, MINILM, MODEL_FILES } from "../../examples/model/repositories.js";
import type { Job } from "../dom.js";

export const MEGABYTES = 91;
const STALL_SECONDS = 20;
const CACHE = "tilemul-model";

export type Files = Map<string, Blob>;

const urlOf = (name: string) => `${HUB}/${MINILM}/resolve/main/${name}`;

/** Gives nothing if some files are missing, or if the page may not keep files. */
export async function savedFiles(): Promise<Files | undefined> {
  try {
    const [cache, files] = [await caches.open(CACHE), new Map<string, Blob>()];
    for (const name of MODEL_FILES) {
      const response = await cache.match(urlOf(name));
      if (!response) return undefined;
      files.set(name, await response.blob());
    }
    return files;
  } catch {
    return undefined;
  }
}

export async function save(files: Files): Promise<void> {
  const cache = await caches.open(CACHE);
  for (const [name, file] of files) await cache.put(urlOf(name), new Response(file));
}

export const forget = (): Promise<boolean> => caches.delete(CACHE);

/** What has come so far outlives a failure, so that the next try goes on from there. */
const pieces = new Map<string, Uint8Array<ArrayBuffer>[]>();
const whole: Files = new Map();

const sizeOf = (chunks: Uint8Array[]) => chunks.reduce((sum, { length }) => sum + length, 0);

async function downloadRest(name: string, signal: AbortSignal, onBytes: (count: number) => void): Promise<Blob> {
  let chunks = pieces.get(name) ?? [];
  const start = sizeOf(chunks);
  const headers: HeadersInit = start > 0 ? { range: `bytes=${start}-` } : {};
  const response = await fetch(urlOf(name), { signal, headers, cache: "no-store" });
  if (response.status === 416) pieces.delete(name);
  if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
  // A server may send the whole file in place of the range.
  if (response.status !== 206) chunks = [];
  pieces.set(name, chunks);
  onBytes(sizeOf(chunks));
  const reader = response.body.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    chunks.push(next.value);
    onBytes(next.value.length);
  }
  pieces.delete(name);
  return new Blob(chunks);
}

export async function download({ signal, onProgress }: Job): Promise<Files> {
  const stall = new AbortController();
  // Some browsers that have all else that this page needs lack AbortSignal.any.
  signal.throwIfAborted();
  signal.addEventListener("abort", () => stall.abort());
  let timer = 0;
  let received = [...whole.values()].reduce((sum, { size }) => sum + size, 0);
  const count = (bytes: number) => {
    received += bytes;
    onProgress(received / MEGABYTES / 1e6);
    clearTimeout(timer);
    timer = window.setTimeout(() => stall.abort(), STALL_SECONDS * 1000);
  };
  try {
    for (const name of MODEL_FILES) {
      count(0);
      if (!whole.has(name)) whole.set(name, await downloadRest(name, stall.signal, count));
    }
    const files = new Map(whole);
    whole.clear();
    return files;
  } catch (error) {
    if (stall.signal.aborted) throw new Error(`nothing came for ${STALL_SECONDS} seconds`);
    throw error instanceof TypeError ? new Error("the connection was refused or cut off") : error;
  } finally {
    clearTimeout(timer);
  }
}
