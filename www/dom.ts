export function byId<T extends Element = HTMLElement>(id: string): T {
  return document.querySelector(`#${id}`) as T;
}

/** Strings become text nodes, never markup. */
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

export function tell(note: Element, text: string, isError = false): void {
  note.textContent = text;
  note.classList.toggle("error", isError);
}

const NOT_LOADED = "The tilemul library did not load. Check the connection and any content blocker, then try again.";

/** The library's message for a missing file is written for developers. */
export function messageOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.startsWith("could not load the wasm") ? NOT_LOADED : message;
}

export const rounded = (value: number, digits = 3): string => String(Number(value.toPrecision(digits)));

export const BACKEND_NAMES = { webgpu: "WebGPU", cpu: "wasm SIMD" };

/** Lets the page draw and take input. A background tab would hold a timer back. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/** Runs `step` for each index, and gives the page a turn every few milliseconds. */
export async function inTurns(
  count: number,
  step: (index: number) => void,
  { signal, onProgress }: Job,
): Promise<void> {
  for (let [index, start] = [0, performance.now()]; index < count; index++) {
    step(index);
    if (performance.now() - start < 10) continue;
    onProgress(index / count);
    await nextTask();
    signal.throwIfAborted();
    start = performance.now();
  }
}

export interface Job {
  signal: AbortSignal;
  onProgress: (done: number) => void;
}

export async function copyText(text: string, note: Element, success: string, otherwise: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    tell(note, success);
  } catch {
    tell(note, `The browser refused the clipboard. ${otherwise}`, true);
  }
}

export function adapterName(
  adapter: Pick<GPUAdapterInfo, "vendor" | "architecture" | "description"> | undefined,
): string {
  return (
    [adapter?.vendor, adapter?.architecture, adapter?.description].filter(Boolean).join(" ") ||
    "a GPU that the browser does not name"
  );
}

/** Calls `update` now, and again once the browser has put back what the fields held before the visitor left. */
export function onRestore(update: () => void): void {
  addEventListener("pageshow", ({ persisted }) => persisted || setTimeout(update));
  update();
}

export function makeSvg(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}
