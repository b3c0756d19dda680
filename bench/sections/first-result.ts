// A browser that has just started, from the import to its first products.

import type { Name } from "../libraries/library.js";
import { open } from "../libraries/open.js";
import { type Cells, post } from "../report.js";
import { verifier } from "../timing.js";
import { cube, type Floats, inputsFor, nameOf, type Pair, type Product } from "../work.js";

/** Each library is asked for WebGPU, except that tilemul has its default options. */
async function multiply(name: Name, work: Product, inputs: Pair<Floats>): Promise<Floats> {
  if (name === "tilemul") return (await import("../libraries/tilemul.js")).call(work, inputs, "auto");
  return (await (await open(name)).roundTrip(work))(inputs);
}

export async function firstResult(name: Name): Promise<void> {
  const jobs = [256, 2048].map(cube).map((work) => ({ work, inputs: inputsFor(work) }));
  const [cells, results, start] = [{} as Cells, [] as Floats[], performance.now()];
  for (const { work, inputs } of jobs) {
    results.push(await multiply(name, work, inputs));
    cells[`${results.length > 1 ? "and then " : ""}${nameOf(work)}`] = performance.now() - start;
  }
  for (const [index, { work, inputs }] of jobs.entries()) verifier(work, inputs)(results[index] as Floats);
  await post({ table: "", label: "", cells });
}
