// Speed against size, both on logarithmic axes, and the same figures as a table.

import { make, makeSvg, rounded } from "../dom.js";
import { type Duel, type Lap, RUNNERS, SIZES } from "./course.js";

const MARGIN = { left: 50, right: 18, top: 26, bottom: 38 };

const runnersIn = (laps: Lap[]) =>
  Object.entries(RUNNERS).filter(([runner]) => laps.some((lap) => lap.runner === runner));

/** Draws in the element's own pixels, so that text keeps its size on a phone. */
export function drawChart(svg: SVGSVGElement, laps: Lap[]): void {
  const { width, height } = svg.getBoundingClientRect();
  const powers = laps.map(({ gflops }) => Math.log10(gflops));
  const [low, high] = [Math.floor(Math.min(0, ...powers)), Math.ceil(Math.max(2, ...powers))];
  const x = (size: number) =>
    MARGIN.left + (SIZES.indexOf(size) / (SIZES.length - 1)) * (width - MARGIN.left - MARGIN.right);
  const y = (gflops: number) =>
    MARGIN.top + ((high - Math.log10(gflops)) / (high - low)) * (height - MARGIN.top - MARGIN.bottom);
  const label = (text: string | number, x: number, y: number, anchor: string) =>
    makeSvg("text", { x, y, "text-anchor": anchor }, `${text}`);

  const levels = Array.from({ length: high - low + 1 }, (_, step) => 10 ** (low + step)).flatMap((level) => [
    makeSvg("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(level), y2: y(level) }),
    label(rounded(level), MARGIN.left - 7, y(level) + 4, "end"),
  ]);
  const lines = Object.keys(RUNNERS).map((runner) => {
    const points = laps
      .filter((lap) => lap.runner === runner)
      .map(({ size, gflops }) => ({ cx: x(size), cy: y(gflops), r: 4 }));
    const line = makeSvg("polyline", { points: points.map(({ cx, cy }) => `${cx},${cy}`).join(" ") });
    return makeSvg("g", { class: runner }, line, ...points.map((point) => makeSvg("circle", point)));
  });
  const sizes = SIZES.filter((_, index) => width > 400 || index % 2 === 1).map((size) =>
    label(size, x(size), height - 20, "middle"),
  );
  const titles = [
    label("GFLOP/s (higher is faster)", 0, 12, "start"),
    label("rows and columns", width / 2, height - 2, "middle"),
  ];
  svg.replaceChildren(...levels, ...sizes, ...titles, ...lines);
}

export function lapTable(laps: Lap[]): HTMLElement {
  const runners = runnersIn(laps);
  const speed = (runner: string, size: number) =>
    laps.find((lap) => lap.runner === runner && lap.size === size)?.gflops;
  const rows = SIZES.filter((size) => laps.some((lap) => lap.size === size)).map((size) => {
    const cells = runners
      .map(([runner]) => speed(runner, size))
      .map((gflops) => make("td", "", gflops ? rounded(gflops) : "–"));
    return make("tr", "", make("th", "", `${size}`), ...cells);
  });
  return make(
    "table",
    "",
    make("caption", "", "GFLOP/s"),
    make("tr", "", make("th", "", "Size"), ...runners.map(([runner, name]) => make("th", runner, name))),
    ...rows,
  );
}

export const legend = (laps: Lap[]): HTMLElement[] => runnersIn(laps).map(([runner, name]) => make("li", runner, name));

export function duelCard({ title, work, sides }: Duel): HTMLElement {
  const longest = Math.max(...sides.map(({ milliseconds }) => milliseconds));
  const [before = 0, after = 0] = sides.map(({ milliseconds }) => milliseconds);
  const rows = sides.map(({ name, milliseconds }) => {
    const bar = make("span", "bar");
    bar.style.width = `${(100 * milliseconds) / longest}%`;
    return make("li", "", make("span", "", name), make("span", "figure", `${rounded(milliseconds, 2)} ms`), bar);
  });
  return make(
    "div",
    "duel",
    make("h3", "", title),
    make("p", "note", `Time for ${work}`),
    make("ul", "ranking", ...rows),
    make("p", "note ratio", `The second is ${rounded(before / after, 2)} times as fast as the first.`),
  );
}
