import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { SEPIA } from "../../examples/maths/colour.ts";
import { runExample } from "../package/browser.js";

for (const backend of ["cpu", "webgpu"]) {
  test(`the four maths examples match NumPy (${backend})`, async (t) => {
    const { rows, labels, pixels, ...actual } = await runExample(t, "maths", backend);
    const input = JSON.stringify({ rows, labels, pixels: [...pixels], matrix: SEPIA });
    const printed = execFileSync(process.env.REFERENCE_PYTHON, ["tests/model/maths.py"], { input, maxBuffer: 1e8 });
    for (const [name, expected] of Object.entries(JSON.parse(printed))) {
      assert.equal(actual[name].length, expected.length);
      const wrong = expected.findIndex((x, at) => !(Math.abs(actual[name][at] - x) <= 1e-5 * (1 + Math.abs(x))));
      assert.equal(wrong, -1, `${name}[${wrong}] is ${actual[name][wrong]}, not ${expected[wrong]}`);
    }
  });
}
