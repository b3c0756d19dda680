// The suites of linear algebra call the synchronous functions. On an isolated page, this makes each larger call again
// on the build with threads, which must give the same bits or the same error.

import { spy } from "./devices.js";
import { assert, equal, hasThreads, needs, test, traits } from "./harness.js";
import { dense, identity } from "./matrices.js";

const linalg = await import("/package/dist/linalg.js");
/** A call on a smaller matrix never leaves one thread. */
const LEAST_VALUES = 128 ** 2;

export async function checkedTwins() {
  const twins = await linalg.synchronous(traits.has("plain-simd") ? { wasm: "/package/dist/tilemul-linalg.wasm" } : {});
  if (!traits.has("isolated")) return { twins, testOnThreads() {} };

  const calls = [];
  const sizeOf = (a) => a.data?.length ?? a.length * a[0]?.length;
  function record(name, ...args) {
    const call = { name, args };
    if (sizeOf(args[0]) >= LEAST_VALUES) calls.push(call);
    try {
      call.outcome = twins[name](...args);
      return call.outcome;
    } catch (error) {
      call.outcome = error.message;
      throw error;
    }
  }

  async function repeatCalls() {
    // A call of this size waits for the module.
    await linalg.det(dense(identity(1030)), { threads: 3 });
    const messages = spy(Worker.prototype, "postMessage");
    for (const { name, args, outcome } of calls) {
      const takes = ["matmul", "solve", "lstsq", "pca"].includes(name) ? 2 : 1;
      const again = linalg[name](...args.slice(0, takes), { ...args[takes], backend: "cpu", threads: 3 });
      equal(await again.catch((error) => error.message), outcome, name);
    }
    assert(messages.some(([message]) => message.seat !== undefined));
  }

  return {
    twins: Object.fromEntries(Object.keys(twins).map((name) => [name, record.bind(undefined, name)])),
    testOnThreads: () =>
      needs("the build with threads", hasThreads, () => test("the build with threads gives the same", repeatCalls)),
  };
}
