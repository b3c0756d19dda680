// Shares the main thread among all calls of all modules, and gives the page its turn after each slice of time.

const SLICE_MILLISECONDS = 8;

/** All calls add to this count of milliseconds, so that many short ones in a row give way too. */
let busy = 0;
/** Calls wake one at a time. If all woke for each slice, the time would grow with the square of their number. */
let line: Promise<void> | undefined;
let wakeNext: () => void;
const idleChannels: MessageChannel[] = [];

/** Waits for a message, since a background tab delays timers by a second or more. */
export async function nextTask(): Promise<void> {
  if (!globalThis.MessageChannel) return new Promise((resolve) => setTimeout(resolve));
  const channel = idleChannels.pop() ?? new MessageChannel();
  await new Promise((resolve) => {
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(0);
  });
  channel.port1.onmessage = null;
  // Node would deliver a thousand messages in a row on one port before it looked at anything else. Its `setImmediate`
  // would not, but tests replace that with one that never fires.
  if ("unref" in channel.port1) channel.port1.close();
  else idleChannels.push(channel);
}

async function giveWayIfDue(): Promise<void> {
  if (busy < SLICE_MILLISECONDS) return;
  await nextTask();
  busy = 0;
}

/** Gives a promise if the caller must wait. Once that has resolved, the caller must call `passOn`. */
export function waitForSlice(): Promise<void> | undefined {
  if (busy < SLICE_MILLISECONDS) return undefined;
  const turn = Promise.resolve(line).then(giveWayIfDue);
  line = turn.then(
    () =>
      new Promise((resolve) => {
        wakeNext = resolve;
      }),
  );
  return turn;
}

/** The next in line wakes once the caller has given up the thread. */
export function passOn(): void {
  wakeNext();
}

export function endSlice(start: number): void {
  busy += performance.now() - start;
}

/** Runs work of at most a few milliseconds: at once, unless the page is due its turn. */
export async function inSlice<T>(work: () => T): Promise<T> {
  const turn = waitForSlice();
  if (turn) {
    await turn;
    passOn();
  }
  const start = performance.now();
  try {
    return work();
  } finally {
    endSlice(start);
  }
}

/** Runs `work` on each batch of so many items, in slices. */
export async function inBatches(
  items: number,
  batch: number,
  work: (start: number, count: number) => void,
): Promise<void> {
  for (let start = 0; start < items; start += batch) await inSlice(() => work(start, Math.min(batch, items - start)));
}
