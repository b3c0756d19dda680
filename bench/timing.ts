// The two measures: kernel time and round trip.

import type { Tensor } from "tilemul";
import type { Library, Name, Resident } from "./libraries/library.js";
import { open } from "./libraries/open.js";
import { meter } from "./meter.js";
import { median } from "./statistics.js";
import { check, expectedAt, type Floats, type Pair, type Work } from "./work.js";

const KERNEL_REPEATS = 20;

let load: Promise<() => Promise<void>> | undefined;

async function makeLoad(): Promise<() => Promise<void>> {
  const context = await (await import("tilemul")).createContext({ backend: "webgpu" });
  const [a, out] = [0, 1].map(() => context.zeros([2048, 2048])) as Pair<Tensor>;
  return () => {
    for (let count = 0; count < 16; count++) a.matmul(a, { out });
    return context.sync();
  };
}

/** After idling, a card runs several times slower until it has been busy for a while. */
export async function wake(milliseconds = 500): Promise<void> {
  load ??= makeLoad();
  const work = await load;
  for (const start = performance.now(); performance.now() - start < milliseconds; ) await work();
}

/** The median of 3 runs of 20, in milliseconds each. Checks the result and disposes of the operands. */
export async function timeKernel(
  resident: Resident,
  verify: (result: Floats) => unknown,
  wakeFor = 500,
): Promise<number> {
  try {
    await resident.run();
    verify(await resident.read());
    await wake(wakeFor);
    const times: number[] = [];
    for (let run = 0; run < 3; run++) {
      if (run > 0) await wake(wakeFor / 10);
      const time = await meter(async () => {
        for (let count = 0; count < KERNEL_REPEATS; count++) {
          const pending = resident.run();
          if (pending) await pending;
        }
        await resident.read();
      });
      times.push(time / KERNEL_REPEATS);
    }
    return median(times);
  } finally {
    await resident.dispose();
  }
}

export function verifier(work: Work, inputs: Pair<Floats>, bound?: number): (result: Floats) => number {
  return (result) => check(result, (index) => expectedAt(work, inputs, index), bound);
}

export async function kernelTime(name: Name, work: Work, inputs: Pair<Floats>, wakeFor?: number): Promise<number> {
  return timeKernel(await (await open(name)).resident(work, inputs), verifier(work, inputs), wakeFor);
}

/** Wall milliseconds once warm: the median of at least 5 runs, and of up to 51 where they are short. */
export async function timeCall<T>(call: () => Promise<T>, verify: (result: T) => unknown): Promise<number> {
  verify(await call());
  // Long enough for the engine to optimise a short call.
  for (const start = performance.now(); performance.now() - start < 150; ) await call();
  const times: number[] = [];
  for (let spent = 0; times.length < 5 || (spent < 200 && times.length < 51); spent += times.at(-1) as number) {
    const start = performance.now();
    await call();
    times.push(performance.now() - start);
  }
  return median(times);
}

export async function roundTripTime(library: Library, work: Work, inputs: Pair<Floats>): Promise<number> {
  const call = await library.roundTrip(work);
  return timeCall(() => call(inputs), verifier(work, inputs));
}
