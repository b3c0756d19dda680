import { byId, rounded, tell } from "../dom.js";
import { drawChart, lapTable } from "./chart.js";
import { type Lap, type Report, RUNNERS } from "./course.js";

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
  let laps: Lap[] = [];
  let worker: Worker | undefined;

  function draw(): void {
    drawChart(chart, laps);
    byId("race-table").replaceChildren(lapTable(laps));
  }

  /** Focus follows to the button that works, so that the keyboard is never left on a disabled one. */
  function setRunning(running: boolean): void {
    const [on, off] = running ? [stop, start] : [start, stop];
    on.disabled = false;
    if (document.activeElement === off) on.focus();
    off.disabled = true;
  }

  function end(text: string, isError = false): void {
    worker?.terminate();
    worker = undefined;
    setRunning(false);
    tell(status, text, isError);
  }

  start.onclick = () => {
    let withdrawals = "";
    laps = [];
    progress.value = 0;
    draw();
    setRunning(true);
    worker = new Worker(new URL("racer.js", import.meta.url), { type: "module" });
    worker.onerror = () => end("The race could not start in a worker.", true);
    worker.onmessage = ({ data }: MessageEvent<Report>) => {
      if ("lap" in data) {
        laps.push(data.lap);
        draw();
      } else if ("withdrawn" in data) {
        withdrawals += ` ${RUNNERS[data.withdrawn]} is out: ${data.reason}.`;
      } else if ("done" in data) {
        progress.value = data.done;
        tell(status, data.status + withdrawals);
      } else {
        progress.value = 1;
        end(verdict(laps) + withdrawals);
      }
    };
  };
  stop.onclick = () => end("Stopped.");
  new ResizeObserver(() => drawChart(chart, laps)).observe(chart);
  draw();
}
