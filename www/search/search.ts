import type { Context } from "tilemul";
import { BACKEND_NAMES, byId, make, messageOf, rounded, tell } from "../dom.js";
import { type Neighbour, WordIndex } from "./word-index.js";

function item({ word, similarity }: Neighbour): HTMLElement {
  const bar = make("span", "bar");
  bar.style.width = `${Math.max(0, similarity) * 100}%`;
  return make("li", "", make("span", "word", word), bar, make("span", "note", similarity.toFixed(2)));
}

export function startSearch(opening: Promise<Context>): void {
  const [button, progress] = [byId<HTMLButtonElement>("fetch"), byId<HTMLProgressElement>("fetch-progress")];
  const [query, status, list] = [byId<HTMLInputElement>("query"), byId("search-status"), byId("neighbours")];
  let latest = 0;

  async function search(context: Context, index: WordIndex): Promise<void> {
    const [turn, tokens, start] = [++latest, index.tokenise(query.value), performance.now()];
    try {
      const found = tokens.length > 0 ? await index.nearest(tokens) : [];
      if (turn !== latest) return;
      const took = `Searched on ${BACKEND_NAMES[context.info.backend]} in ${rounded(performance.now() - start, 2)} ms.`;
      list.replaceChildren(...found.map(item));
      tell(status, tokens.length > 0 ? `${took} The figures are cosine similarity.` : "Type an English word or two.");
    } catch (error) {
      tell(status, `The search failed: ${messageOf(error)}`, true);
    }
  }

  button.onclick = async () => {
    button.disabled = true;
    tell(status, "Downloading from huggingface.co…");
    try {
      const context = await opening;
      const index = await WordIndex.download(context, (done) => {
        progress.value = done;
      });
      byId("fetching").hidden = true;
      query.disabled = false;
      query.oninput = () => search(context, index);
      query.focus();
      await search(context, index);
    } catch (error) {
      button.disabled = false;
      tell(status, `The download failed: ${messageOf(error)}. Check the connection and try again.`, true);
    }
  };
}
