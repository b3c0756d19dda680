// A result as a table. A large one gets a heat map, and a window on its numbers that can be moved anywhere.

import { byId, make, rounded } from "../dom.js";
import { type Part, toCell } from "./result.js";

const MOST_WHOLE = 16;
const WINDOW_ROWS = 8;
/** A column has room for the longest number, since one that is cut short reads as another. */
const COLUMN_PIXELS = { f32: 115, f64: 175 };
const MOST_PIXELS = 256;
const [NEGATIVE, POSITIVE] = [
  [59, 91, 219],
  [217, 72, 15],
];

function drawHeatMap(canvas: HTMLCanvasElement, { rows, cols, values }: Part): void {
  const [width, height] = [Math.min(cols, MOST_PIXELS), Math.min(rows, MOST_PIXELS)];
  const samples = Float64Array.from({ length: width * height }, (_, at) => {
    return values[
      Math.floor((Math.floor(at / width) * rows) / height) * cols + Math.floor(((at % width) * cols) / width)
    ] as number;
  });
  const peak = samples.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most), 0);
  const image = new ImageData(width, height);
  for (const [at, value] of samples.entries()) {
    for (const [channel, full] of (value < 0 ? NEGATIVE : POSITIVE).entries()) {
      image.data[4 * at + channel] = 245 + ((full - 245) * Math.abs(value)) / (peak || 1);
    }
    image.data[4 * at + 3] = 255;
  }
  Object.assign(canvas, { width, height }).style.aspectRatio = String(Math.min(4, Math.max(1, cols / rows)));
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  byId("scale").textContent =
    `Blue is −${rounded(peak)}, white 0 and orange ${rounded(peak)}. Press anywhere to read the numbers there.`;
}

/** A number that the edge cuts short reads as another, so the page says that there is more. */
export function noteOverflow(): void {
  const { scrollWidth, clientWidth } = byId("result");
  byId("overflow").hidden = scrollWidth <= clientWidth;
}

export function display(result: Part | undefined, decimalMark: string): void {
  const isLarge = result !== undefined && Math.max(result.rows, result.cols) > MOST_WHOLE;
  const [canvas, table] = [byId<HTMLCanvasElement>("heat-map"), byId("result")];
  const corner = ["from-row", "from-col"].map((id) => byId<HTMLInputElement>(id));
  for (const id of ["map", "corner"]) byId(id).hidden = !isLarge;
  table.replaceChildren();
  noteOverflow();
  if (!result) return;
  const sizes = [result.rows, result.cols];

  const drawTable = () => {
    const [rows = [], cols = []] = sizes.map((size, axis) => {
      const count = isLarge
        ? Math.min(
            size,
            axis === 0
              ? WINDOW_ROWS
              : Math.max(2, Math.floor(table.clientWidth / COLUMN_PIXELS[result.digits ? "f64" : "f32"])),
          )
        : size;
      const first = Math.max(0, Math.min(Math.floor(Number(corner[axis]?.value)) - 1, size - count));
      return Array.from({ length: count }, (_, step) => first + step);
    });
    const label = (index?: number) => (isLarge ? [make("th", "", index === undefined ? "" : `${index + 1}`)] : []);
    const cell = (row: number, col: number) =>
      make("td", "", toCell(result.values[row * result.cols + col] as number, decimalMark, result.digits));
    const lines = rows.map((row) => make("tr", "", ...label(row), ...cols.map((col) => cell(row, col))));
    const headings = result.headings?.map((heading) => make("th", "", heading)) ?? cols.flatMap(label);
    if (headings.length > 0) lines.unshift(make("tr", "", ...label(), ...headings));
    table.replaceChildren(Object.assign(make("table", "", ...lines), { ariaLabel: "Result" }));
    noteOverflow();
  };
  for (const [axis, input] of corner.entries()) Object.assign(input, { max: sizes[axis], oninput: drawTable });
  canvas.onpointerdown = canvas.onpointermove = ({ buttons, offsetX, offsetY }) => {
    if (!buttons) return;
    const shares = [offsetY / canvas.clientHeight, offsetX / canvas.clientWidth];
    for (const [axis, input] of corner.entries())
      input.valueAsNumber = Math.max(1, Math.ceil(Number(shares[axis]) * Number(sizes[axis])));
    drawTable();
  };
  if (isLarge) drawHeatMap(canvas, result);
  drawTable();
}
