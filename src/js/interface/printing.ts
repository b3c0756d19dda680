// A tensor's values as text.

import type { Shape, Tensor } from "../types.js";
import { countOf } from "./shaped.js";

/** A longer axis shows only so many items at each end. */
const LONGEST_WHOLE = 10;
const EDGE = 3;

const isCut = (length: number) => length > LONGEST_WHOLE;

/** Reads only the values that are shown, so a table of any size prints at once. */
export function readEdges(tensor: Tensor): Promise<Float32Array> {
  let shown = tensor;
  try {
    for (const [axis, length] of tensor.shape.entries()) {
      if (!isCut(length)) continue;
      const edges = Array.from({ length: 2 * EDGE }, (_, at) => (at < EDGE ? at : length - 2 * EDGE + at));
      const whole = shown;
      shown = whole.gather(edges, { axis });
      if (whole !== tensor) whole.dispose();
    }
    return shown.read();
  } finally {
    if (shown !== tensor) shown.dispose();
  }
}

/** Gives the fewest digits that tell a value from the other f32. */
function textOf(value: number): string {
  let digits = 1;
  while (digits < 9 && Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  return String(Number.isInteger(value) && Math.abs(value) < 1e9 ? value : Number(value.toPrecision(digits)));
}

/** Lays out what `readEdges` gave, with the columns in line. */
export function layOut(values: Float32Array, shape: Shape): string {
  const texts = Array.from(values, textOf);
  const width = texts.reduce((most, text) => Math.max(most, text.length), 0);
  let next = 0;
  function along(axis: number): string {
    const length = shape[axis];
    if (length === undefined) return String(texts[next++]).padStart(width);
    const items = Array.from({ length: isCut(length) ? 2 * EDGE : length }, () => along(axis + 1));
    if (isCut(length)) items.splice(EDGE, 0, "…");
    const breaks = "\n".repeat(Math.min(shape.length - 1 - axis, 2));
    return `[${items.join(`,${breaks}${" ".repeat(breaks ? axis + 1 : 1)}`)}]`;
  }
  return countOf(shape) === 0 ? "[]" : along(0);
}

/** Has Node's console show an object's `toString`. Bundlers would keep a class with a computed name in every page. */
export function showInNode(target: object): void {
  Object.defineProperty(target, Symbol.for("nodejs.util.inspect.custom"), {
    value: target.toString,
    configurable: true,
  });
}
