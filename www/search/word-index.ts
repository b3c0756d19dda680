// The embedding table as a tensor, and the search of it.

import type { Context, Tensor } from "tilemul";
import { EMBEDDINGS, HUB, openModel, rowsOf, WIDTH } from "../../examples/model/minilm.js";

const SHOWN = 10;

export interface Neighbour {
  word: string;
  similarity: number;
}

export class WordIndex {
  readonly #context: Context;
  readonly #vocabulary: string[];
  readonly #rows: Map<string, number>;
  readonly #values: Float32Array;
  #table: Tensor | undefined;

  private constructor(context: Context, vocabulary: string[], values: Float32Array) {
    this.#context = context;
    this.#vocabulary = vocabulary;
    this.#rows = new Map(vocabulary.map((word, row) => [word, row]));
    this.#values = values;
  }

  static async download(context: Context, onProgress: (done: number) => void): Promise<WordIndex> {
    const { weights, vocabulary } = await openModel(HUB);
    return new WordIndex(context, vocabulary, (await weights(EMBEDDINGS, onProgress)).values);
  }

  /** As the model does: a word that it lacks becomes the longest pieces that it has. */
  tokenise(text: string): number[] {
    const rows: number[] = [];
    for (const word of text
      .toLowerCase()
      .normalize("NFD")
      .replace(/\p{M}/gu, "")
      .match(/[\p{L}\p{N}]+/gu) ?? []) {
      for (let start = 0, end = word.length; end > start; ) {
        const row = this.#rows.get((start > 0 ? "##" : "") + word.slice(start, end));
        if (row !== undefined) rows.push(row);
        [start, end] = row === undefined ? [start, end - 1] : [end, word.length];
      }
    }
    return rows;
  }

  async nearest(tokens: number[]): Promise<Neighbour[]> {
    const context = this.#context;
    this.#table ??= context.scope(() => context.tensor(this.#values, [this.#vocabulary.length, WIDTH]).normalize());
    const table = this.#table;
    try {
      const { values, indices } = await context.scope(() => {
        const ones = context.zeros([tokens.length]).add(1);
        const query = ones.matmul(context.tensor(rowsOf(this.#values, tokens), [tokens.length, WIDTH])).normalize();
        return table.matmul(query).topk(Math.min(this.#vocabulary.length, tokens.length + 5 * SHOWN));
      });
      const found = Array.from(indices, (row, rank) => ({
        row,
        word: this.#vocabulary[row] ?? "",
        similarity: values[rank] ?? 0,
      }));
      return found.filter(({ row, word }) => !tokens.includes(row) && !/^(##|\[)/.test(word)).slice(0, SHOWN);
    } catch (error) {
      // After a lost device, the next search uploads the table again.
      table.dispose();
      this.#table = undefined;
      throw error;
    }
  }
}
