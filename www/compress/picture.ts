// The picture to decompose: the visitor's photo, scaled down, or one that the page draws.

import { make } from "../dom.js";

/** At this size an SVD takes a fraction of a second on a laptop. */
const LONGEST_SIDE = 512;
const MAX_MEGAPIXELS = 120;
const SQUARE = 16;

export interface Picture {
  pixels: ImageData;
  /** This says what the picture is, and whether it was scaled. */
  caption: string;
}

/** Whatever is transparent lies on grey squares, against which any colour shows. */
function paint(width: number, height: number, draw: (pen: CanvasRenderingContext2D) => void): ImageData {
  const pen = Object.assign(make("canvas", ""), { width, height }).getContext("2d", {
    willReadFrequently: true,
  }) as CanvasRenderingContext2D;
  for (let row = 0; row * SQUARE < height; row++) {
    for (let col = 0; col * SQUARE < width; col++) {
      pen.fillStyle = (row + col) % 2 ? "#999" : "#bbb";
      pen.fillRect(col * SQUARE, row * SQUARE, SQUARE, SQUARE);
    }
  }
  draw(pen);
  return pen.getImageData(0, 0, width, height);
}

/** Reads only the file's header. */
function measure(file: File): Promise<[number, number]> {
  const image = new Image();
  return new Promise<[number, number]>((resolve, reject) => {
    image.onload = () => resolve([image.naturalWidth, image.naturalHeight]);
    image.onerror = reject;
    image.src = URL.createObjectURL(file);
  }).finally(() => URL.revokeObjectURL(image.src));
}

export async function openPhoto(file: File): Promise<Picture> {
  const refuse = () =>
    Promise.reject(new Error(`This browser cannot open ${file.name} as a photo. Try a JPEG or a PNG.`));
  const [fullWidth, fullHeight] = await measure(file).catch(refuse);
  if (fullWidth * fullHeight > MAX_MEGAPIXELS * 1e6)
    throw new Error(
      `${file.name} is ${fullWidth} × ${fullHeight}, which is over the limit of ${MAX_MEGAPIXELS} megapixels.`,
    );
  const scale = Math.min(1, LONGEST_SIDE / Math.max(fullWidth, fullHeight));
  const [width, height] = [Math.max(1, Math.round(fullWidth * scale)), Math.max(1, Math.round(fullHeight * scale))];
  // From a file, the browser decodes and scales on another thread.
  const bitmap = await createImageBitmap(file, {
    resizeWidth: width,
    resizeHeight: height,
    resizeQuality: "high",
  }).catch(refuse);
  const pixels = paint(width, height, (pen) => pen.drawImage(bitmap, 0, 0, width, height));
  bitmap.close();
  return { pixels, caption: scale < 1 ? `${file.name}, scaled down from ${fullWidth} × ${fullHeight}` : file.name };
}

/** It has smooth parts, which need few singular values, and slanted edges and letters, which need many. */
export function drawPicture(): Picture {
  const [width, height] = [LONGEST_SIDE, 340];
  const pixels = paint(width, height, (pen) => {
    const fill = (colour: string | CanvasGradient, path: string) => {
      pen.fillStyle = colour;
      pen.fill(new Path2D(path));
    };
    const sky = pen.createLinearGradient(0, 0, 0, 240);
    for (const [at, colour] of ["#364fc7", "#f783ac", "#ffd8a8"].entries()) sky.addColorStop(at / 2, colour);
    fill(sky, `M0 0H${width}V${height}H0Z`);
    fill("#fff3bf", "M330 150a48 48 0 1 0 96 0a48 48 0 1 0-96 0");
    fill("#5f3dc4", "M0 240 70 130l50 55 75-100 85 120 50-35 70 60 60-50 52 60Z");
    fill("#1c3d7a", `M0 240H${width}V${height}H0Z`);
    for (let at = 0; at < 40; at++)
      fill(
        "#ffd8a880",
        `M${(at * 137) % width} ${246 + ((at * 53) % 90)}h${14 + (at % 5) * 7}v2h-${14 + (at % 5) * 7}Z`,
      );
    fill("#fff", "M130 282v-92l58 92Zm-6 0v-70l-38 70Z");
    fill("#e8590c", "M78 288h120l-18 20H96Z");
    pen.font = "bold 34px system-ui, sans-serif";
    pen.fillStyle = "#fff";
    pen.fillText("A = U S Vᵀ", 310, 56);
  });
  return { pixels, caption: "A picture that this page drew" };
}
