// An index of embeddings in a bit and a byte for each value. The bits find candidates, and the bytes rank those.

import type { Context, Tensor } from "tilemul";

/** The bits offer this many candidates for each result. */
const OVERSAMPLING = 10;

export interface Saved {
  ids: string[];
  bits: Uint8Array<ArrayBuffer>;
  bytes: Uint8Array<ArrayBuffer>;
}

/** Make it and change it outside any scope, since a scope would dispose of the new tables. */
export class CompactIndex {
  readonly #context: Context;
  readonly #width: number;
  #ids: string[];
  /** These have spare rows past the last id. */
  #tables: [bits: Tensor, bytes: Tensor];

  constructor(context: Context, width: number, saved?: Saved) {
    this.#context = context;
    this.#width = width;
    this.#ids = [...(saved?.ids ?? [])];
    const shape = [this.#ids.length, width];
    this.#tables = [
      context.fromBytes(saved?.bits ?? new Uint8Array(), shape, { dtype: "bit" }),
      context.fromBytes(saved?.bytes ?? new Uint8Array(), shape, { dtype: "i8" }),
    ];
  }

  /** Replaces each table with one that is made from its used rows. */
  #rebuild(make: (used: Tensor) => Tensor): void {
    const [bits, bytes] = this.#tables;
    const count = this.#ids.length;
    this.#tables = this.#context.scope(() => [make(bits.slice(0, count)), make(bytes.slice(0, count))]);
    bits.dispose();
    bytes.dispose();
  }

  /** Takes a row of `embeddings` for each id. */
  add(ids: string[], embeddings: Tensor): void {
    const row = this.#ids.length;
    if (row + ids.length > (this.#tables[0].shape[0] as number)) {
      this.#rebuild((used) => {
        const larger = this.#context.zeros([2 * (row + ids.length), this.#width], { dtype: used.dtype });
        larger.write(used);
        return larger;
      });
    }
    this.#context.scope(() => {
      this.#tables[0].write(embeddings, { row });
      // A cosine ignores a row's scale, so each row can use the whole range of a byte.
      const peaks = embeddings.abs().max(1, { keepDims: true }).maximum(1e-30);
      this.#tables[1].write(embeddings.div(peaks).mul(127), { row });
    });
    this.#ids = this.#ids.concat(ids);
  }

  delete(ids: string[]): void {
    const dropped = new Set(ids);
    const kept = [...this.#ids.keys()].filter((row) => !dropped.has(this.#ids[row] as string));
    this.#rebuild((used) => used.gather(kept, { keepDtype: true }));
    this.#ids = this.#ids.filter((id) => !dropped.has(id));
  }

  async search(query: Float32Array, k: number): Promise<{ id: string; cosine: number }[]> {
    // A view keeps its rows, so the index may change between the two searches.
    const ids = this.#ids;
    using bits = this.#tables[0].slice(0, ids.length);
    using bytes = this.#tables[1].slice(0, ids.length);
    const candidates = await bits.search(query, OVERSAMPLING * k, { metric: "hamming" });
    const { values, indices } = await bytes.search(query, k, { metric: "cosine", filter: candidates.indices });
    return Array.from(indices, (row, rank) => ({ id: ids[row] as string, cosine: values[rank] as number }));
  }

  async save(): Promise<Saved> {
    const ids = this.#ids;
    const reads = this.#context.scope(() => this.#tables.map((table) => table.slice(0, ids.length).readBytes()));
    const [bits, bytes] = (await Promise.all(reads)) as [Saved["bits"], Saved["bytes"]];
    return { ids, bits, bytes };
  }
}
