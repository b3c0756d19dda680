import { openContext } from "../context.js";
import { BACKEND_NAMES, byId, type Job, make, messageOf, onRestore, rounded, tell } from "../dom.js";
import { Task } from "../task.js";
import { textBox } from "../text-box.js";
import { download, forget, MEGABYTES, save, savedFiles } from "./download.js";
// A browser remembers a dynamic import that has failed, so this one is static.
import { Finder, type Match } from "./finder.js";
import { MAX_MEGABYTES, sentencesOf } from "./sentences.js";

const TYPING_PAUSE_MILLISECONDS = 200;
/** A hit shows at most this many letters of each neighbour. */
const CONTEXT = 60;

/** The sentences around a hit are shown too, in case the text was cut in the wrong place. */
function item({ sentence, similarity }: Match, all: string[]): HTMLElement {
  const at = all.indexOf(sentence);
  const [before, after] = [all[at - 1] ?? "", all[at + 1] ?? ""];
  const [lead, tail] = [
    before.length > CONTEXT ? `…${before.slice(-CONTEXT)}` : before,
    after.length > CONTEXT ? `${after.slice(0, CONTEXT)}…` : after,
  ];
  const bar = make("span", "bar");
  bar.style.width = `${Math.max(0, similarity) * 100}%`;
  return make(
    "li",
    "",
    make("span", "passage", `${lead} `, make("mark", "", sentence), ` ${tail}`),
    make("span", "figure", similarity.toFixed(2)),
    bar,
  );
}

export function startSearch(): void {
  const [load, remove, query] = [byId("load"), byId("forget"), byId<HTMLInputElement>("query")];
  const [status, modelStatus] = [byId("search-status"), byId("model-status")];
  const task = new Task("search", () =>
    finder ? show([], "Cancelled. Type to go on.") : tell(modelStatus, "Cancelled."),
  );
  const { box, note } = textBox("passage", {
    megabytes: MAX_MEGABYTES,
    remedy: "Save it as a .txt file.",
    isProse: true,
    onChange: () => searchSoon(true),
  });
  let finder: Finder | undefined;
  let sentences: string[] | undefined;
  let pause = 0;

  function show(matches: Match[], text: string, isError = false): void {
    byId("matches").replaceChildren(...matches.map((match) => item(match, sentences ?? [])));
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
        // The note under the box says what is wrong.
        if (within.length === 0 && box.value.trim() && note.classList.contains("error")) return show([], "");
        if (within.length === 0 || !query.value.trim())
          return show([], within.length > 0 ? "Type what to look for." : "There is no text to search.");
        tell(status, "Working…");
        const start = performance.now();
        const matches = await ready.find(query.value, [...new Set(within)], job);
        const took = `${BACKEND_NAMES[(await openContext()).info.backend]} in ${rounded(performance.now() - start, 2)} ms`;
        if (!job.signal.aborted) show(matches, `Searched on ${took}. The figures are cosine similarity.`);
      },
      (error) => show([], `The search failed: ${messageOf(error)}`, true),
    );
  }

  function searchSoon(isNewText: boolean): void {
    if (isNewText) {
      sentences = undefined;
      if (finder) task.stop();
    }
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
    const context = await openContext().catch((error) => tell(modelStatus, messageOf(error), true));
    if (!context) return;
    const saved = await savedFiles();
    tell(modelStatus, saved ? "Opening…" : "Downloading from huggingface.co…");
    const files = saved ?? (await download(job));
    const opened = await Finder.open(context, files).catch(async () => {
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
  onRestore(() => {
    sentences = undefined;
    search();
  });
}
