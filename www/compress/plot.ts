// The singular values, on a logarithmic axis, with those in use shaded.

import { makeSvg } from "../dom.js";
import type { Layers } from "./layers.js";

const MARGIN = { left: 56, right: 16, top: 24, bottom: 22 };
/** The axis spans this many powers of ten. Smaller values change no pixel. */
const POWERS = 5;

export function plot(svg: SVGSVGElement, { singularValues: values, total }: Layers, wanted: number): void {
  const k = Math.min(wanted, values.length);
  const { width, height } = svg.getBoundingClientRect();
  const high = Math.ceil(Math.log10(Math.max(values[0] as number, 10 ** POWERS)));
  const x = (index: number) => MARGIN.left + (index / Math.max(1, total - 1)) * (width - MARGIN.left - MARGIN.right);
  const y = (value: number) =>
    MARGIN.top + Math.min(1, (high - Math.log10(value)) / POWERS) * (height - MARGIN.top - MARGIN.bottom);
  const label = (text: string, x: number, y: number, anchor: string) =>
    makeSvg("text", { x, y, "text-anchor": anchor }, text);
  const points = Array.from(values, (value, index) => `${x(index)},${y(value)}`);
  const levels = Array.from({ length: POWERS + 1 }, (_, step) => 10 ** (high - step)).flatMap((level) => [
    makeSvg("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(level), y2: y(level) }),
    label(level.toLocaleString("en", { notation: "compact" }), MARGIN.left - 7, y(level) + 4, "end"),
  ]);
  svg.replaceChildren(
    ...levels,
    makeSvg("polygon", { points: [`${x(0)},${y(0)}`, ...points.slice(0, k), `${x(k - 1)},${y(0)}`].join(" ") }),
    makeSvg("polyline", { points: points.join(" ") }),
    makeSvg("circle", { cx: x(k - 1), cy: y(values[k - 1] as number), r: 5 }),
    label("Singular values, from the largest", 0, 12, "start"),
    label("1", x(0), height - 4, "middle"),
    label(String(total), width - MARGIN.right, height - 4, "middle"),
  );
}
