// The race itself, in a worker: the page stays responsive, and can stop it at any moment.

import { type Context, createContext } from "tilemul";
import { adapterName, messageOf } from "../dom.js";
import { type Report, RUNNERS, type Runner, SIZES } from "./course.js";
import { tuning, weights } from "./duels.js";
import { solving } from "./solving.js";
import { check, randomValues, time } from "./timing.js";

/** A runner leaves when the next size, eight times the work, would take longer than this. */
const LONGEST_MILLISECONDS = 2500;
/** After the first call of a size, the library times its kernels, and calls share the GPU with that. */
const TUNING_MILLISECONDS = 1000;
/** The laps take this share of the progress bar. */
const LAPS_SHARE = 0.75;

const report = (message: Report) => postMessage(message);

/** The loops go in the order that reads memory in sequence, as a careful author would write them. */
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

const contexts = new Map<string, Context>();
const running = new Set<Runner>();

/** A failure costs this part of the race and no more. */
async function attempt(name: string, part: () => Promise<unknown>): Promise<void> {
  await part().catch((error) => report({ remark: `${name} is out: ${messageOf(error).replace(/\.?$/, ".")}` }));
}

async function lap(runner: Runner, a: Float32Array, size: number): Promise<void> {
  const [context, sizes] = [contexts.get(runner), { m: size, k: size, n: size }];
  const run = () => context?.matmul(a, a, sizes) ?? loop(a, a, size);
  running.delete(runner);
  const start = performance.now();
  // The first call of a size may compile a shader, or start workers.
  const error = check(await run(), a, a, size);
  while (runner === "webgpu" && performance.now() - start < TUNING_MILLISECONDS) await run();
  const milliseconds = await time(run);
  const kernel = context?.explain(sizes).kernel ?? "none";
  report({ lap: { runner, size, milliseconds, kernel, error, gflops: (2 * size ** 3) / milliseconds / 1e6 } });
  if (milliseconds * 8 <= LONGEST_MILLISECONDS) running.add(runner);
}

const OPTIONS = {
  webgpu: { backend: "webgpu" },
  cores: { backend: "cpu", threads: navigator.hardwareConcurrency },
  cpu: { backend: "cpu", threads: 1 },
} as const;
// The CPU is always there, so without it there is no library to race. The page then ends this worker.
for (const runner of ["cores", "cpu", "webgpu"] as const) {
  try {
    contexts.set(runner, await createContext(OPTIONS[runner]));
  } catch (error) {
    if (runner !== "webgpu") report({ failure: messageOf(error) });
    report({ remark: "This browser offers no GPU, so only the CPU races." });
    report({ fact: `Why there is no GPU: ${messageOf(error)}` });
  }
}
for (const runner of Object.keys(RUNNERS) as Runner[])
  if (runner === "loop" || contexts.has(runner)) running.add(runner);
const gpu = contexts.get("webgpu");
report({
  fact: `GPU: ${gpu ? `${adapterName(gpu.info.adapter)}, tensors of up to ${gpu.info.maxTensorBytes} bytes` : "none"}`,
});

let tunedSize = 256;
for (const [index, size] of SIZES.entries()) {
  if (running.size === 0) break;
  const a = randomValues(size * size);
  if (running.has("webgpu")) tunedSize = Math.max(256, size / 2);
  for (const runner of [...running]) {
    report({ done: (LAPS_SHARE * index) / SIZES.length, status: `${RUNNERS[runner]} at ${size} × ${size}…` });
    await attempt(RUNNERS[runner], () => lap(runner, a, size));
  }
}

await attempt("The race of tensors", async () => {
  const isOnGpu = await createContext().then((probe) => {
    probe.dispose();
    return probe.info.backend === "webgpu";
  });
  gpu?.dispose();
  const context = await createContext({ backend: isOnGpu ? "webgpu" : "cpu" });
  contexts.set("tensors", context);
  const onProgress = (done: number) => report({ done: LAPS_SHARE + done * 0.15, status: "Tuning…" });
  if (isOnGpu) report({ duel: await tuning(context, tunedSize, onProgress) });
  else if (gpu) report({ remark: "Tuning needs a real GPU." });
  report({ done: 0.9, status: "4-bit weights…" });
  report({ duel: await weights(context) });
});

report({ done: 0.95, status: "Solving equations…" });
await attempt("The race of solvers", async () => report({ duel: await solving() }));

for (const [name, { info }] of contexts) {
  const fallbacks = info.fallbacks.map(({ from, reason }) => `${from}: ${reason}`).join("; ");
  report({ fact: `Self-checks (${name}, ${info.threads} threads): ${fallbacks || "nothing failed or fell back"}` });
}
report({ finished: true });
