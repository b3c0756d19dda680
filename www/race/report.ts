// The race as text for a bug report.

import { rounded } from "../dom.js";
import { type Duel, type Lap, RUNNERS, type Timing } from "./course.js";

const figures = ({ milliseconds, kernel, error }: Timing) =>
  `${rounded(milliseconds)} ms, kernel ${kernel}, error ${error.toExponential(1)}`;

export function reportText(facts: string[], laps: Lap[], duels: Duel[], isFinished: boolean): string {
  const byRunner = Object.entries(RUNNERS).flatMap(([runner, name]) =>
    laps
      .filter((lap) => lap.runner === runner)
      .map((lap) => `${name} ${lap.size}³: ${rounded(lap.gflops)} GFLOP/s, ${figures(lap)}`),
  );
  const bySide = duels.flatMap(({ title, work, sides }) =>
    sides.map((side) => `${title}, ${work}, ${side.name}: ${figures(side)}`),
  );
  const machine = [`Browser: ${navigator.userAgent}`, `Cores: ${navigator.hardwareConcurrency}`];
  return [
    isFinished ? "tilemul race" : "tilemul race: a partial report, from before the end",
    ...machine,
    ...facts,
    "",
    "Errors are relative, against f64.",
    ...byRunner,
    ...bySide,
    "",
  ].join("\n");
}
