// Four small jobs of statistics and imaging. Each reads nothing back before its end.

import { createContext } from "tilemul";
import { mixColours, SEPIA } from "./maths/colour.js";
import { correlation } from "./maths/correlation.js";
import { gaussianKernel } from "./maths/gaussian-kernel.js";
import { logisticRegression } from "./maths/regression.js";
import { print } from "./page.js";

const noise = () => 2 * (Math.random() - Math.random());
export const rows = Array.from({ length: 300 }, noise).map((x) => [x, x + noise(), noise() + 1, noise() / 9]);
export const labels = rows.map((row) => Number((row[1] as number) + noise() > 0.5));

const canvas = document.body.appendChild(document.createElement("canvas"));
const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
for (let x = 0; x < canvas.width; x++) {
  pen.fillStyle = `hsl(${x} 90% 50% / ${1 - x / 600})`;
  pen.fillRect(x, 0, 1, canvas.height);
}
export const pixels = pen.getImageData(0, 0, canvas.width, canvas.height / 2).data;

using context = await createContext();
const data = context.tensor(rows);

export const kernel = await context.scope(() => gaussianKernel(data, 0.25).read());
print(`On ${context.info.backend}, the first two rows have a similarity of ${kernel[1]?.toFixed(3)}.`);

export const correlations = await context.scope(() => correlation(data).read());
print(`The first two columns have a correlation of ${correlations[1]?.toFixed(3)}.`);

export const fit = await context.scope(() =>
  logisticRegression(context, data, context.tensor(labels), 100, 0.5).read(),
);
print(`The weights and the intercept are ${Array.from(fit, (value) => value.toFixed(2)).join(", ")}.`);

export const toned = await context.scope(() => {
  const image = context.tensor(pixels).reshape([-1, 4]);
  return mixColours(context, image, context.tensor(SEPIA)).read();
});
pen.putImageData(new ImageData(new Uint8ClampedArray(toned), canvas.width), 0, 0);
print("The upper half of the picture is in sepia.");
