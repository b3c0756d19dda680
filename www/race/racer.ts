// The race itself, in a worker: the page stays responsive, and can stop it at any moment.

import { matmul } from "tilemul";
import { messageOf } from "../dom.js";
import { type Report, RUNNERS, type Runner, SIZES } from "./course.js";

/** A runner leaves when the next size, eight times the work, would take longer than this. */
const LONGEST_MILLISECONDS = 2500;
const SAMPLING_MILLISECONDS = 120;

const report = (message: Report) => postMessage(message);

/** In the order that reads memory in sequence, as a careful author would write it. */
function loop(a: Float32Array, b: Float32Array, size: number): Float32Array {
  const c = new Float32Array(size * size);
  for (let row = 0; row < size; row++) {
    for (let i = 0; i < size; i++) {
      const factor = a[row * size + i] as number;
      for (let col = 0; col < size; col++)
        c[row * size + col] = (c[row * size + col] as number) + factor * (b[i * size + col] as number);
    }
  }
  return c;
}

async function time(runner: Runner, a: Float32Array, size: number): Promise<number> {
  const run = () =>
    runner === "loop" ? loop(a, a, size) : matmul(a, a, { m: size, k: size, n: size, backend: runner });
  // The first call of a size may compile a shader.
  const corner = (await run()).at(-1) as number;
  const expected = a.subarray(-size).reduce((sum, value, i) => sum + value * (a[(i + 1) * size - 1] as number), 0);
  if (!(Math.abs(corner - expected) < 1e-2)) throw new Error("its result was wrong");
  const start = performance.now();
  let runs = 0;
  while (performance.now() - start < SAMPLING_MILLISECONDS || runs === 0) {
    await run();
    runs++;
  }
  return (performance.now() - start) / runs;
}

const running = new Set(Object.keys(RUNNERS) as Runner[]);
for (const [index, size] of SIZES.entries()) {
  if (running.size === 0) break;
  const a = new Float32Array(size * size).map(() => Math.random() * 2 - 1);
  for (const [place, runner] of [...running].entries()) {
    report({ done: (index + place / 3) / SIZES.length, status: `${RUNNERS[runner]} at ${size} × ${size}…` });
    try {
      const milliseconds = await time(runner, a, size);
      report({ lap: { runner, size, gflops: (2 * size ** 3) / milliseconds / 1e6 } });
      if (milliseconds * 8 > LONGEST_MILLISECONDS) running.delete(runner);
    } catch (error) {
      running.delete(runner);
      report({ withdrawn: runner, reason: messageOf(error) });
    }
  }
}
report({ finished: true });
