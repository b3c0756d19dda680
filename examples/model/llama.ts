// SmolLM2-135M, a Llama decoder, with a cache of keys and values.

import type { Context, Tensor } from "tilemul";
import type { Weights } from "./safetensors.js";

const [LAYERS, HEADS, KEY_HEADS, SIZE, ROPE_BASE] = [30, 9, 3, 64, 100_000];

/** Uploads the model, and gives a function that continues a prompt with the likeliest tokens. */
export function loadLlama(context: Context, weights: Weights, maxTokens: number, dtype?: "q8_0" | "q4_0") {
  const vector = (name: string) => weights(context, `model.${name}.weight`);
  const matrix = (name: string) => {
    if (!dtype) return vector(name);
    using stored = vector(name);
    const rounded = context.zeros(stored.shape, { dtype });
    rounded.write(stored);
    return rounded;
  };
  // With { dtype: "f16" } it would take half the memory, and the values would go in by `write` as the keys do.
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

  /** The token after these, which are at positions `row` and on. It stays on the device. */
  function step(ids: number[] | Tensor, row: number): Tensor {
    let x = embeddings.gather(ids);
    const [tokens = 0, transposeB] = [x.shape[0], true];
    const [cos, sin] = [cosines.slice(row, row + tokens), sines.slice(row, row + tokens)];
    for (const layer of layers) {
      x = context.scope(() => {
        const normed = x.rmsNorm({ weight: layer.attentionNorm });
        const heads = (weight: Tensor, count: number) =>
          normed.matmul(weight, { transposeB }).reshape([tokens, count, SIZE]);
        layer.keys.write(heads(layer.key, KEY_HEADS).rope(cos, sin), { row });
        normed.matmul(layer.value, {
          transposeB,
          out: layer.values.slice(row, row + tokens).reshape([tokens, KEY_HEADS * SIZE]),
        });
        const [keys, values] = [layer.keys.slice(0, row + tokens), layer.values.slice(0, row + tokens)];
        const attended = heads(layer.query, HEADS).rope(cos, sin).attention(keys, values, { causal: true });
        // As a bias, the residual costs no operation of its own.
        const mixed = attended.reshape(x.shape).matmul(layer.output, { transposeB, bias: x });
        const input = mixed.rmsNorm({ weight: layer.mlpNorm });
        const gated = input
          .matmul(layer.gate, { transposeB, activation: "silu" })
          .mul(input.matmul(layer.up, { transposeB }));
        return gated.matmul(layer.down, { transposeB, bias: mixed });
      });
    }
    return x
      .slice(tokens - 1)
      .rmsNorm({ weight: lastNorm })
      .matmul(embeddings, { transposeB })
      .argmax(-1);
  }

  return async function* generate(prompt: number[]): AsyncGenerator<number> {
    let token = context.scope(() => step(prompt, 0));
    try {
      for (let row = prompt.length; row < maxTokens; row++) {
        using latest = token;
        const read = latest.read();
        // The next step is queued before this token arrives, so the GPU never waits for the page.
        token = context.scope(() => step(latest, row));
        yield (await read)[0] as number;
      }
    } finally {
      token.dispose();
    }
  };
}
