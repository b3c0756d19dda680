import { byId, copyText, rounded, tell } from "../dom.js";
import { drawChart, duelCard, lapTable, legend } from "./chart.js";
import { type Duel, type Lap, type Report, RUNNERS } from "./course.js";
import { reportText } from "./report.js";

function verdict(laps: Lap[]): string {
  const peak = (among: Lap[]) => among.toSorted((one, other) => other.gflops - one.gflops)[0];
  const [best, plain] = [peak(laps), peak(laps.filter(({ runner }) => runner === "loop"))];
  if (!best || !plain) return "Finished.";
  const ratio = rounded(best.gflops / plain.gflops, 2);
  return `Finished. ${RUNNERS[best.runner]} reached ${rounded(best.gflops)} GFLOP/s, ${ratio} times the plain loop's best.`;
}

export function startRace(): void {
  const [start, stop] = [byId<HTMLButtonElement>("race-start"), byId<HTMLButtonElement>("race-stop")];
  const [progress, status, chart] = [
    byId<HTMLProgressElement>("race-progress"),
    byId("race-status"),
    byId<SVGSVGElement>("chart"),
  ];
  let [laps, duels, facts] = [[] as Lap[], [] as Duel[], [] as string[]];
  let worker: Worker | undefined;
  let isFinished = false;
  const report = () => reportText(facts, laps, duels, isFinished);

  function draw(): void {
    byId("race-results").hidden = laps.length === 0;
    drawChart(chart, laps);
    byId("legend").replaceChildren(...legend(laps));
    byId("race-table").replaceChildren(lapTable(laps));
    byId("duels").replaceChildren(...duels.map(duelCard));
    byId("report").textContent = report();
  }

  /** Focus follows to the button that works, so that the keyboard is never left on a disabled one. */
  function setRunning(running: boolean): void {
    const [on, off] = running ? [stop, start] : [start, stop];
    on.disabled = false;
    if (document.activeElement === off) on.focus();
    off.disabled = true;
    progress.classList.toggle("idle", !running);
  }

  function end(text: string, isError = false): void {
    worker?.terminate();
    worker = undefined;
    setRunning(false);
    tell(status, text, isError);
  }

  start.onclick = () => {
    let remarks = "";
    [laps, duels, facts] = [[], [], []];
    isFinished = false;
    tell(byId("report-status"), "");
    progress.value = 0;
    draw();
    setRunning(true);
    worker = new Worker(new URL("racer.js", import.meta.url), { type: "module" });
    worker.onerror = () => end("The race could not start in a worker.", true);
    worker.onmessage = ({ data, target }: MessageEvent<Report>) => {
      // A worker that has been ended may have messages under way.
      if (target !== worker) return;
      if ("failure" in data) return end(data.failure, true);
      if ("done" in data) {
        progress.value = data.done;
        return tell(status, data.status + remarks);
      }
      if ("lap" in data) laps.push(data.lap);
      if ("duel" in data) duels.push(data.duel);
      if ("fact" in data || "remark" in data) facts.push("fact" in data ? data.fact : data.remark);
      if ("remark" in data) remarks += ` ${data.remark}`;
      isFinished = "finished" in data;
      if (isFinished) end(verdict(laps) + remarks);
      draw();
    };
  };
  stop.onclick = () => end("Stopped.");
  byId("copy-report").onclick = () =>
    copyText(report(), byId("report-status"), "Copied. Nothing was sent anywhere.", "Copy it from below instead.");
  new ResizeObserver(() => drawChart(chart, laps)).observe(chart);
  draw();
}
