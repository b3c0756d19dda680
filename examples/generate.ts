// Greedy generation with SmolLM2-135M-Instruct, from its bf16 weights and from those rounded to q8_0.

import { createContext } from "tilemul";
import { loadLlama } from "./model/llama.js";
import { openModel } from "./model/open.js";
import { SMOLLM } from "./model/repositories.js";
import { fetchModelFile, print } from "./page.js";

const NEW_TOKENS = 24;

const { tokenizer, weights } = await openModel((name) => fetchModelFile(SMOLLM, name));
export const text = "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n";
const prompt = tokenizer.encode(text).ids;

export const answers: number[][] = [];
for (const dtype of [undefined, "q8_0"] as const) {
  using context = await createContext();
  const generate = loadLlama(context, weights, prompt.length + NEW_TOKENS, dtype);
  const ids: number[] = [];
  for await (const id of generate(prompt)) {
    if (id === tokenizer.token_to_id("<|im_end|>")) break;
    ids.push(id);
  }
  answers.push(ids);
  const megabytes = Math.round(context.memory().liveBytes / 1e6);
  print(`${dtype ?? "bf16"}, ${megabytes} MB on ${context.info.backend}: ${tokenizer.decode(ids)}`);
}
