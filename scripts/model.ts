// Keeps copies of models' files in .cache/, which git ignores.

import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { HUB, MODEL_FILES } from "../examples/model/repositories.js";
import { fail, say } from "./shell.js";

/** It has a folder for each repository. */
export const MODELS = ".cache/models";

export async function ensureModel(repository: string, names = MODEL_FILES): Promise<void> {
  for (const name of names) {
    const [file, url] = [join(MODELS, repository, name), `${HUB}/${repository}/resolve/main/${name}`];
    if (existsSync(file)) continue;
    say(`downloading ${url}`);
    const response = await fetch(url);
    if (!response.ok) fail(`the download failed with status ${response.status}`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.part`, new Uint8Array(await response.arrayBuffer()));
    renameSync(`${file}.part`, file);
  }
}
