import { checkArrays } from "../cases.js";
import { spyOnSubmits } from "../devices.js";
import { equal, eventually, fresh, test, tune } from "../harness.js";
import { generator } from "../reference.js";

test("once nothing is left to compile or time, a call runs where explain says, in every context", async () => {
  const context = await fresh({});
  const other = await fresh({});
  const submits = spyOnSubmits();
  // This is enough work to have the backends timed.
  const values = generator(1).floats(200 * 900);
  for (let call = 0; call < 200; call++) await context.matmul(values, values, { m: 200, k: 900, n: 200 });
  tune(context, {});
  for (const size of [8, 64, 200, 260, 320, 400, 700]) {
    const sizes = { m: size, k: size, n: size };
    const { backend } = other.explain(sizes);
    await eventually(async () => {
      const before = submits();
      await checkArrays(context, generator(size), sizes);
      return (submits() > before ? "webgpu" : "cpu") === backend;
    });
    equal(context.explain(sizes).backend, backend);
  }
  equal(
    [64, 4096].map((size) => context.explain({ m: size, k: size, n: size }).backend),
    ["cpu", "webgpu"],
  );
});
