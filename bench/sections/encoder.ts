// A whole encoder, written as a user would write it first: one scope, and no `tune`.

import { createContext } from "tilemul";
import { Encoder, WIDTH } from "../../examples/model/encoder.js";
import { MINILM, MINILM_ONNX } from "../../examples/model/repositories.js";
import { readWeights } from "../../examples/model/safetensors.js";
import { fetchModelFile } from "../../examples/page.js";
import { now } from "../clock.js";
import type { Backend } from "../libraries/library.js";
import { runtime } from "../libraries/ort.js";
import { countRequests } from "../meter.js";
import { type Cells, post } from "../report.js";
import { inTurns } from "../statistics.js";
import { timeCall } from "../timing.js";
import { check, type Floats, generator, tokenIds } from "../work.js";

type Batch = number[][];
type Model = (batch: Batch) => Promise<Floats>;

const TABLE = "all-MiniLM-L6-v2, ms";
const SIZES = [
  [1, 16],
  [1, 128],
  [32, 128],
] as const;

function batchOf(count: number, tokens: number): Batch {
  const next = generator(tokens);
  return Array.from({ length: count }, () => tokenIds(tokens, next));
}

/** Gives 60 batches of 1 to 16 sentences and 9 to 118 tokens, each of a new size, as real text gives. */
const mixedBatches = () => Array.from({ length: 60 }, (_, at) => batchOf(1 + ((at * 7) % 16), 9 + ((at * 37) % 110)));

async function openOwn(backend: Backend): Promise<Model> {
  const context = await createContext(backend === "cpu" ? { backend } : {});
  if (context.info.backend !== backend) throw new Error(context.info.fallbackReason);
  const encoder = new Encoder(context, await readWeights(await fetchModelFile(MINILM, "model.safetensors")));
  await context.sync();
  return (batch) => context.scope(() => encoder.hiddenStates(batch).read());
}

async function openPeer(backend: Backend): Promise<Model> {
  const { ort, executionProviders } = await runtime(backend);
  const graph = await (await fetchModelFile(MINILM_ONNX, "onnx/model.onnx")).arrayBuffer();
  const session = await ort.InferenceSession.create(graph, { executionProviders, logSeverityLevel: 3 });
  return async (batch) => {
    const input = (value: (id: number) => number) =>
      new ort.Tensor(
        BigInt64Array.from(batch.flat(), (id) => BigInt(value(id))),
        [batch.length, Number(batch[0]?.length)],
      );
    const inputs = { input_ids: input((id) => id), attention_mask: input(() => 1), token_type_ids: input(() => 0) };
    return (await session.run(inputs)).last_hidden_state?.data as Floats;
  };
}

/** Gives the time of one pass over the batches, what it asked of the device, and the last token of each result. */
async function pass(model: Model, batches: Batch[]) {
  const [results, start] = [[] as Floats[], now()];
  const { bytes } = await countRequests(async () => {
    for (const batch of batches) results.push((await model(batch)).slice(-WIDTH));
  });
  return { time: now() - start, mebibytes: bytes / 2 ** 20, results };
}

export async function encoder(): Promise<void> {
  const row = (label: string, tilemul = 0, ORT = 0) =>
    post({ table: TABLE, label, cells: { tilemul, ORT, "Speed-up": ORT / tilemul } });
  const [own, peer, batches] = [await openOwn("webgpu"), await openPeer("webgpu"), mixedBatches()];

  // No shader of either library has been compiled yet.
  const [ownFirst, peerFirst] = [await pass(own, batches), await pass(peer, batches)];
  for (const [at, result] of ownFirst.results.entries())
    check(result, (index) => Number(peerFirst.results[at]?.[index]));
  await row("Mixed, first pass", ownFirst.time, peerFirst.time);
  await row("Mixed, first pass: MiB of new buffers", ownFirst.mebibytes, peerFirst.mebibytes);
  await row("Mixed, later", ...(await inTurns([own, peer].map((it) => async () => (await pass(it, batches)).time))));

  for (const [count, tokens] of SIZES) {
    const batch = batchOf(count, tokens);
    const expected = await peer(batch);
    const verify = (result: Floats) => check(result, (index) => expected[index] as number);
    await row(
      `${count} × ${tokens}`,
      ...(await inTurns([own, peer].map((it) => () => timeCall(() => it(batch), verify)))),
    );
  }
}

/** On an ordinary page ORT has one thread, and only serves to check the results. */
export async function cpuEncoder(): Promise<void> {
  const [own, peer] = [await openOwn("cpu"), await openPeer("cpu")];
  const rows = SIZES.map(([count, tokens]): [string, Batch[]] => [`${count} × ${tokens}`, [batchOf(count, tokens)]]);
  for (const [label, batches] of [...rows, ["The first 12 mixed batches", mixedBatches().slice(0, 12)] as const]) {
    const lastOf = async (model: Model) => {
      let last: Floats = new Float32Array();
      for (const batch of batches) last = await model(batch);
      return last;
    };
    const expected = await lastOf(peer);
    const verify = (result: Floats) => check(result, (index) => expected[index] as number);
    const models = crossOriginIsolated ? [own, peer] : [own];
    const [tilemul = 0, ORT = 0] = await inTurns(models.map((it) => () => timeCall(() => lastOf(it), verify)));
    const cells: Cells = ORT ? { tilemul, ORT, "Speed-up": ORT / tilemul } : { "tilemul, not isolated": tilemul };
    await post({ table: `all-MiniLM-L6-v2 on ${navigator.hardwareConcurrency} CPU threads, ms`, label, cells });
  }
}
