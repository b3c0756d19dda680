import { Tokenizer } from "@huggingface/tokenizers";
import { MODEL_FILES } from "./repositories.js";
import { readWeights, type Weights } from "./safetensors.js";

export interface Model {
  tokenizer: Tokenizer;
  weights: Weights;
}

export async function openModel(read: (name: string) => Promise<Blob>): Promise<Model> {
  const [vocabulary, settings, weights] = (await Promise.all(MODEL_FILES.map(read))) as [Blob, Blob, Blob];
  const tokenizer = new Tokenizer(JSON.parse(await vocabulary.text()), JSON.parse(await settings.text()));
  return { tokenizer, weights: await readWeights(weights) };
}
