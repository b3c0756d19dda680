/** The benchmark's own clock, which stays fine when the libraries' is made coarse. */
export const now = performance.now.bind(performance);

/** Hides the GPU's name and makes the clock tick in whole milliseconds, as on an ordinary page in Firefox. */
export function blindfold(): void {
  performance.now = () => Math.floor(now());
  const info = { vendor: "", architecture: "", device: "", description: "", isFallbackAdapter: false };
  Object.defineProperty(GPUAdapter.prototype, "info", { get: () => info });
}

/** Gives the longest wait between two turns of the page's own. */
export async function longestStall(work: () => Promise<unknown>): Promise<number> {
  let [latest, longest] = [now(), 0];
  const tick = () => {
    [latest, longest] = [now(), Math.max(longest, now() - latest)];
  };
  const timer = setInterval(tick, 0);
  await work().finally(() => clearInterval(timer));
  tick();
  return longest;
}
