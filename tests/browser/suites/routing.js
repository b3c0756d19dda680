import { checkArrays } from "../cases.js";
import { spyOnSubmits } from "../devices.js";
import { equal, fresh, test } from "../harness.js";
import { generator } from "../reference.js";

test("a call runs where explain says, every time and in every context", async () => {
  const [context, other] = [await fresh({}), await fresh({})];
  const submits = spyOnSubmits();
  for (const size of [8, 64, 200, 260, 320, 400, 260, 320]) {
    const sizes = { m: size, k: size, n: size };
    const before = submits();
    await checkArrays(context, generator(size), sizes);
    equal(submits() > before ? "webgpu" : "cpu", context.explain(sizes).backend);
    equal(other.explain(sizes), context.explain(sizes));
  }
  equal(
    [64, 4096].map((size) => context.explain({ m: size, k: size, n: size }).backend),
    ["cpu", "webgpu"],
  );
});
