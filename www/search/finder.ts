// Embeds sentences with the examples' encoder, and finds those nearest in meaning to a query.

import { type Context, TilemulError } from "tilemul";
import { Encoder, MAX_TOKENS, WIDTH } from "../../examples/model/encoder.js";
import { type Model, openModel } from "../../examples/model/open.js";
import { type Job, nextTask } from "../dom.js";
import type { Files } from "./download.js";

const SHOWN = 5;
/** A batch has this many tokens, padding included. The CPU's are small, so that progress moves and Cancel acts soon. */
const BATCH_TOKENS = { webgpu: 2048, cpu: 256 };

export interface Match {
  sentence: string;
  similarity: number;
}

export class Finder {
  readonly #context: Context;
  readonly #model: Model;
  #encoder: Encoder | undefined;
  /** They outlive an edit of other sentences, and a lost device. */
  readonly #embeddings = new Map<string, Float32Array>();

  private constructor(context: Context, model: Model) {
    this.#context = context;
    this.#model = model;
  }

  static async open(context: Context, files: Files): Promise<Finder> {
    return new Finder(context, await openModel(async (name) => files.get(name) as Blob));
  }

  async find(query: string, sentences: string[], job: Job): Promise<Match[]> {
    try {
      return await this.#find(query, sentences, job);
    } catch (error) {
      if (!(error instanceof TilemulError) || job.signal.aborted) throw error;
      // The weights may have gone with their device, so they are uploaded again.
      this.#encoder?.dispose();
      this.#encoder = undefined;
      await this.#context.sync();
      return this.#find(query, sentences, job);
    }
  }

  #tokens(text: string): number[] {
    const { ids } = this.#model.tokenizer.encode(text);
    return ids.length > MAX_TOKENS ? [...ids.slice(0, MAX_TOKENS - 1), ...ids.slice(-1)] : ids;
  }

  async #find(query: string, sentences: string[], { signal, onProgress }: Job): Promise<Match[]> {
    this.#encoder ??= new Encoder(this.#context, this.#model.weights);
    const [context, encoder, wanted] = [this.#context, this.#encoder, new Set(sentences)];
    for (const known of this.#embeddings.keys()) if (!wanted.has(known)) this.#embeddings.delete(known);

    // Sentences of like length need little padding.
    const missing = sentences
      .filter((text) => !this.#embeddings.has(text))
      .sort((one, other) => other.length - one.length);
    for (let done = 0; done < missing.length; ) {
      const batch = [this.#tokens(missing[done] as string)];
      const count = Math.ceil(BATCH_TOKENS[context.info.backend] / Number(batch[0]?.length));
      batch.push(...missing.slice(done + 1, done + count).map((text) => this.#tokens(text)));
      const values = await context.scope(() => encoder.embed(batch).read());
      for (const row of batch.keys())
        this.#embeddings.set(missing[done++] as string, values.slice(row * WIDTH, (row + 1) * WIDTH));
      onProgress(done / missing.length);
      await nextTask();
      signal.throwIfAborted();
    }

    const table = new Float32Array(sentences.length * WIDTH);
    for (const [row, text] of sentences.entries()) table.set(this.#embeddings.get(text) as Float32Array, row * WIDTH);
    const { values, indices } = await context.scope(() =>
      context.tensor(table, [sentences.length, WIDTH]).search(encoder.embed([this.#tokens(query)]), SHOWN, { signal }),
    );
    return Array.from(indices, (row, rank) => ({
      sentence: sentences[row] as string,
      similarity: values[rank] as number,
    }));
  }
}
