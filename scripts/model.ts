// Keeps a copy of the examples' model in .cache/, which git ignores.

import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HUB } from "../examples/model/minilm.js";
import { fail, say } from "./shell.js";

const FOLDER = ".cache/all-MiniLM-L6-v2";

export async function ensureModel(): Promise<string> {
  mkdirSync(FOLDER, { recursive: true });
  for (const name of ["vocab.txt", "model.safetensors"]) {
    const file = join(FOLDER, name);
    if (existsSync(file)) continue;
    say(`downloading ${HUB}${name}`);
    const response = await fetch(HUB + name);
    if (!response.ok) fail(`the download failed with status ${response.status}`);
    writeFileSync(`${file}.part`, new Uint8Array(await response.arrayBuffer()));
    renameSync(`${file}.part`, file);
  }
  return FOLDER;
}
