// One piece of long work at a time, with its progress bar and its Cancel button.

import { byId, type Job } from "./dom.js";

export class Task {
  readonly #bar: HTMLProgressElement;
  readonly #button: HTMLButtonElement;
  #running: AbortController | undefined;

  /** Joins the elements `NAME-progress` and `NAME-cancel`. */
  constructor(name: string, onCancel: () => void) {
    this.#bar = byId(`${name}-progress`);
    this.#button = byId(`${name}-cancel`);
    this.#button.onclick = () => {
      if (!this.#running) return;
      this.stop();
      onCancel();
    };
    this.stop();
  }

  stop(): void {
    this.#running?.abort();
    this.#show(undefined);
  }

  /** Stops the work before it. Work that is stopped ends in silence. */
  async run(work: (job: Job) => Promise<void>, onError: (error: unknown) => void): Promise<void> {
    this.stop();
    const own = new AbortController();
    const onProgress = (done: number) => {
      if (this.#running === own) this.#showProgress(done);
    };
    this.#show(own);
    try {
      await work({ signal: own.signal, onProgress });
    } catch (error) {
      if (!own.signal.aborted) onError(error);
    }
    if (this.#running === own) this.#show(undefined);
  }

  /** A full factorisation reports only its ends, and a bar with no value shows that it cannot tell. */
  #showProgress(done: number): void {
    if (done > 0 && done < 1) this.#bar.value = done;
    else this.#bar.removeAttribute("value");
  }

  #show(running: AbortController | undefined): void {
    this.#running = running;
    this.#showProgress(0);
    this.#bar.classList.toggle("idle", !running);
    // A button that was truly disabled would drop the keyboard's focus.
    this.#button.ariaDisabled = String(!running);
  }
}
