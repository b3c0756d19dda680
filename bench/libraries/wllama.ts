// SmolLM2-135M in wllama, which is llama.cpp for browsers, from the same weights as the example's.

import { Wllama } from "@wllama/wllama";
import { createContext, type Tensor } from "tilemul";
import type { Weights } from "../../examples/model/safetensors.js";
import { ggufFile } from "./gguf-file.js";

const [LAYERS, SIZE, VOCABULARY] = [30, 64, 49_152];
const USER_DEFINED = 4;
/** Each token spells its own id, so no tokenizer is needed. */
const spell = (id: number) => `<${id}>`;
const METADATA = {
  "general.architecture": "llama",
  "llama.block_count": LAYERS,
  "llama.context_length": 8192,
  "llama.embedding_length": 576,
  "llama.feed_forward_length": 1536,
  "llama.attention.head_count": 9,
  "llama.attention.head_count_kv": 3,
  "llama.attention.layer_norm_rms_epsilon": 1e-5,
  "tokenizer.ggml.model": "llama",
  "tokenizer.ggml.tokens": Array.from({ length: VOCABULARY }, (_, id) => spell(id)),
  "tokenizer.ggml.token_type": new Int32Array(VOCABULARY).fill(USER_DEFINED),
  "tokenizer.ggml.add_bos_token": false,
};
const LAYER_NAMES = {
  attn_norm: "input_layernorm",
  attn_q: "self_attn.q_proj",
  attn_k: "self_attn.k_proj",
  attn_v: "self_attn.v_proj",
  attn_output: "self_attn.o_proj",
  ffn_norm: "post_attention_layernorm",
  ffn_gate: "mlp.gate_proj",
  ffn_up: "mlp.up_proj",
  ffn_down: "mlp.down_proj",
};

async function convert(weights: Weights, dtype: "f16" | "q8_0"): Promise<Blob> {
  using cpu = await createContext({ backend: "cpu" });
  const tensors = new Map<string, Tensor>();
  const put = (name: string, source: string) => {
    using stored = weights(cpu, `model.${source}.weight`);
    const tensor = cpu.zeros(stored.shape, { dtype: stored.shape.length > 1 ? dtype : "f32" });
    const [rows = 0, cols = 0] = stored.shape;
    // llama.cpp rotates neighbours, where the checkpoint rotates the halves of a head.
    const interleaved = () => stored.reshape([rows / SIZE, 2, SIZE / 2, cols]).transpose([0, 2, 1, 3]);
    cpu.scope(() => tensor.write(/attn_[qk]/.test(name) ? interleaved().reshape(stored.shape) : stored));
    tensors.set(`${name}.weight`, tensor);
  };
  put("token_embd", "embed_tokens");
  put("output_norm", "norm");
  for (let layer = 0; layer < LAYERS; layer++)
    for (const [name, source] of Object.entries(LAYER_NAMES)) put(`blk.${layer}.${name}`, `layers.${layer}.${source}`);
  return await ggufFile(METADATA, tensors);
}

/** `generate` gives the greedy tokens, and how many it read and made each second. */
export async function loadWllama(weights: Weights, dtype: "f16" | "q8_0", cpuThreads?: number) {
  let isOnGpu = false;
  const note = (...parts: unknown[]) => {
    isOnGpu ||= /WebGPU.* model buffer size/.test(parts.join());
  };
  const logger = { debug: note, log: note, warn: note, error: note };
  const wllama = new Wllama({ default: "/peers/wllama.wasm" }, { logger, skipVersionCheck: true });
  const options = { n_ctx: 256, n_parallel: 1, rope_freq_base: 100_000 };
  const onCpu = cpuThreads ? { n_threads: cpuThreads, n_gpu_layers: 0 } : {};
  await wllama.loadModel([await convert(weights, dtype)], { ...options, ...onCpu });
  return {
    isOnGpu,
    async generate(prompt: number[], count: number) {
      const options = { prompt: prompt.map(spell).join(""), max_tokens: count, temperature: 0, ignore_eos: true };
      const { choices, timings } = await wllama.createCompletion(options);
      const ids = (choices[0]?.text.match(/\d+/g) ?? []).map(Number);
      return { ids, rate: Number(timings?.predicted_per_second), promptRate: Number(timings?.prompt_per_second) };
    },
    [Symbol.asyncDispose]: () => wllama.exit(),
  };
}
