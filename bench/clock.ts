/** The benchmark's own clock, which stays fine when the libraries' is made coarse. */
export const now = performance.now.bind(performance);

/** As on an ordinary page in Firefox: the GPU has no name, and the clock ticks in whole milliseconds. */
export function blindfold(): void {
  performance.now = () => Math.floor(now());
  const info = { vendor: "", architecture: "", device: "", description: "", isFallbackAdapter: false };
  Object.defineProperty(GPUAdapter.prototype, "info", { get: () => info });
}
