import type { Name } from "../libraries/library.js";
import { open } from "../libraries/open.js";
import { post } from "../report.js";
import { verifier } from "../timing.js";
import { cube, inputsFor } from "../work.js";

/** In a browser that has just started: from the import to the first product on WebGPU. */
export async function firstResult(name: Name): Promise<void> {
  const work = cube(256);
  const inputs = inputsFor(work);
  const start = performance.now();
  const result = await (await (await open(name)).roundTrip(work))(inputs);
  const time = performance.now() - start;
  verifier(work, inputs)(result);
  await post({ table: "", label: "", cells: { time } });
}
