// A decoder, token by token.

import { createContext } from "tilemul";
import { loadLlama } from "../../examples/model/llama.js";
import { SMOLLM } from "../../examples/model/repositories.js";
import { readWeights } from "../../examples/model/safetensors.js";
import { fetchModelFile } from "../../examples/page.js";
import { now } from "../clock.js";
import { openFloor } from "../libraries/floor.js";
import { loadWllama } from "../libraries/wllama.js";
import { countRequests } from "../meter.js";
import { post } from "../report.js";
import { median } from "../statistics.js";
import { generator, tokenIds } from "../work.js";

const TOKENS = 129;
const FIRST_TOKENS = 64;
/** A token of this model is about this many operations. */
const FLOOR_DISPATCHES = 420;

export async function generation(): Promise<void> {
  const weights = await readWeights(await fetchModelFile(SMOLLM, "model.safetensors"));
  const [prompt, floor] = [tokenIds(32, generator(1)), await openFloor(FLOOR_DISPATCHES)];
  for (const dtype of ["q8_0", undefined] as const) {
    using cpu = await createContext({ backend: "cpu" });
    const expected: number[] = [];
    for await (const id of loadLlama(cpu, weights, prompt.length + 4, dtype)(prompt)) expected.push(id);
    using gpu = await createContext({ backend: "webgpu" });
    const generate = loadLlama(gpu, weights, prompt.length + TOKENS, dtype);
    await gpu.sync();

    /** Gives the time of the prompt, and the mean time of a token after it, with what each asks of the device. */
    async function run() {
      const tokens = generate(prompt);
      const prompted = now();
      const ids = [(await tokens.next()).value];
      const start = now();
      let early = 0;
      const requests = await countRequests(async () => {
        for await (const id of tokens) if (ids.push(id) === 1 + FIRST_TOKENS) early = (now() - start) / FIRST_TOKENS;
      });
      const time = (now() - start) / (TOKENS - 1);
      if (expected.some((id, index) => id !== ids[index])) throw new Error("a token differs from the CPU's");
      return {
        promptTime: start - prompted,
        early,
        time,
        submits: requests.submits / (TOKENS - 1),
        bindGroups: requests.bindGroups / (TOKENS - 1),
      };
    }
    const first = await run();
    const [later, floors] = [[] as (typeof first)[], [] as number[]];
    for (let turn = 0; turn < 5; turn++) {
      later.push(await run());
      const start = now();
      for (let token = 1; token < TOKENS; token++) await floor();
      floors.push((now() - start) / (TOKENS - 1));
    }
    const time = median(later.map((each) => each.time));
    const cells = {
      "The first prompt": first.promptTime,
      "First 64": first.early,
      Later: time,
      Floor: median(floors),
      "Over the floor": time / median(floors),
      Submits: median(later.map((each) => each.submits)),
      "New bind groups": first.bindGroups,
    };
    await post({ table: "SmolLM2-135M: a token, ms", label: dtype ?? "bf16", cells });
  }
}

export async function wllama(): Promise<void> {
  const weights = await readWeights(await fetchModelFile(SMOLLM, "model.safetensors"));
  const prompt = tokenIds(32, generator(1));
  for (const dtype of ["q8_0", undefined] as const) {
    using cpu = await createContext({ backend: "cpu" });
    const expected = (await loadLlama(cpu, weights, prompt.length + 1, dtype)(prompt).next()).value;
    // f16 is the usual 16-bit GGUF.
    await using peer = await loadWllama(weights, dtype ?? "f16");
    const times: number[] = [];
    for (let run = 0; run < 3; run++) {
      const { ids, rate } = await peer.generate(prompt, TOKENS);
      // It rounds its activations, so later tokens may differ.
      if (ids[0] !== expected) throw new Error("wllama's first token differs from the CPU's");
      times.push(1000 / rate);
    }
    const cells = { wllama: median(times), "wllama ran on": peer.isOnGpu ? "GPU" : "CPU" };
    await post({ table: "SmolLM2-135M: a token, ms", label: dtype ?? "bf16", cells });
  }
}

/** On an ordinary page wllama has one thread, and is left out. */
export async function cpuGeneration(): Promise<void> {
  const weights = await readWeights(await fetchModelFile(SMOLLM, "model.safetensors"));
  const table = `SmolLM2-135M in q8_0 on ${navigator.hardwareConcurrency} CPU threads, ms`;
  // wllama would not read a prompt twice.
  const prompts = [1, 2, 3].map((seed) => tokenIds(32, generator(seed)));
  async function report(name: string, times: number[][]) {
    for (const [index, label] of ["A prompt of 32 tokens", "A token"].entries())
      await post({ table, label, cells: { [name]: median(times.map((pair) => Number(pair[index]))) } });
  }

  using cpu = await createContext({ backend: "cpu" });
  const [generate, times, firstIds] = [loadLlama(cpu, weights, 32 + TOKENS, "q8_0"), [] as number[][], [] as number[]];
  await cpu.sync();
  for (const prompt of prompts) {
    const [tokens, start] = [generate(prompt), now()];
    firstIds.push((await tokens.next()).value);
    const read = now();
    for await (const _ of tokens);
    times.push([read - start, (now() - read) / (TOKENS - 1)]);
  }
  await report(crossOriginIsolated ? "tilemul" : "tilemul, not isolated", times.splice(0));
  if (!crossOriginIsolated) return;

  await using peer = await loadWllama(weights, "q8_0", navigator.hardwareConcurrency);
  for (const prompt of prompts) {
    const { ids, rate, promptRate } = await peer.generate(prompt, TOKENS);
    if (prompt === prompts[0] && ids[0] !== firstIds[0]) throw new Error("wllama's first token differs from ours");
    times.push([32_000 / promptRate, 1000 / rate]);
  }
  await report("wllama", times);
}
