import { byId, type Job, messageOf, rounded, tell } from "../dom.js";
import { Task } from "../task.js";
import { decompose, type Layers, rebuild } from "./layers.js";
import { drawPicture, openPhoto, type Picture } from "./picture.js";
import { plot } from "./plot.js";

/** Each picture starts at this many singular values. */
const FIRST_SHOWN = 16;

function put(canvas: HTMLCanvasElement, image: ImageData): void {
  Object.assign(canvas, { width: image.width, height: image.height }).getContext("2d")?.putImageData(image, 0, 0);
}

export function startCompressor(): void {
  const [section, status, chart] = [byId("compress"), byId("compress-status"), byId<SVGSVGElement>("spectrum")];
  const [slider, picker] = [byId<HTMLInputElement>("rank"), byId<HTMLInputElement>("photo")];
  const task = new Task("compress", () => tell(status, "Cancelled."));
  const fail = (error: unknown) => tell(status, messageOf(error), true);
  let layers: Layers | undefined;
  let [isDrawing, isStale] = [false, false];

  /** A slider moves faster than pictures are rebuilt, so only its latest position is. */
  async function draw(): Promise<void> {
    isStale = true;
    if (isDrawing) return;
    isDrawing = true;
    while (isStale && layers) {
      isStale = false;
      const own = layers;
      const k = Math.min(slider.valueAsNumber, own.singularValues.length);
      const image = await rebuild(own, k).catch(fail);
      if (!image || own !== layers) continue;
      const share = (k * (own.height + 3 * own.width)) / (3 * own.width * own.height);
      put(byId("rebuilt"), image);
      plot(chart, own, k);
      tell(
        byId("rebuilt-caption"),
        `From ${k} of ${own.total} singular values, in ${rounded(100 * share, 2)}% as many numbers`,
      );
    }
    isDrawing = false;
  }

  /** The picture before stays on the page until the new one is ready. */
  async function show({ pixels, caption }: Picture, job: Job): Promise<void> {
    job.signal.throwIfAborted();
    // The first few take under half the time of all, so the picture is shown from those meanwhile.
    layers = await decompose(pixels, job, FIRST_SHOWN);
    slider.max = String(layers.total);
    slider.valueAsNumber = FIRST_SHOWN;
    put(byId("original"), pixels);
    tell(byId("original-caption"), caption);
    await draw();

    const start = performance.now();
    layers = await decompose(pixels, job);
    const time = rounded((performance.now() - start) / 1000, 2);
    tell(status, `The SVD of its ${pixels.height} × ${3 * pixels.width} colour values took ${time} seconds.`);
    await draw();
  }

  function start(open: () => Picture | Promise<Picture>): void {
    firstSight.disconnect();
    tell(status, "Working…");
    task.run(async (job) => show(await open(), job), fail);
  }

  const openFile = (file: File | undefined) => file && start(() => openPhoto(file));
  // A visitor who never scrolls this far is spared the work.
  const firstSight = new IntersectionObserver(
    (entries) => entries.some((entry) => entry.isIntersecting) && start(drawPicture),
    { threshold: 0.5 },
  );
  firstSight.observe(section);
  byId("draw-picture").onclick = () => start(drawPicture);
  byId("open-photo").onclick = () => picker.click();
  picker.onchange = () => {
    openFile(picker.files?.[0]);
    picker.value = "";
  };
  section.ondragover = (event) => event.preventDefault();
  section.ondrop = (event) => {
    event.preventDefault();
    openFile(event.dataTransfer?.files[0]);
  };
  slider.oninput = draw;
  new ResizeObserver(() => layers && plot(chart, layers, slider.valueAsNumber)).observe(chart);
}
