import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

const linalg = await import("../../build/package/dist/linalg.js");
const cases = JSON.parse(execFileSync(process.env.REFERENCE_PYTHON, ["tests/model/linalg.py"], { maxBuffer: 1e9 }));

/** The signs of vectors and the order of eigenvalues are free, so some keys name what is compared in their place. */
function pick(result, key) {
  if (key.startsWith("sizes_of_")) return result[key.slice(9)].flat().map(Math.abs);
  if (key.startsWith("sorted_")) return result.values[key.slice(7)].toSorted((one, other) => one - other);
  return [key === "result" ? result : result[key]].flat(2);
}

for (const name of new Set(cases.map((each) => each.name))) {
  test(`${name} agrees with SciPy or scikit-learn`, async () => {
    for (const { arguments: given, expected } of cases.filter((each) => each.name === name)) {
      const result = await linalg[name](...given);
      for (const [key, nested] of Object.entries(expected)) {
        const [actual, values] = [pick(result, key), [nested].flat(2)];
        const bound = 1e-10 * values.reduce((peak, x) => Math.max(peak, Math.abs(x)), 0);
        assert.equal(actual.length, values.length, key);
        assert(
          values.every((x, at) => Math.abs(actual[at] - x) <= bound),
          `${key}, for ${given[0].length} rows`,
        );
      }
    }
  });
}

test("matrices with structure agree with SciPy", (t) => {
  t.diagnostic(String(execFileSync(process.env.REFERENCE_PYTHON, ["tests/model/structured.py", "200"])));
});
