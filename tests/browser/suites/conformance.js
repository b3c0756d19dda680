// The float32 WebNN cases of web-platform-tests.

import { assert, equal, onEachBackend } from "../harness.js";
import { count } from "../reference.js";

const EXPECTED_CASES = { matmul: 12, add: 12, mul: 10, softmax: 5 };

const valuesOf = ({ data, descriptor }) =>
  Array.isArray(data) ? data : new Float32Array(count(descriptor.shape)).fill(data);

for (const [operation, expectedCases] of Object.entries(EXPECTED_CASES)) {
  const { tests } = await (await fetch(`/conformance/${operation}.json`)).json();
  const cases = tests.flatMap(({ name, graph }) => {
    const given = graph.operators[0].arguments.flatMap(Object.values);
    const inputs = given.filter((argument) => argument in graph.inputs).map((input) => graph.inputs[input]);
    const numbers = given.filter((argument) => typeof argument === "number");
    const applies = inputs.every(({ descriptor }) => descriptor.dataType === "float32");
    return applies ? [{ name, inputs, numbers, output: Object.values(graph.expectedOutputs)[0] }] : [];
  });

  onEachBackend(`the ${expectedCases} cases of ${operation}`, async (context) => {
    equal(cases.length, expectedCases);
    for (const { name, inputs, numbers, output } of cases) {
      const actual = await context.scope(() => {
        const [first, ...rest] = inputs.map((input) => context.tensor(valuesOf(input), input.descriptor.shape));
        const result = first[operation](...rest, ...numbers);
        equal(result.shape, output.descriptor.shape, name);
        return result.read();
      });
      const expected = valuesOf(output);
      assert(
        actual.every((x, index) => Math.abs(x - expected[index]) <= 1e-5 * Math.abs(expected[index])),
        name,
      );
    }
  });
}
