// A text box that also takes files, and loses nothing to one that it cannot take.

import { byId, messageOf, tell } from "./dom.js";

interface Rules {
  megabytes: number;
  /** What to do with a file that is not text. */
  remedy: string;
  /** Whether every letter matters. Beside numbers, a wrong one can only be in a heading. */
  isProse?: boolean;
  onChange: () => void;
}

function readText(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
}

/** Joins the elements `text-NAME`, `file-NAME` and `note-NAME`. */
export function textBox(name: string, { megabytes, remedy, isProse, onChange }: Rules) {
  const [box, picker] = [byId<HTMLTextAreaElement>(`text-${name}`), byId<HTMLInputElement>(`file-${name}`)];
  const [note, tooLong] = [byId(`note-${name}`), `This is over the limit of ${megabytes} MB.`];

  async function open(file: File | undefined): Promise<void> {
    if (!file) return;
    try {
      if (file.size > megabytes * 1e6) throw new Error(tooLong);
      const text = await readText(file);
      const format = /^(?:%(PDF)|\{\\(rtf)|\s*<(?:!doctype )?(html))/i.exec(text)?.slice(1).join("").toUpperCase();
      if (format || text.includes("\0"))
        throw new Error(`${file.name} is ${format ? `${format}, ` : ""}not plain text. ${remedy}`);
      // U+FFFD takes more bytes than those that it replaces, so only text that was misread has grown.
      if (isProse && text.includes("\uFFFD") && new Blob([text]).size > file.size)
        throw new Error(
          `${file.name} is not in UTF-8. It may be in Windows-1252 ("ANSI"). Save it as UTF-8, or paste its text.`,
        );
      box.value = text;
      onChange();
    } catch (error) {
      tell(note, `${messageOf(error)} The file was not opened.`, true);
    }
  }

  // Refuses a long text before the browser spends seconds laying it out.
  function refuseLong(event: Event, data: DataTransfer | null): void {
    if ((data?.getData("text").length ?? 0) <= megabytes * 1e6) return;
    event.preventDefault();
    tell(note, `${tooLong} Nothing was pasted.`, true);
  }

  box.oninput = onChange;
  box.onpaste = (event) => refuseLong(event, event.clipboardData);
  box.ondragenter = () => box.classList.add("dropping");
  box.ondragleave = () => box.classList.remove("dropping");
  box.addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  box.ondrop = (event) => {
    box.classList.remove("dropping");
    const file = event.dataTransfer?.files[0];
    if (!file) return refuseLong(event, event.dataTransfer);
    event.preventDefault();
    open(file);
  };
  picker.onchange = () => {
    open(picker.files?.[0]);
    picker.value = "";
  };
  return { box, note };
}
