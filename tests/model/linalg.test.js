import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

const linalg = await import("../../build/package/dist/linalg.js");
const cases = JSON.parse(execFileSync(process.env.REFERENCE_PYTHON, ["tests/model/linalg.py"], { maxBuffer: 1e9 }));

/** The signs of vectors and the order of eigenvalues are free, so some keys name what is compared in their place. */
function pick(result, key) {
  if (key.startsWith("sizes_of_")) return result[key.slice(9)].flat(2).map(Math.abs);
  if (key.startsWith("sorted_")) return result.values[key.slice(7)].toSorted((one, other) => one - other);
  const value = key === "result" ? result : result[key];
  return ArrayBuffer.isView(value) ? value : [value].flat(3);
}

function assertAgrees(result, expected, tolerance) {
  for (const [key, nested] of Object.entries(expected)) {
    const actual = pick(result, key);
    const values = [nested].flat(3);
    const bound = tolerance * values.reduce((peak, x) => Math.max(peak, Math.abs(x)), 0);
    assert.equal(actual.length, values.length, key);
    const wrong = values.findIndex((x, at) => !(Math.abs(actual[at] - x) <= bound));
    assert.equal(wrong, -1, `value ${wrong} of ${values.length} in ${key} is ${actual[wrong]}, not ${values[wrong]}`);
  }
}

for (const name of new Set(cases.map((each) => each.name))) {
  test(`${name} agrees with SciPy or scikit-learn`, async () => {
    for (const { arguments: given, expected } of cases.filter((each) => each.name === name))
      assertAgrees(await linalg[name](...given), expected, 1e-10);
  });
}

for (const [name, ...inputs] of [
  ["kalman", "dynamics", "readings"],
  ["gaussian-process", "xs", "ys", "queries"],
  ["spectral-layout", "edges"],
  ["normals", "patches"],
  ["beam", "stiffness", "mass"],
]) {
  test(`the example ${name} agrees with SciPy or scikit-learn`, async () => {
    const program = await import(`../../examples/linalg/${name}.ts`);
    const input = JSON.stringify(Object.fromEntries(inputs.map((key) => [key, program[key]])));
    const printed = execFileSync(process.env.REFERENCE_PYTHON, ["tests/model/programs.py", name], { input });
    assertAgrees(program, JSON.parse(printed), 1e-8);
  });
}

test("matrices with structure agree with SciPy", (t) => {
  t.diagnostic(String(execFileSync(process.env.REFERENCE_PYTHON, ["tests/model/structured.py", "200"])));
});
