import { createContext } from "tilemul";
import { inverse } from "tilemul/linalg";

/** Inverts until a second worker has helped, in shared memory. */
async function team() {
  const { prototype } = globalThis.process?.getBuiltinModule?.("node:worker_threads").Worker ?? Worker;
  const { postMessage } = prototype;
  const context = await createContext({ backend: "cpu" });
  let isHelped = false;
  prototype.postMessage = function (message, transfer) {
    isHelped ||= message?.seat === 1;
    postMessage.call(this, message, transfer);
  };
  // The inverse of I + 1 1ᵀ is I − 1 1ᵀ / (n + 1).
  const n = 399;
  const a = { data: new Float64Array(n * n).map((_, at) => 1 + Number(at % (n + 1) === 0)), shape: [n, n] };
  let isRight = true;
  for (let turn = 0; turn < 200 && !isHelped; turn++) {
    isRight &&= Math.abs((await inverse(a, { threads: 2 })).data.at(-2) * (n + 1) + 1) < 1e-10;
  }
  return isHelped && isRight && context.info.fallbacks.length === 0 ? "a team" : JSON.stringify(context.info.fallbacks);
}

console.log(await team());
