// The build puts this in place of the global, which fake timers in tests replace with one that never fires.
export function queueMicrotask(callback: () => void): void {
  Promise.resolve().then(callback);
}
