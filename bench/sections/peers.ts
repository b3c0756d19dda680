// tilemul beside the peers.

import { open } from "../libraries/open.js";
import { compare, post } from "../report.js";
import { median } from "../statistics.js";
import { automaticRoundTripTime, kernelTime, roundTripTime, verifier } from "../timing.js";
import { cube, generator, inputsFor, nameOf, type Product, product, type Work } from "../work.js";

export const TABLE: Work[] = [
  ...[64, 256, 1024, 2048, 4096].map(cube),
  product(2047, 2049, 2051),
  product(128, 768, 3072),
  product(1, 4096, 4096),
  product(100_000, 384, 1),
  product(64, 65_536, 64),
  product(128, 64, 128, 96),
  { kind: "add", length: 4096 ** 2 },
];

export async function kernels(): Promise<void> {
  for (const work of TABLE) {
    const inputs = inputsFor(work);
    const cells = await compare((name) => kernelTime(name, work, inputs));
    await post({ table: "Kernel, ms", label: nameOf(work), cells });
  }
}

export async function roundTrips(): Promise<void> {
  for (const work of TABLE) {
    const inputs = inputsFor(work);
    const cells = await compare(async (name) =>
      name === "tilemul" ? automaticRoundTripTime(work, inputs) : roundTripTime(await open(name), work, inputs),
    );
    await post({ table: "Round trip, ms", label: nameOf(work), cells });
  }
}

/** Sizes are log-uniform. Half are multiples of 4, as most real ones are, and some products are batches. */
export function randomProducts(count: number, seed: number): Product[] {
  const next = generator(seed);
  const shapes: Product[] = [];
  while (shapes.length < count) {
    const unit = next() < 0.5 ? 4 : 1;
    const [m = 1, k = 1, n = 1] = [0, 1, 2]
      .map(() => Math.floor(2 ** (next() * 15)))
      .map((size) => (size < 4 ? size : size - (size % unit)));
    const batch = next() < 0.25 ? Math.floor(2 ** (1 + next() * 9)) : 1;
    const [work, elements] = [batch * m * k * n, batch * (m * k + k * n + m * n)];
    if ((work > 1e8 || elements > 4e6) && work < 3e10 && elements < 2.5e7) shapes.push(product(m, k, n, batch));
  }
  return shapes;
}

export async function sweep(): Promise<void> {
  for (const work of randomProducts(40, 1)) {
    const inputs = inputsFor(work);
    const cells = await compare((name) => kernelTime(name, work, inputs, 200));
    await post({ table: "Random shapes: kernel, ms", label: nameOf(work), cells });
  }
}

export async function queuing(): Promise<void> {
  const [work, count] = [cube(32), 1024];
  const inputs = inputsFor(work);
  const time = async (name: "tilemul" | "TF.js") => {
    const resident = await (await open(name)).resident(work, inputs);
    resident.run();
    await resident.settle?.();
    const times: number[] = [];
    for (let run = 0; run < 7; run++) {
      const start = performance.now();
      for (let queued = 0; queued < count; queued++) resident.run();
      const read = resident.read();
      times.push((performance.now() - start) / count);
      verifier(work, inputs)(await read);
    }
    resident.dispose();
    return median(times);
  };
  const cells = await compare((name) => time(name as "tilemul" | "TF.js"), ["tilemul", "TF.js"]);
  await post({
    table: "Queuing and submitting one operation, ms",
    label: nameOf(work),
    cells,
  });
}
