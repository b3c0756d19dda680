// How well the tuner does.

import { createContext } from "tilemul";
import { blindfold, now } from "../clock.js";
import { context, force, tunerIdle } from "../libraries/tilemul.js";
import { type Cells, post } from "../report.js";
import { automaticRoundTripTime, kernelTime, timeCall, verifier } from "../timing.js";
import { inputsFor, nameOf, product, type Work } from "../work.js";
import { randomProducts, TABLE } from "./peers.js";

/** The runner merges the rows of the two visits. */
async function everyRow(column: string, tuned: boolean): Promise<void> {
  const row = (table: string, work: Work, time: number) =>
    post({ table, label: nameOf(work), cells: { [column]: time } });
  for (const work of [...TABLE, ...randomProducts(40, 1)]) {
    await row("Tuning: kernel, ms", work, await kernelTime("tilemul", work, inputsFor(work), 200));
  }
  for (const work of TABLE)
    await row("Tuning: round trip, ms", work, await automaticRoundTripTime(work, inputsFor(work), tuned));
}

export async function nameless(): Promise<void> {
  blindfold();
  await everyRow("Nameless", false);
}

export async function tuned(): Promise<void> {
  const gpu = await context();
  const start = now();
  const profile = await gpu.tune();
  await post({ table: "tune()", label: "A new context", cells: { ms: now() - start, Cores: Number(profile.cores) } });
  await everyRow("After tune()", true);

  const restored = await createContext({ backend: "webgpu", profile: await gpu.tune() });
  for (const work of TABLE) {
    if (work.kind === "add") continue;
    const [first, won] = [restored, gpu].map(
      (each) => each.explain({ m: work.m, k: work.k, n: work.n, batch: work.batch }).kernel,
    );
    await post({
      table: "Kernels",
      label: nameOf(work),
      cells: { Tuned: `${won}`, "First call with the profile": `${first}` },
    });
  }
}

/** The tuner's choice beside every forced candidate, by the wall clock, so that it runs on software GPUs too. */
export async function tiles(): Promise<void> {
  const gpu = await createContext({ backend: "webgpu" });
  for (const work of [product(520, 300, 440), product(44, 1400, 900), product(72, 100, 88, 60)]) {
    const { m, k, n, batch } = work;
    const inputs = inputsFor(work);
    const [a, b] = [gpu.tensor(inputs[0], [batch, m, k]), gpu.tensor(inputs[1], [batch, k, n])];
    const run = () => gpu.scope(() => a.matmul(b).read());
    const time = () => timeCall(run, verifier(work, inputs));
    for (let done = 0; done < 2 ** 31; done += batch * m * k * n) await run();
    await tunerIdle(gpu);
    const [chosen = "", splits = 1] = gpu.explain({ m, k, n, batch }).kernel.split(", split-k ");
    const times: [string, number][] = [];
    for (const kernel of force(gpu, {}).filter((name) => name.startsWith("tiled"))) {
      force(gpu, { kernel, splits: Number(splits) });
      times.push([kernel, await time()]);
    }
    force(gpu, {});
    const [best, least] = times.reduce((one, other) => (other[1] < one[1] ? other : one));
    const cells: Cells = {
      Chosen: chosen,
      Best: best,
      "Over the best": (new Map(times).get(chosen) ?? Number.NaN) / least,
    };
    await post({
      table: `The tuner's choice in ${/Firefox/.test(navigator.userAgent) ? "Firefox" : "Chromium"}`,
      label: nameOf(work),
      cells,
    });
  }
}
