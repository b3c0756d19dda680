import type { Backend } from "tilemul";
import { openContext } from "../context.js";
import { byId, copyText, type Job, make, messageOf, nextTask, onRestore, tell } from "../dom.js";
import { Task } from "../task.js";
import { determinant, eigenvalues, explained, inverted, singularValues, solved } from "./algebra.js";
import { inDoubles, inFloats } from "./arithmetic.js";
import { display, noteOverflow } from "./display.js";
import { decimalMarkFor, download, MOST_COPIED, separatorFor, toText } from "./export.js";
import { generate } from "./generate.js";
import { withoutNoise } from "./noise.js";
import { Operand } from "./operand.js";
import type { Matrix, Reading } from "./parse.js";
import type { Part, Result } from "./result.js";

const TYPING_PAUSE_MILLISECONDS = 300;
/** Each operation is named by its button's id. These take only A. */
const OF_ONE = { inverse: inverted, determinant, eigenvalues, svd: singularValues };
const OPERATIONS = ["multiply", "add", "solve", ...(Object.keys(OF_ONE) as (keyof typeof OF_ONE)[])] as const;
type Operation = (typeof OPERATIONS)[number];

function inF64(operation: Operation, [a, b]: [Matrix, Matrix], job: Job): Promise<Result> {
  if (operation === "multiply" || operation === "add") return inDoubles(operation === "add", a, b, job);
  return operation === "solve" ? solved(a, b, job) : OF_ONE[operation](a, job);
}

/** NumPy prints a vector as a row. B is taken for one where it fits only as a column. */
function isVector(operation: Operation, a: Matrix, b: Matrix): boolean {
  const length = operation === "solve" ? a.rows : operation === "multiply" ? a.cols : 0;
  return length > 1 && b.rows === 1 && b.cols === length;
}

export function startCalculator(): void {
  const [summary, exported] = [byId("summary"), byId("exported")];
  const [source, backend, choice] = ["source", "backend", "part"].map((id) => byId<HTMLSelectElement>(id)) as [
    HTMLSelectElement,
    HTMLSelectElement,
    HTMLSelectElement,
  ];
  const task = new Task("calculate", () =>
    parts ? tell(exported, "Cancelled.") : show({ parts: [], summary: "Cancelled." }),
  );
  const onEdit = () => {
    withdraw();
    pause = window.setTimeout(() => run(), TYPING_PAUSE_MILLISECONDS);
  };
  const operands = ["a", "b"].map((name) => new Operand(name, onEdit));
  /** It is kept in a field, so that the browser puts it back with the others. */
  const operation = byId<HTMLInputElement>("operation");
  const mark = byId<HTMLSelectElement>("decimal-mark");
  let hasChosenMark = false;
  let readings: Reading[] = [];
  /** There are none while the result on the page is out of date. */
  let parts: Part[] | undefined;
  let generated: [Matrix, Matrix] | undefined;
  let pause: number | undefined;
  let running: Promise<void> | undefined;

  function showPart(): void {
    tell(exported, "");
    if (parts) display(parts[choice.selectedIndex], mark.value);
  }

  function show(result: Result, isError = false): void {
    const kept = choice.value;
    parts = result.parts;
    choice.replaceChildren(
      ...parts.map(({ name }) => Object.assign(make("option", "", name), { selected: name === kept })),
    );
    byId("parts").hidden = parts.length < 2;
    byId("exports").hidden = parts.length === 0;
    byId("output").ariaBusy = "false";
    tell(summary, result.summary, isError);
    showPart();
  }

  /** The old result keeps its place on the page until the new one comes, but is no longer offered. */
  function withdraw(): void {
    clearTimeout(pause);
    task.stop();
    [pause, parts] = [undefined, undefined];
    byId("output").ariaBusy = "true";
  }

  /** The visitor's own matrices stay in their boxes while generated ones are in use. */
  async function inputs(count: number, job: Job): Promise<Matrix[]> {
    const size = Number(source.value);
    byId("own").hidden = size > 0;
    byId("backend-choice").hidden = size === 0 || !["multiply", "add"].includes(operation.value);
    if (size > 0) {
      if (generated?.[0].rows !== size) generated = await generate(size, job);
      return generated;
    }
    const used = operands.map((operand) => operand.read()).slice(0, count);
    if (!used.every((reading) => reading !== undefined))
      throw new Error(`See the note under matrix ${used[0] ? "B" : "A"} first.`);
    readings = used;
    if (!hasChosenMark) mark.value = decimalMarkFor(used);
    return used;
  }

  async function compute(chosen: Operation, job: Job): Promise<Result> {
    const [a, b] = (await inputs(chosen in OF_ONE ? 1 : 2, job)) as [Matrix, Matrix];
    // This lets the browser lay out new text first, which would otherwise count as the operation's time.
    await nextTask();
    if (a.values instanceof Float32Array) {
      if (chosen !== "multiply" && chosen !== "add") return inF64(chosen, [a, b], job);
      return inFloats(await openContext(), chosen === "add", a, b, backend.value as Backend, job);
    }
    const isTurned = isVector(chosen, a, b);
    const given = isTurned ? [a, { ...b, rows: b.cols, cols: 1 }] : chosen in OF_ONE ? [a] : [a, b];
    const { parts, summary } = await withoutNoise((own) => inF64(chosen, own as [Matrix, Matrix], job), given, job);
    return { parts, summary: isTurned ? `B was taken as a column. ${summary}` : summary };
  }

  function run(chosen = operation.value as Operation): void {
    withdraw();
    operation.value = chosen;
    for (const id of OPERATIONS) byId(id).ariaPressed = String(id === chosen);
    tell(summary, "Working…");
    running = task.run(
      async (job) => {
        const result = await compute(chosen, job);
        job.signal.throwIfAborted();
        show(result);
      },
      (error) => show({ parts: [], summary: messageOf(explained(error)) }, true),
    );
  }

  /** Waits for the result of what is in the boxes now. */
  async function exportWith(write: (part: Part, job: Job) => Promise<void>): Promise<void> {
    if (pause !== undefined) run();
    await running;
    const part = parts?.[choice.selectedIndex];
    if (part)
      await task.run(
        (job) => write(part, job),
        (error) => tell(exported, messageOf(error), true),
      );
  }

  for (const id of OPERATIONS) byId(id).onclick = () => run(id);
  source.onchange = backend.onchange = () => run();
  choice.onchange = showPart;
  mark.onchange = () => {
    hasChosenMark = true;
    showPart();
  };
  addEventListener("resize", noteOverflow);
  byId("calculate").onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  };
  byId("copy").onclick = () =>
    exportWith(async (part, job) => {
      if (part.values.length > MOST_COPIED) throw new Error("This is too much for the clipboard. Download it instead.");
      const text = await (await toText(part, mark.value, "\t", job)).text();
      await copyText(text, exported, "Copied, ready for a spreadsheet.", "Download the result instead.");
    });
  byId("download").onclick = () =>
    exportWith(async (part, job) => {
      tell(exported, "Writing the file…");
      tell(exported, `Saved as ${await download(part, mark.value, separatorFor(readings, mark.value), job)}.`);
    });
  onRestore(() => run());
}
