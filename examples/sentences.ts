// Embeds a batch of sentences, saves them as a q8_0 index, loads that again, and searches part of it.

import { createContext } from "tilemul";
import { Encoder, WIDTH } from "./model/encoder.js";
import { openModel } from "./model/open.js";
import { MINILM } from "./model/repositories.js";
import { fetchModelFile, print } from "./page.js";

const notes = [
  { year: 2023, text: "The cat sleeps on the warm windowsill all afternoon." },
  { year: 2024, text: "Our puppy naps in the sun." },
  { year: 2024, text: "Interest rates rose again, and mortgages with them." },
  { year: 2024, text: "Simmer the lentils for twenty minutes, then stir in the spinach and a little lemon juice." },
  { year: 2023, text: "The train to Zürich leaves at nine." },
];

using context = await createContext();
const { tokenizer, weights } = await openModel((name) => fetchModelFile(MINILM, name));
const encoder = new Encoder(context, weights);
const embed = (texts: string[]) => encoder.embed(texts.map((text) => tokenizer.encode(text).ids));

export const texts = notes.map(({ text }) => text);
const embedded = embed(texts);
export const embeddings = await embedded.read();

const built = context.zeros(embedded.shape, { dtype: "q8_0" });
built.write(embedded);
const store = await caches.open("notes");
await store.put("index", new Response(await built.readBytes()));

const saved = await ((await store.match("index")) as Response).arrayBuffer();
const index = context.fromBytes(saved, [notes.length, WIDTH], { dtype: "q8_0" });
print(`The index of ${notes.length} sentences is ${saved.byteLength} bytes, on ${context.info.backend}.`);

const filter = Uint8Array.from(notes, ({ year }) => Number(year === 2024));
const { values, indices } = await index.search(embed(["A kitten dozing by the window"]), 2, { filter });
for (const [rank, row] of indices.entries()) print(`${values[rank]?.toFixed(2)} ${texts[row]}`);
