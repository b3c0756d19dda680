// With no WebGPU at all.

import { operands } from "../cases.js";
import { assert, createContext, equal, fresh, matmul, rejects, test } from "../harness.js";
import { closeAtSamples, generator } from "../reference.js";

test('"auto" uses the CPU and says why, and "webgpu" is an error', async () => {
  const sizes = { m: 400, k: 400, n: 400 };
  const [a, b] = operands(generator(1), sizes);
  closeAtSamples(await matmul(a, b, sizes), a, b, sizes);
  const context = await fresh({});
  equal([context.info.backend, context.device, context.explain(sizes).backend], ["cpu", undefined, "cpu"]);
  assert(/not supported/.test(context.info.fallbackReason));
  await rejects(matmul(a, b, { ...sizes, backend: "webgpu" }), "UNAVAILABLE", /not supported/);
  await rejects(createContext({ backend: "webgpu" }), "UNAVAILABLE");
});
