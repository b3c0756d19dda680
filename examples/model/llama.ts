// SmolLM2-135M, a Llama decoder, with a cache of keys and values.

import type { Context, Tensor } from "tilemul";
import type { Weights } from "./safetensors.js";

const [LAYERS, HEADS, KEY_HEADS, SIZE, ROPE_BASE] = [30, 9, 3, 64, 100_000];

/**
 * Uploads the model, and gives a function that continues a prompt with the likeliest tokens.
 * Weights from a GGUF file need `interleaved`, because its converter reorders the rows of the queries and keys.
 */
export function loadLlama(
  context: Context,
  weights: Weights,
  maxTokens: number,
  dtype?: "q8_0" | "q4_0",
  interleaved = false,
) {
  const vector = (name: string) => weights(context, `model.${name}.weight`);
  const matrix = (name: string) => {
    if (!dtype) return vector(name);
    using stored = vector(name);
    const rounded = context.zeros(stored.shape, { dtype });
    rounded.write(stored);
    return rounded;
  };
  // With { dtype: "f16" } it would take half the memory.
  const cache = () => context.zeros([maxTokens, KEY_HEADS, SIZE]);
  const [embeddings, lastNorm] = [matrix("embed_tokens"), vector("norm")];
  const layers = Array.from({ length: LAYERS }, (_, index) => {
    const projection = (name: string) => matrix(`layers.${index}.${name}_proj`);
    return {
      attentionNorm: vector(`layers.${index}.input_layernorm`),
      query: projection("self_attn.q"),
      key: projection("self_attn.k"),
      value: projection("self_attn.v"),
      output: projection("self_attn.o"),
      mlpNorm: vector(`layers.${index}.post_attention_layernorm`),
      gate: projection("mlp.gate"),
      up: projection("mlp.up"),
      down: projection("mlp.down"),
      keys: cache(),
      values: cache(),
    };
  });
  const angle = (index: number) => Math.floor(index / (SIZE / 2)) * ROPE_BASE ** (-(index % (SIZE / 2)) / (SIZE / 2));
  const table = (of: (angle: number) => number) =>
    context.tensor(
      Float32Array.from({ length: (maxTokens * SIZE) / 2 }, (_, index) => of(angle(index))),
      [maxTokens, SIZE / 2],
    );
  const [cosines, sines] = [table(Math.cos), table(Math.sin)];

  /** Gives the token after these, which are at positions `row` and on. */
  function step(ids: number[], row: number): Tensor {
    const tokens = ids.length;
    const [cos, sin] = [cosines.slice(row, row + tokens), sines.slice(row, row + tokens)];
    const linear = (input: Tensor, weight: Tensor) => input.matmul(weight, { transposeB: true });
    let x = embeddings.gather(ids);
    for (const layer of layers) {
      const normed = x.rmsNorm({ weight: layer.attentionNorm });
      const heads = (weight: Tensor, count: number) => linear(normed, weight).reshape([tokens, count, SIZE]);
      const queries = heads(layer.query, HEADS).rope(cos, sin, { interleaved });
      layer.keys.write(heads(layer.key, KEY_HEADS).rope(cos, sin, { interleaved }), { row });
      layer.values.write(heads(layer.value, KEY_HEADS), { row });
      const [keys, values] = [layer.keys.slice(0, row + tokens), layer.values.slice(0, row + tokens)];
      x = x.add(linear(queries.attention(keys, values, { causal: true }).reshape(x.shape), layer.output));
      const input = x.rmsNorm({ weight: layer.mlpNorm });
      x = x.add(linear(linear(input, layer.gate).activate("silu").mul(linear(input, layer.up)), layer.down));
    }
    return linear(x.slice(tokens - 1).rmsNorm({ weight: lastNorm }), embeddings).argmax(-1);
  }

  return async function* generate(prompt: number[]): AsyncGenerator<number> {
    for (let [ids, row] = [prompt, 0]; row + ids.length < maxTokens; ) {
      const [token = 0] = await context.scope(() => step(ids, row).read());
      yield token;
      [ids, row] = [[token], row + ids.length];
    }
  };
}
