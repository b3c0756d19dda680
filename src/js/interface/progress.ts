// A call's `signal` and `onProgress`, as the one callback that the wasm module takes.

import { invalid, type Options } from "./arguments.js";
import { describe, kindOf } from "./describe.js";

export class Progress {
  readonly #signal: AbortSignal | undefined;
  readonly #listener: ((done: number) => void) | undefined;
  #reported = -1;
  #stop: { reason: unknown } | undefined;

  constructor({ signal, onProgress }: Options) {
    if (signal !== undefined && kindOf(signal) !== "AbortSignal") {
      const advice = kindOf(signal) === "AbortController" && "Pass its signal";
      throw invalid("signal", "an AbortSignal", signal, describe(signal, advice));
    }
    if (onProgress !== undefined && typeof onProgress !== "function")
      throw invalid("onProgress", "a function", onProgress);
    this.#signal = signal as AbortSignal | undefined;
    this.#listener = onProgress as ((done: number) => void) | undefined;
  }

  get isHeard(): boolean {
    return Boolean(this.#listener);
  }

  get canStop(): boolean {
    return Boolean(this.#signal ?? this.#listener);
  }

  /** Returns whether to go on. A second attempt starts from 0 again, which the listener does not hear. */
  readonly checkpoint = (done: number): boolean => {
    try {
      this.#signal?.throwIfAborted();
      if (done > this.#reported) {
        this.#reported = done;
        this.#listener?.(done);
        this.#signal?.throwIfAborted();
      }
    } catch (reason) {
      this.#stop ??= { reason };
    }
    return !this.#stop;
  };

  /** Returns a function that undoes it. */
  onAbort(listener: () => void): () => void {
    this.#signal?.addEventListener("abort", listener);
    return () => this.#signal?.removeEventListener("abort", listener);
  }

  /** Rejects as soon as the call is stopped, and leaves the promise to itself. */
  unlessStopped<T>(promise: Promise<T> | T): Promise<T> {
    return new Promise((resolve, reject) => {
      const stopListening = this.onAbort(() => reject(this.#signal?.reason));
      Promise.resolve(promise).then(resolve, reject).finally(stopListening);
      this.throwIfStopped();
    });
  }

  throwIfStopped(): void {
    if (this.#stop) throw this.#stop.reason;
    this.#signal?.throwIfAborted();
  }
}
