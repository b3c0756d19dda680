// Listens for the loss of a device in a way that can be undone. A callback given to `device.lost` itself would keep
// its context alive for as long as the application's device.

const listeners = /* @__PURE__ */ new WeakMap<
  GPUDevice,
  Set<(info: { message: string }) => void> | { message: string }
>();

function subscribe(device: GPUDevice): void {
  const waiting = new Set<(info: { message: string }) => void>();
  listeners.set(device, waiting);
  device.lost.then((info) => {
    listeners.set(device, info);
    for (const listener of waiting) listener(info);
  });
}

/** `lost` also resolves once `close` is called. */
export function watchLoss(device: GPUDevice): { lost: Promise<{ message: string }>; close(): void } {
  if (!listeners.has(device)) subscribe(device);
  const state = listeners.get(device) as NonNullable<ReturnType<typeof listeners.get>>;
  if (!(state instanceof Set)) return { lost: Promise.resolve(state), close() {} };
  let listener: (info: { message: string }) => void;
  const lost = new Promise<{ message: string }>((resolve) => {
    listener = resolve;
    state.add(resolve);
  });
  return {
    lost,
    close() {
      state.delete(listener);
      listener({ message: "its context was disposed of" });
    },
  };
}
