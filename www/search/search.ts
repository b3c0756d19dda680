import type { Context } from "tilemul";
import { BACKEND_NAMES, byId, type Job, make, messageOf, rounded, tell } from "../dom.js";
import { Task } from "../task.js";
import { textBox } from "../text-box.js";
import { download, forget, MEGABYTES, save, savedFiles } from "./download.js";
import type { Finder, Match } from "./finder.js";
import { MAX_MEGABYTES, sentencesOf } from "./sentences.js";

const TYPING_PAUSE_MILLISECONDS = 200;

function item({ sentence, similarity }: Match): HTMLElement {
  const bar = make("span", "bar");
  bar.style.width = `${Math.max(0, similarity) * 100}%`;
  return make("li", "", make("span", "sentence", sentence), make("span", "figure", similarity.toFixed(2)), bar);
}

export function startSearch(opening: Promise<Context>): void {
  const [load, remove, query] = [byId("load"), byId("forget"), byId<HTMLInputElement>("query")];
  const [status, modelStatus] = [byId("search-status"), byId("model-status")];
  const task = new Task("search", () =>
    finder ? show([], "Cancelled. Type to go on.") : tell(modelStatus, "Cancelled."),
  );
  const { box, note } = textBox("passage", {
    megabytes: MAX_MEGABYTES,
    remedy: "Save it as a .txt file.",
    onChange: () => searchSoon(true),
  });
  let finder: Finder | undefined;
  let sentences: string[] | undefined;
  let pause = 0;

  function show(matches: Match[], text: string, isError = false): void {
    byId("matches").replaceChildren(...matches.map(item));
    tell(status, text, isError);
  }

  function readPassage(): string[] {
    try {
      const found = sentencesOf(box.value);
      tell(note, found.length === 1 ? "1 sentence" : `${found.length.toLocaleString("en")} sentences`);
      return found;
    } catch (error) {
      tell(note, messageOf(error), true);
      return [];
    }
  }

  function search(): void {
    sentences ??= readPassage();
    const [ready, within] = [finder, sentences];
    if (!ready) return;
    task.run(
      async (job) => {
        if (within.length === 0 || !query.value.trim())
          return show([], within.length > 0 ? "Type what to look for." : "There is no text to search.");
        tell(status, "Working…");
        const start = performance.now();
        const matches = await ready.find(query.value, within, job);
        const took = `${BACKEND_NAMES[(await opening).info.backend]} in ${rounded(performance.now() - start, 2)} ms`;
        if (!job.signal.aborted) show(matches, `Searched on ${took}. The figures are cosine similarity.`);
      },
      (error) => show([], `The search failed: ${messageOf(error)}`, true),
    );
  }

  function searchSoon(isNewText: boolean): void {
    if (isNewText) sentences = undefined;
    clearTimeout(pause);
    pause = window.setTimeout(search, TYPING_PAUSE_MILLISECONDS);
  }

  async function offer(): Promise<void> {
    const isSaved = Boolean(await savedFiles());
    load.textContent = finder
      ? "The model is ready"
      : isSaved
        ? "Open the saved model"
        : `Download the model (${MEGABYTES}\u00a0MB)`;
    load.ariaDisabled = String(Boolean(finder));
    remove.hidden = !isSaved;
  }

  async function loadModel(job: Job): Promise<void> {
    const saved = await savedFiles();
    tell(modelStatus, saved ? "Opening…" : "Downloading from huggingface.co…");
    const [files, { Finder }] = await Promise.all([saved ?? download(job), import("./finder.js")]);
    const opened = await Finder.open(await opening, files).catch(async () => {
      if (saved) await forget();
      throw new Error("its files are damaged");
    });
    const isKept =
      saved !== undefined ||
      (await save(files).then(
        () => true,
        () => false,
      ));
    job.signal.throwIfAborted();
    finder = opened;
    tell(
      modelStatus,
      isKept ? "This browser keeps it for your next visit." : "This browser would not keep it for your next visit.",
    );
  }

  // The focus stays wherever the visitor has put it.
  let isLoading = false;
  load.onclick = async () => {
    if (finder || isLoading) return;
    isLoading = true;
    await task.run(loadModel, (error) =>
      tell(modelStatus, `The model did not load: ${messageOf(error)}. Try again.`, true),
    );
    isLoading = false;
    search();
    await offer();
  };
  remove.onclick = async () => {
    await forget();
    load.focus();
    tell(modelStatus, "The saved copy is deleted.");
    await offer();
  };
  query.oninput = () => searchSoon(false);
  offer();
  search();
}
