import type { Backend, Context } from "tilemul";
import { byId, make, messageOf, tell } from "../dom.js";
import { compute, type Operation } from "./compute.js";
import { type Result, render, toText } from "./display.js";
import { Operand } from "./operand.js";

const TYPING_PAUSE_MILLISECONDS = 300;

export function startCalculator(context: Promise<Context>): void {
  const [summary, copied, backend] = [byId("summary"), byId("copied"), byId<HTMLSelectElement>("backend")];
  let operation: Operation = "multiply";
  let shown: Result | undefined;
  let [latest, pause] = [0, 0];

  function show(result: Result | undefined, text: string): void {
    shown = result;
    tell(summary, text, !result);
    tell(copied, "");
    byId("result").replaceChildren(...(result ? [render(result)] : []));
    byId("exports").hidden = !result;
  }

  async function run(chosen = operation): Promise<void> {
    clearTimeout(pause);
    operation = chosen;
    const turn = ++latest;
    const [left, right] = [a.read(), b.read()];
    if (!left || !right) return show(undefined, `Matrix ${left ? "B" : "A"} needs mending first.`);
    tell(summary, "Working…");
    // Lets the browser lay out new text first, which would otherwise count as the operation's time.
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    try {
      const outcome = await compute(await context, chosen, left, right, backend.value as Backend);
      if (turn === latest) show(...outcome);
    } catch (error) {
      if (turn === latest) show(undefined, messageOf(error));
    }
  }

  function runSoon(): void {
    clearTimeout(pause);
    pause = window.setTimeout(() => run(), TYPING_PAUSE_MILLISECONDS);
  }

  const [a, b] = [new Operand("a", runSoon), new Operand("b", runSoon)];
  byId("multiply").onclick = () => run("multiply");
  byId("add").onclick = () => run("add");
  backend.onchange = () => run();
  byId("calculate").onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run("multiply");
  };
  byId("generate").onclick = () => {
    for (const operand of [a, b]) operand.generate(Number(byId<HTMLSelectElement>("size").value));
    run();
  };
  byId("copy").onclick = async () => {
    try {
      if (shown) await navigator.clipboard.writeText(toText(shown, "\t"));
      tell(copied, "Copied, ready for a spreadsheet.");
    } catch {
      tell(copied, "The browser refused the clipboard. Download the result instead.", true);
    }
  };
  byId("download").onclick = () => {
    if (!shown) return;
    const href = URL.createObjectURL(new Blob([toText(shown, ",")], { type: "text/csv" }));
    Object.assign(make("a", ""), { href, download: "result.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  run();
}
