// Keeps sentences in an index of bits and bytes, deletes and adds some, and saves and reopens it.

import { createContext } from "tilemul";
import { CompactIndex } from "./model/compact-index.js";
import { Encoder, WIDTH } from "./model/encoder.js";
import { openModel } from "./model/open.js";
import { MINILM } from "./model/repositories.js";
import { fetchModelFile, print } from "./page.js";

using context = await createContext();
const { tokenizer, weights } = await openModel((name) => fetchModelFile(MINILM, name));
const encoder = new Encoder(context, weights);
const embed = (texts: string[]) => encoder.embed(texts.map((text) => tokenizer.encode(text).ids));

const index = new CompactIndex(context, WIDTH);
function add(texts: string[]): void {
  using embeddings = embed(texts);
  index.add(texts, embeddings);
}
const query = await context.scope(() => embed(["A kitten dozing by the window"]).read());

add(["The cat sleeps on the windowsill.", "Interest rates rose again.", "The train leaves at nine."]);
print(`Nearest, on ${context.info.backend}: ${(await index.search(query, 1))[0]?.id}`);

index.delete(["The cat sleeps on the windowsill."]);
add(["Our puppy naps in the sun.", "Simmer the lentils."]);

const { ids, bits, bytes } = await index.save();
const store = await caches.open("compact");
await store.put("ids", Response.json(ids));
await store.put("bits", new Response(bits));
await store.put("bytes", new Response(bytes));
print(`Saved ${ids.length} sentences in ${bits.length} bytes of bits and ${bytes.length} of bytes.`);

const stored = async (name: string) => (await store.match(name)) as Response;
const reopened = new CompactIndex(context, WIDTH, {
  ids: await (await stored("ids")).json(),
  bits: new Uint8Array(await (await stored("bits")).arrayBuffer()),
  bytes: new Uint8Array(await (await stored("bytes")).arrayBuffer()),
});
print(`Nearest now: ${(await reopened.search(query, 1))[0]?.id}`);
