// A real model as llama.cpp quantises it, beside llama.cpp. LLAMA_BIN is the folder of that project's programs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Tokenizer } from "@huggingface/tokenizers";
import { createContext } from "../../dist/index.js";
import { loadLlama } from "../../examples/model/llama.ts";
import { MODEL_FILES, SMOLLM } from "../../examples/model/repositories.ts";
import { ensureModel, MODELS } from "../../scripts/model.ts";

await ensureModel(SMOLLM, [...MODEL_FILES, "config.json"]);
const folder = join(MODELS, SMOLLM);
const outputOf = (program, ...args) => execFileSync(program, args, { encoding: "utf8", stdio: "pipe" });
const convert = (...args) => outputOf(process.env.REFERENCE_PYTHON ?? "python3", "tests/gguf/convert.py", ...args);
const llama = (program, ...args) => outputOf(join(process.env.LLAMA_BIN ?? "", program), ...args);
const json = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
const tokenizer = new Tokenizer(json("tokenizer.json"), json("tokenizer_config.json"));

const GGUF_NAMES = {
  "model.embed_tokens": "token_embd",
  "model.norm": "output_norm",
  "model.layers": "blk",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  "self_attn.o_": "attn_output_",
  "self_attn.": "attn_",
  "mlp.": "ffn_",
  _proj: "",
};
const PROMPTS = ["The capital of Germany is", "One, two, three, four, five,", "She opened the door and turned on the"];

function quantised(mix) {
  const [file, halves] = [join(folder, `${mix}.gguf`), join(folder, "f16.gguf")];
  if (existsSync(file)) return file;
  convert(folder, halves);
  llama("llama-quantize", halves, `${file}.part`, mix);
  rmSync(halves);
  renameSync(`${file}.part`, file);
  return file;
}

for (const mix of ["Q5_K_M", "Q4_K_S"])
  test(`SmolLM2 in ${mix} loads whole, and gives llama.cpp's next token`, async (t) => {
    const file = quantised(mix);
    const [bytes, entries, unused] = [readFileSync(file), JSON.parse(convert(file)), new Set()];
    for (const name in entries) unused.add(name);
    const dtypes = new Set(Object.values(entries).map((entry) => entry.dtype));
    t.diagnostic([...dtypes].join());
    assert(dtypes.has("q5_1"));
    const weights = (context, original) => {
      const name = Object.entries(GGUF_NAMES).reduce((text, pair) => text.replace(...pair), original);
      const { at, size, shape, dtype } = entries[name];
      unused.delete(name);
      return context.fromBytes(bytes.subarray(at, at + size), shape, { dtype });
    };
    const context = await createContext({ backend: "cpu" });
    t.after(() => context.dispose());
    const generate = loadLlama(context, weights, 32, undefined, true);
    assert.deepEqual([...unused], []);
    for (const prompt of PROMPTS) {
      const { value: token } = await generate(tokenizer.encode(prompt).ids).next();
      assert.equal(prompt + tokenizer.decode([token]), llama("llama-simple", "-m", file, "-n", "1", prompt).trimEnd());
    }
  });
