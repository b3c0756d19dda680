import { add, createContext, matmul, TilemulError } from "tilemul";
import { det, solve } from "tilemul/linalg";

export async function example(backend = "webgpu") {
  const c = await matmul(Float32Array.of(1, 2, 3, 4, 5, 6), Float32Array.of(7, 8, 9, 10, 11, 12), {
    m: 2,
    k: 3,
    n: 2,
    backend,
  });
  return `${c} ${await add(c, c, { backend })} ${await threads()} ${await linearAlgebra()}`;
}

const workerClass = () => globalThis.process?.getBuiltinModule?.("node:worker_threads").Worker ?? Worker;

/** The determinant is long enough to go to a worker. */
async function linearAlgebra() {
  const { prototype } = workerClass();
  let [{ postMessage }, isOnWorker] = [prototype, false];
  prototype.postMessage = function (message, transfer) {
    isOnWorker ||= Boolean(message?.job?.routine);
    postMessage.call(this, message, transfer);
  };
  const data = new Float64Array(300 ** 2).map((_, at) => Number(at % 301 === 0));
  const isError = await solve([[0]], [1]).catch((error) => error instanceof TilemulError);
  return `${await solve(
    [
      [2, 1],
      [1, 3],
    ],
    [4, 7],
  )} ${await det({ data, shape: [300, 300] })} ${isOnWorker && isError}`;
}

/** Multiplies until a worker has been sent a job, or has been woken for one in shared memory. */
async function threads() {
  const { prototype } = workerClass();
  const [{ postMessage }, context] = [prototype, await createContext({ backend: "cpu", threads: 2 })];
  let [isShared, right] = [false, true];
  prototype.postMessage = function (message, transfer) {
    isShared ||= Boolean(message?.job) || message === "mail";
    postMessage.call(this, message, transfer);
  };
  const ones = new Float32Array(600 ** 2).fill(1);
  for (let turn = 0; turn < 300 && !isShared; turn++) {
    right &&= (await context.matmul(ones, ones, { m: 600, k: 600, n: 600 })).every((x) => x === 600);
  }
  // The workers are left running: they must not keep a process alive.
  return isShared && right && context.info.fallbacks.length === 0 ? "shared" : JSON.stringify(context.info);
}
