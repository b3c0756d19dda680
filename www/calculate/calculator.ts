import type { Backend, Context } from "tilemul";
import { byId, copyText, type Job, messageOf, nextTask, tell } from "../dom.js";
import { Task } from "../task.js";
import { compute, type Operation, type Result } from "./compute.js";
import { display } from "./display.js";
import { download, MOST_COPIED, toText } from "./export.js";
import { generate } from "./generate.js";
import { Operands } from "./operands.js";
import type { Matrix } from "./parse.js";

const TYPING_PAUSE_MILLISECONDS = 300;

export function startCalculator(context: Promise<Context>): void {
  const [summary, exported] = [byId("summary"), byId("exported")];
  const [source, backend] = [byId<HTMLSelectElement>("source"), byId<HTMLSelectElement>("backend")];
  const task = new Task("calculate", () => (shown ? tell(exported, "Cancelled.") : show(undefined, "Cancelled.")));
  const operands = new Operands(() => {
    clearTimeout(pause);
    pause = window.setTimeout(() => run(), TYPING_PAUSE_MILLISECONDS);
  });
  let operation: Operation = "multiply";
  let shown: Result | undefined;
  let generated: [Matrix, Matrix] | undefined;
  let pause = 0;

  function show(result: Result | undefined, text: string, isError = false): void {
    shown = result;
    byId("output").ariaBusy = "false";
    tell(summary, text, isError);
    tell(exported, "");
    display(result, operands.style);
    byId("exports").hidden = !result;
  }

  /** The visitor's own matrices stay in their boxes while generated ones are in use. */
  async function inputs(job: Job): Promise<[Matrix, Matrix]> {
    const size = Number(source.value);
    byId("own").hidden = size > 0;
    if (size === 0) return operands.read();
    if (generated?.[0].rows !== size) generated = await generate(size, job);
    return generated;
  }

  function run(chosen = operation): void {
    clearTimeout(pause);
    operation = chosen;
    // The old result keeps its place on the page until the new one comes, but is no longer offered.
    shown = undefined;
    byId("output").ariaBusy = "true";
    tell(summary, "Working…");
    task.run(
      async (job) => {
        const [matrices, opened] = [await inputs(job), await context];
        // Lets the browser lay out new text first, which would otherwise count as the operation's time.
        await nextTask();
        const outcome = await compute(opened, chosen, matrices, backend.value as Backend, job);
        job.signal.throwIfAborted();
        show(...outcome);
      },
      (error) => show(undefined, messageOf(error), true),
    );
  }

  function exportWith(write: (result: Result, job: Job) => Promise<void>): void {
    const result = shown;
    if (result)
      task.run(
        (job) => write(result, job),
        (error) => tell(exported, messageOf(error), true),
      );
  }

  byId("multiply").onclick = () => run("multiply");
  byId("add").onclick = () => run("add");
  source.onchange = backend.onchange = () => run();
  byId("calculate").onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run("multiply");
  };
  byId("copy").onclick = () =>
    exportWith(async (result, job) => {
      if (result.values.length > MOST_COPIED)
        throw new Error("This is too much for the clipboard. Download it instead.");
      const text = await (await toText(result, operands.style, "\t", job)).text();
      await copyText(text, exported, "Copied, ready for a spreadsheet.", "Download the result instead.");
    });
  byId("download").onclick = () =>
    exportWith(async (result, job) => {
      tell(exported, "Writing the file…");
      await download(result, operands.style, job);
      tell(exported, "Saved as result.csv.");
    });
  run();
}
