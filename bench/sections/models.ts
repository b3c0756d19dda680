// Whole models, and the operations that they need.

import { createContext, type Tensor } from "tilemul";
import { Encoder } from "../../examples/model/encoder.js";
import { loadLlama } from "../../examples/model/llama.js";
import { MINILM, MINILM_ONNX, SMOLLM } from "../../examples/model/repositories.js";
import { readWeights } from "../../examples/model/safetensors.js";
import { fetchModelFile } from "../../examples/page.js";
import { now } from "../clock.js";
import { runtime } from "../libraries/ort.js";
import { context, resident, settle, tunerIdle } from "../libraries/tilemul.js";
import { loadWllama } from "../libraries/wllama.js";
import { peakBytes } from "../meter.js";
import { post } from "../report.js";
import { inTurns, median } from "../statistics.js";
import { timeCall, timeKernel, wake } from "../timing.js";
import { check, type Floats, generator, randomValues } from "../work.js";

const tokenIds = (count: number, next: () => number) =>
  Array.from({ length: count }, () => 1000 + Math.floor(next() * 20_000));

export async function encoder(): Promise<void> {
  const [gpu, { ort, executionProviders }] = [await context(), await runtime("webgpu")];
  const own = new Encoder(gpu, await readWeights(await fetchModelFile(MINILM, "model.safetensors")));
  const graph = await (await fetchModelFile(MINILM_ONNX, "onnx/model.onnx")).arrayBuffer();
  const session = await ort.InferenceSession.create(graph, { executionProviders, logSeverityLevel: 3 });
  for (const [count, tokens] of [
    [1, 16],
    [1, 128],
    [32, 128],
  ] as const) {
    const next = generator(tokens);
    const sentences = Array.from({ length: count }, () => tokenIds(tokens, next));
    const input = (value: (id: number) => number) =>
      new ort.Tensor(
        BigInt64Array.from(sentences.flat(), (id) => BigInt(value(id))),
        [count, tokens],
      );
    const inputs = { input_ids: input((id) => id), attention_mask: input(() => 1), token_type_ids: input(() => 0) };
    const peer = async () => (await session.run(inputs)).last_hidden_state?.data as Floats;
    const expected = await peer();
    const verify = (result: Floats) => check(result, (index) => expected[index] as number);
    const call = () => gpu.scope(() => own.hiddenStates(sentences).read());
    const [tilemul = 0, ORT = 0] = await inTurns([
      () => timeCall(call, verify, () => tunerIdle(gpu)),
      () => timeCall(peer, verify),
    ]);
    await post({
      table: "all-MiniLM-L6-v2, ms",
      label: `${count} × ${tokens} tokens`,
      cells: { tilemul, ORT, "Speed-up": ORT / tilemul },
    });
  }
  own.dispose();
  await session.release();
}

export async function generation(): Promise<void> {
  const [weights, prompt] = [
    await readWeights(await fetchModelFile(SMOLLM, "model.safetensors")),
    tokenIds(32, generator(1)),
  ];
  for (const dtype of [undefined, "q8_0"] as const) {
    using cpu = await createContext({ backend: "cpu" });
    const expected: number[] = [];
    for await (const id of loadLlama(cpu, weights, prompt.length + 4, dtype)(prompt)) expected.push(id);
    using gpu = await createContext({ backend: "webgpu" });
    const [generate, rates] = [loadLlama(gpu, weights, prompt.length + 129, dtype), [] as number[]];
    for (let run = 0; run < 4; run++) {
      const times: number[] = [];
      for await (const id of generate(prompt)) {
        if (id !== (expected[times.length] ?? id)) throw new Error(`token ${times.length} differs from the CPU's`);
        times.push(now());
      }
      if (run === 0) await tunerIdle(gpu);
      else rates.push((1000 * (times.length - 1)) / (Number(times.at(-1)) - Number(times[0])));
    }
    // f16 is the usual 16-bit GGUF.
    await using peer = await loadWllama(weights, dtype ?? "f16");
    const peerRates: number[] = [];
    for (let run = 0; run < 3; run++) {
      const { ids, rate } = await peer.generate(prompt, 129);
      // It rounds its activations, so later tokens may differ.
      if (ids[0] !== expected[0]) throw new Error("wllama's first token differs from the CPU's");
      peerRates.push(rate);
    }
    const cells = { tilemul: median(rates), wllama: median(peerRates), "wllama ran on": peer.isOnGpu ? "GPU" : "CPU" };
    await post({ table: "SmolLM2-135M, tokens a second", label: dtype ?? "bf16", cells });
  }
}

export async function attention(): Promise<void> {
  const gpu = await context();
  for (const [tokens, positions, heads, size] of [
    [2048, 2048, 12, 64],
    [2048, 2048, 8, 128],
    [1, 16_384, 16, 128],
  ] as const) {
    const [q, k, v] = [tokens, positions, positions].map((rows, seed) =>
      gpu.tensor(randomValues(rows * heads * size, seed), [rows, heads, size]),
    ) as [Tensor, Tensor, Tensor];
    const [byQ, byK, byV] = [q, k, v].map((tensor) => tensor.transpose([1, 0, 2])) as [Tensor, Tensor, Tensor];
    const separate = () =>
      gpu.scope(() =>
        byQ
          .matmul(byK, { transposeB: true, alpha: size ** -0.5 })
          .softmax()
          .matmul(byV),
      );
    const expected = await gpu.scope(() => separate().transpose([1, 0, 2]).read());
    const cells = {
      attention: await timeKernel(
        resident([], () => q.attention(k, v)),
        (result) => check(result, (index) => expected[index] as number),
        100,
      ),
      "matmul, softmax, matmul": await timeKernel(resident([q, k, v, byQ, byK, byV], separate), () => {}, 100),
    };
    await post({ table: "Attention: kernel, ms", label: `${tokens} × ${positions}, ${heads} heads of ${size}`, cells });
  }
}

export async function reductions(): Promise<void> {
  const values = randomValues(2 ** 24, 1);
  using x = (await context()).tensor(values, [values.length]);
  for (const [rows, cols, axis] of [
    [1, 2 ** 24, 1],
    [2 ** 22, 4, 1],
    [2 ** 22, 4, 0],
    [4096, 4096, 1],
    [4096, 4096, 0],
  ] as const) {
    const [length, step, gap] = axis === 1 ? [cols, 1, cols] : [rows, cols, 1];
    const known = new Map<number, number>();
    const sumAt = (index: number) => {
      let sum = known.get(index) ?? 0;
      for (let at = known.has(index) ? length : 0; at < length; at++) sum += values[index * gap + at * step] as number;
      known.set(index, sum);
      return sum;
    };
    const view = x.reshape([rows, cols]);
    const sum = await timeKernel(
      resident([view], () => view.sum(axis)),
      (result) => check(result, sumAt),
      50,
    );
    await post({ table: "Sums of 64 MiB: kernel, ms", label: `${rows} × ${cols}, axis ${axis}`, cells: { sum } });
  }
}

export async function neighbours(): Promise<void> {
  // A context of its own, whose pool is empty.
  using gpu = await createContext({ backend: "webgpu" });
  const [rows, size] = [100_000, 64];
  const values = randomValues(rows * size, 1);
  using points = gpu.tensor(values, [rows, size]);
  const distance = (row: number) =>
    Math.hypot(...values.subarray(-size).map((x, at) => x - Number(values[row * size + at])));
  const nearest = Float64Array.from({ length: rows }, (_, row) => distance(row)).sort();
  await wake();
  const call = async () => (await points.search(points, 15, { metric: "l2" })).values.slice(-15);
  const verify = (result: Floats) => check(result, (rank) => nearest[rank] as number);
  const bytes = await peakBytes(() =>
    call()
      .then(() => settle(gpu))
      .then(call),
  );
  const cells = { ms: await timeCall(call, verify, () => settle(gpu)), "MiB beyond the table": bytes / 2 ** 20 };
  await post({ table: "The 15 nearest of every point", label: "100,000 × 64", cells });
}
