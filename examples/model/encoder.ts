// all-MiniLM-L6-v2, a BERT encoder that turns a sentence into 384 numbers.

import type { Context, Tensor } from "tilemul";
import type { Weights } from "./safetensors.js";

export const WIDTH = 384;
const [LAYERS, HEADS, EPSILON] = [6, 12, 1e-12];
/** The model was trained on no more. */
export const MAX_TOKENS = 256;

export class Encoder {
  readonly #context: Context;
  readonly #tensors = new Map<string, Tensor>();

  constructor(context: Context, weights: Weights) {
    this.#context = context;
    const layer = [
      "attention.self.query",
      "attention.self.key",
      "attention.self.value",
      "attention.output.dense",
      "attention.output.LayerNorm",
      "intermediate.dense",
      "output.dense",
      "output.LayerNorm",
    ];
    const modules = Array.from({ length: LAYERS }, (_, index) => layer.map((name) => `encoder.layer.${index}.${name}`));
    const names = [...modules.flat(), "embeddings.LayerNorm"].flatMap((name) => [`${name}.weight`, `${name}.bias`]);
    for (const kind of ["word", "position", "token_type"]) names.push(`embeddings.${kind}_embeddings.weight`);
    for (const name of names) this.#tensors.set(name, weights(context, name));
  }

  /** Gives [sentences, tokens, 384], where shorter sentences are padded. Call it inside a scope. */
  hiddenStates(sentences: number[][]): Tensor {
    const get = (name: string) => this.#tensors.get(name) as Tensor;
    const linear = (x: Tensor, name: string) =>
      x.matmul(get(`${name}.weight`), { transposeB: true, bias: get(`${name}.bias`) });
    const norm = (x: Tensor, name: string) =>
      x.layerNorm({ weight: get(`${name}.LayerNorm.weight`), bias: get(`${name}.LayerNorm.bias`), epsilon: EPSILON });

    const [count, tokens] = [sentences.length, longest(sentences)];
    if (tokens > MAX_TOKENS) throw new RangeError(`a sentence may have ${MAX_TOKENS} tokens, but one has ${tokens}`);
    const mask = this.#context.tensor(
      padded(sentences, () => 0, -Infinity),
      [count, 1, 1, tokens],
    );
    const words = get("embeddings.word_embeddings.weight").gather(padded(sentences, (id) => id, 0));
    const places = get("embeddings.position_embeddings.weight")
      .slice(0, tokens)
      .add(get("embeddings.token_type_embeddings.weight").slice(0, 1));
    let x = norm(words.reshape([count, tokens, WIDTH]).add(places), "embeddings");

    for (let index = 0; index < LAYERS; index++) {
      const layer = `encoder.layer.${index}`;
      const heads = (name: string) =>
        linear(x, `${layer}.attention.self.${name}`).reshape([count, tokens, HEADS, WIDTH / HEADS]);
      const attended = heads("query").attention(heads("key"), heads("value"), { mask }).reshape(x.shape);
      const mixed = norm(linear(attended, `${layer}.attention.output.dense`).add(x), `${layer}.attention.output`);
      const wide = linear(mixed, `${layer}.intermediate.dense`).activate("gelu");
      x = norm(linear(wide, `${layer}.output.dense`).add(mixed), `${layer}.output`);
    }
    return x;
  }

  /** Gives [sentences, 384]: the mean over each sentence's own tokens, at unit length. */
  embed(sentences: number[][]): Tensor {
    return this.#context.scope(() => {
      const isToken = this.#context.tensor(
        padded(sentences, () => 1, 0),
        [sentences.length, longest(sentences), 1],
      );
      return this.hiddenStates(sentences).mul(isToken).sum(1).normalize();
    });
  }

  dispose(): void {
    for (const tensor of this.#tensors.values()) tensor.dispose();
  }
}

const longest = (sentences: number[][]) => Math.max(...sentences.map((ids) => ids.length));

function padded(sentences: number[][], value: (id: number) => number, padding: number): number[] {
  const tokens = longest(sentences);
  return sentences.flatMap((ids) => [...ids.map(value), ...Array(tokens - ids.length).fill(padding)]);
}
