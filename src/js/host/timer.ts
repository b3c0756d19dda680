/** Sets a timer that does not keep a process alive. */
export function later(callback: () => void, milliseconds: number): number {
  const timer = setTimeout(callback, milliseconds);
  (timer as unknown as { unref?(): void }).unref?.();
  return timer;
}
