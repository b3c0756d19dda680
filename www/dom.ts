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

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const rounded = (value: number, digits = 3): string => String(Number(value.toPrecision(digits)));

export const BACKEND_NAMES = { webgpu: "WebGPU", cpu: "wasm SIMD" };
