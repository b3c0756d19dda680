// A result as a table, a heat map or text.

import { make, rounded } from "../dom.js";

export interface Result {
  rows: number;
  cols: number;
  values: Float32Array;
}

const MOST_TABLE_LINES = 16;
const MOST_PIXELS = 512;
const [NEGATIVE, POSITIVE] = [
  [59, 91, 219],
  [217, 72, 15],
];

/** The fewest digits that read back as the same f32. */
function exactly(value: number): string {
  const digits = [6, 7, 8].find((digits) => Math.fround(Number(value.toPrecision(digits))) === value);
  return rounded(value, digits ?? 9);
}

function lines({ rows, cols, values }: Result, format: (value: number) => string): string[][] {
  return Array.from({ length: rows }, (_, row) => Array.from(values.subarray(row * cols, (row + 1) * cols), format));
}

export function toText(result: Result, separator: string): string {
  return lines(result, exactly)
    .map((cells) => `${cells.join(separator)}\n`)
    .join("");
}

function heatMap({ rows, cols, values }: Result): HTMLElement {
  const image = new ImageData(Math.min(cols, MOST_PIXELS), Math.min(rows, MOST_PIXELS));
  const peak = values.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most), 0);
  for (let y = 0; y < image.height; y++) {
    for (let x = 0; x < image.width; x++) {
      const value = values[
        Math.floor((y * rows) / image.height) * cols + Math.floor((x * cols) / image.width)
      ] as number;
      const colour = (value < 0 ? NEGATIVE : POSITIVE).map(
        (full) => 245 + ((full - 245) * Math.abs(value)) / (peak || 1),
      );
      image.data.set([...colour, 255], 4 * (y * image.width + x));
    }
  }
  const canvas = Object.assign(make("canvas", ""), {
    width: image.width,
    height: image.height,
    role: "img",
    ariaLabel: "Heat map of the result",
  });
  canvas.style.aspectRatio = String(Math.min(4, Math.max(1, cols / rows)));
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return make(
    "figure",
    "",
    canvas,
    make("figcaption", "note", `Blue is −${rounded(peak)}, white is 0 and orange is ${rounded(peak)}.`),
  );
}

export function render(result: Result): HTMLElement {
  if (Math.max(result.rows, result.cols) > MOST_TABLE_LINES) return heatMap(result);
  const rows = lines(result, (value) => rounded(value, 7)).map((cells) =>
    make("tr", "", ...cells.map((cell) => make("td", "", cell))),
  );
  return Object.assign(make("table", "", ...rows), { ariaLabel: "Result" });
}
