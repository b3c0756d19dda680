import { add, createContext, matmul } from "tilemul";

export async function example(backend = "webgpu") {
  const c = await matmul(Float32Array.of(1, 2, 3, 4, 5, 6), Float32Array.of(7, 8, 9, 10, 11, 12), {
    m: 2,
    k: 3,
    n: 2,
    backend,
  });
  return `${c} ${await add(c, c, { backend })} ${await threads()}`;
}

/** Multiplies until a worker has been sent a block, which goes in a buffer that is transferred. */
async function threads() {
  const { prototype } = globalThis.process?.getBuiltinModule?.("node:worker_threads").Worker ?? Worker;
  const [{ postMessage }, context] = [prototype, await createContext({ backend: "cpu", threads: 2 })];
  let [isShared, right] = [false, true];
  prototype.postMessage = function (message, transfer) {
    isShared ||= Boolean(message?.job);
    postMessage.call(this, message, transfer);
  };
  const ones = new Float32Array(600 ** 2).fill(1);
  for (let turn = 0; turn < 300 && !isShared; turn++) {
    right &&= (await context.matmul(ones, ones, { m: 600, k: 600, n: 600 })).every((x) => x === 600);
  }
  // The workers are left running: they must not keep a process alive.
  return isShared && right && context.info.fallbacks.length === 0 ? "shared" : JSON.stringify(context.info);
}
