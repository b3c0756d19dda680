// Watches the library's workers, and their jobs, whether those go by message or through shared memory.

import { operands } from "./cases.js";
import { patch } from "./devices.js";
import { after, eventually, freshModule } from "./harness.js";
import { generator } from "./reference.js";

export const LARGE = { m: 530, k: 777, n: 401 };
export const [A, B] = operands(generator(1), LARGE);

const owners = new WeakMap();

/** The workers that start from now on. `make` may give a faulty one. */
export function spyOnWorkers(make = (Original, ...args) => new Original(...args)) {
  const [Original, workers] = [Worker, []];
  globalThis.Worker = new Proxy(Original, {
    construct(_, args) {
      const worker = make(Original, ...args);
      worker.addEventListener("message", ({ data }) => {
        worker.isReady = true;
        if (data.length && data !== "mail") worker.replies = (worker.replies ?? 0) + 1;
      });
      worker.postMessage = (request, transfer) => {
        if (request.mailbox) owners.set(request.mailbox, worker);
        worker.broadcast ??= request.broadcast;
        Original.prototype.postMessage.call(worker, request, transfer);
      };
      workers.push(worker);
      return worker;
    },
  });
  after(() => {
    globalThis.Worker = Original;
  });
  return workers;
}

/** All contexts of one copy of the package share its workers, so this makes a copy that has none yet. */
export async function withOwnPool(options) {
  const { createContext } = await freshModule();
  const context = await createContext(options);
  after(() => context.dispose());
  return { context, createContext };
}

export async function withWorkers(threads) {
  const workers = spyOnWorkers();
  const own = await withOwnPool({ backend: "cpu", threads });
  await own.context.matmul(A, B, LARGE);
  await eventually(() => workers.length === threads && workers.every(({ isReady }) => isReady));
  return { ...own, workers };
}

/** `listener` takes the worker and the words of each job, just before it is sent, and may return false to withhold it. */
export function onJobs(listener) {
  patch(Worker.prototype, "postMessage", function (original, request, transfer) {
    if (!request.job || listener(this, request.words) !== false) original(request, transfer);
  });
  patch(Atomics, "store", (original, control, index, sent) => {
    const worker = index === 0 && owners.get(control.buffer);
    if (!worker || listener(worker, control[sent % 2 ? 1 : 3]) !== false) original(control, index, sent);
  });
}

/** Counts the jobs from now on, and their words. */
export function countJobs() {
  const sent = { jobs: 0, words: 0 };
  onJobs((_, words) => void Object.assign(sent, { jobs: sent.jobs + 1, words: sent.words + words }));
  return sent;
}

export const fail = (worker) => void worker.dispatchEvent(new ErrorEvent("error", { cancelable: true }));
