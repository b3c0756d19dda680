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

export async function download({ signal, onProgress }: Job): Promise<Files> {
  const [stall, files] = [new AbortController(), new Map<string, Blob>()];
  // Some browsers that have all else that this page needs lack AbortSignal.any.
  signal.throwIfAborted();
  signal.addEventListener("abort", () => stall.abort());
  let [timer, received] = [0, 0];
  const count = (bytes: number) => {
    received += bytes;
    onProgress(Math.min(1, received / MEGABYTES / 1e6));
    clearTimeout(timer);
    timer = window.setTimeout(() => stall.abort(), STALL_SECONDS * 1000);
  };
  try {
    for (const name of MODEL_FILES) {
      count(0);
      const response = await fetch(urlOf(name), { signal: stall.signal, cache: "no-store" });
      if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
      const [reader, chunks] = [response.body.getReader(), [] as Uint8Array<ArrayBuffer>[]];
      for (let next = await reader.read(); !next.done; next = await reader.read()) {
        chunks.push(next.value);
        count(next.value.length);
      }
      files.set(name, new Blob(chunks));
    }
    return files;
  } catch (error) {
    if (stall.signal.aborted) throw new Error(`nothing came for ${STALL_SECONDS} seconds`);
    throw error instanceof TypeError ? new Error("the connection was refused or cut off") : error;
  } finally {
    clearTimeout(timer);
  }
}
