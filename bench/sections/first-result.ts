// A browser that has just started, from the import to its first results.

import { jobsWithInputs } from "../jobs/inputs.js";
import type { Runner } from "../jobs/job.js";
import type { Name } from "../libraries/library.js";
import { open } from "../libraries/open.js";
import { type Cells, post } from "../report.js";
import { verifier } from "../timing.js";
import { check, cube, type Floats, inputsFor, nameOf, type Pair, type Product } from "../work.js";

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

async function openRunner(name: Name, backend?: "cpu"): Promise<Runner> {
  if (name === "tilemul") {
    const [{ createContext }, { runner }] = await Promise.all([import("tilemul"), import("../jobs/tilemul.js")]);
    return runner(await createContext({ backend }));
  }
  await open(name);
  return (await (name === "TF.js" ? import("../jobs/tfjs.js") : import("../jobs/jax.js"))).run;
}

/** Each example runs once, one after another, on a device that is open. */
export async function firstExamples(name: Name): Promise<void> {
  const jobs = jobsWithInputs();
  const run = await openRunner(name);
  const cells: Cells = {};
  const results: Floats[] = [];
  for (const [job, label, inputs] of jobs) {
    const start = performance.now();
    results.push(await run(job, inputs));
    cells[label] = performance.now() - start;
  }
  const onCpu = await openRunner("tilemul", "cpu");
  for (const [at, [job, , inputs]] of jobs.entries()) {
    const expected = await onCpu(job, inputs);
    check(results[at] as Floats, (index) => expected[index] as number, 1e-3);
  }
  await post({ table: "", label: "", cells });
}
