// One of the two text boxes, with its file button and its note.

import { byId, messageOf, tell } from "../dom.js";
import { decode, MAX_CHARACTERS, type Matrix, parseMatrix, TOO_LONG } from "./parse.js";

export class Operand {
  readonly #text: HTMLTextAreaElement;
  readonly #note: HTMLElement;

  constructor(name: "a" | "b", onChange: () => void) {
    const [text, picker] = [byId<HTMLTextAreaElement>(`text-${name}`), byId<HTMLInputElement>(`file-${name}`)];
    this.#text = text;
    this.#note = byId(`note-${name}`);

    const open = async (file: File | undefined) => {
      if (!file) return;
      if (file.size > MAX_CHARACTERS) return tell(this.#note, `${TOO_LONG} The file was not opened.`, true);
      try {
        text.value = decode(new Uint8Array(await file.arrayBuffer()));
        onChange();
      } catch (error) {
        tell(this.#note, `The file could not be read: ${messageOf(error)}`, true);
      }
    };
    // Before the browser spends seconds laying it out.
    const refuseLong = (event: Event, data: DataTransfer | null) => {
      if ((data?.getData("text").length ?? 0) <= MAX_CHARACTERS) return;
      event.preventDefault();
      tell(this.#note, `${TOO_LONG} Nothing was pasted.`, true);
    };

    text.addEventListener("input", onChange);
    text.addEventListener("paste", (event) => refuseLong(event, event.clipboardData));
    text.addEventListener("dragenter", () => text.classList.add("dropping"));
    text.addEventListener("dragleave", () => text.classList.remove("dropping"));
    text.addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
    text.addEventListener("drop", (event) => {
      text.classList.remove("dropping");
      const file = event.dataTransfer?.files[0];
      if (!file) return refuseLong(event, event.dataTransfer);
      event.preventDefault();
      open(file);
    });
    picker.addEventListener("change", () => {
      open(picker.files?.[0]);
      picker.value = "";
    });
  }

  /** Also says in the note what was read, or what is wrong. */
  read(): Matrix | undefined {
    try {
      const matrix = parseMatrix(this.#text.value);
      this.#text.ariaInvalid = "false";
      tell(this.#note, [`${matrix.rows} × ${matrix.cols}`, ...matrix.remarks].join(", "));
      return matrix;
    } catch (error) {
      this.#text.ariaInvalid = "true";
      tell(this.#note, messageOf(error), true);
      return undefined;
    }
  }

  /** Waves with some noise, which give a heat map something to show. */
  generate(size: number): void {
    const [down, across] = [0, 1].map(() => (4 + 8 * Math.random()) / size) as [number, number];
    const value = (row: number, col: number) => (Math.sin(row * down + col * across) + Math.random() - 0.5).toFixed(2);
    const indices = [...Array(size).keys()];
    this.#text.value = indices.map((row) => indices.map((col) => value(row, col)).join(" ")).join("\n");
  }
}
