// The two measures: kernel time and round trip.

import type { Context, Tensor } from "tilemul";
import { now } from "./clock.js";
import type { Library, Name, Resident } from "./libraries/library.js";
import { open } from "./libraries/open.js";
import { meter } from "./meter.js";
import { median } from "./statistics.js";
import { check, expectedAt, type Floats, type Pair, type Work } from "./work.js";

const KERNEL_REPEATS = 20;

let load: Promise<() => Promise<void>> | undefined;

async function makeLoad(): Promise<() => Promise<void>> {
  const context = await (await import("tilemul")).createContext({ backend: "webgpu" });
  const { force, tunerIdle } = await import("./libraries/tilemul.js");
  const [a, out] = [0, 1].map(() => context.zeros([2048, 2048])) as Pair<Tensor>;
  a.matmul(a, { out });
  await tunerIdle(context);
  force(context, { paused: true });
  return () => {
    for (let count = 0; count < 16; count++) a.matmul(a, { out });
    return context.sync();
  };
}

/** After idling, a card runs several times slower until it has been busy for a while. */
export async function wake(milliseconds = 500): Promise<void> {
  load ??= makeLoad();
  const work = await load;
  for (const start = now(); now() - start < milliseconds; ) await work();
}

/** The median of 3 runs of 20, in milliseconds each. Checks the result and disposes of the operands. */
export async function timeKernel(
  resident: Resident,
  verify: (result: Floats) => unknown,
  wakeFor = 500,
): Promise<number> {
  try {
    await resident.run();
    await resident.settle?.();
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

/** Gives the wall milliseconds once warm: the median of at least 5 runs, and of up to 51 where they are short. */
export async function timeCall<T>(
  call: () => Promise<T>,
  verify: (result: T) => unknown,
  settle?: () => Promise<unknown>,
): Promise<number> {
  verify(await call());
  // It settles twice, since the first call's parts are sized for an unknown GPU, and so are shapes of their own.
  if (settle) await settle().then(call).then(settle);
  // This is long enough for the engine to optimise a short call.
  for (const start = now(); now() - start < 150; ) await call();
  const times: number[] = [];
  for (let spent = 0; times.length < 5 || (spent < 200 && times.length < 51); spent += times.at(-1) as number) {
    const start = now();
    await call();
    times.push(now() - start);
  }
  return median(times);
}

let automatic: Promise<Context> | undefined;

/** Times a round trip with "auto", on a context of its own. */
export async function automaticRoundTripTime(work: Work, inputs: Pair<Floats>, tuned = false): Promise<number> {
  const [{ createContext }, { settle }] = await Promise.all([import("tilemul"), import("./libraries/tilemul.js")]);
  automatic ??= createContext().then(async (context) => (tuned ? context.tune().then(() => context) : context));
  const context = await automatic;
  const call = () =>
    work.kind === "add"
      ? context.add(...inputs)
      : context.matmul(...inputs, { m: work.m, k: work.k, n: work.n, batch: work.batch });
  return timeCall(call, verifier(work, inputs), () => settle(context));
}

export async function roundTripTime(library: Library, work: Work, inputs: Pair<Floats>): Promise<number> {
  const call = await library.roundTrip(work);
  return timeCall(() => call(inputs), verifier(work, inputs));
}
