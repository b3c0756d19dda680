// The float32 WebNN cases of web-platform-tests.

import { assert, equal, onEachBackend } from "../harness.js";
import { count } from "../reference.js";

const method =
  (name) =>
  (_, x, ...rest) =>
    x[name](...rest);
const reduction =
  (name) =>
  (_, x, { axes, keepDimensions } = {}) =>
    x[name](axes, { keepDims: keepDimensions });

/** Each has the number of cases that apply, and how to run one if not by the method of its name. */
const OPERATIONS = {
  abs: [8],
  add: [12],
  ceil: [7],
  clamp: [23, (_, x, { minValue = -Infinity, maxValue = Infinity } = {}) => x.clamp(+minValue, +maxValue)],
  concat: [23, (context, tensors, axis) => context.concat(tensors, axis)],
  div: [10],
  equal: [12],
  exp: [7],
  floor: [7],
  gather: [19],
  greater: [12],
  greater_or_equal: [12, method("greaterEqual")],
  lesser: [12, method("less")],
  lesser_or_equal: [12, method("lessEqual")],
  log: [7],
  matmul: [12],
  max: [10, method("maximum")],
  min: [10, method("minimum")],
  mul: [10],
  neg: [8],
  pow: [10],
  reduce_max: [19, reduction("max")],
  reduce_mean: [22, reduction("mean")],
  reduce_min: [19, reduction("min")],
  reduce_sum: [22, reduction("sum")],
  slice: [
    10,
    (_, x, starts, sizes, { strides } = {}) =>
      x.crop(
        starts,
        starts.map((start, axis) => start + sizes[axis]),
        { steps: strides },
      ),
  ],
  softmax: [5],
  sqrt: [7],
  sub: [10],
};

/** WebNN wraps or clamps such indices, and ignores such bounds. Here they are errors. */
const REFUSED = /negative indices|out-of-bound|Value as NaN/;

const valuesOf = ({ data, descriptor }) =>
  Array.isArray(data) ? Float32Array.from(data, Number) : new Float32Array(count(descriptor.shape)).fill(data);

for (const [operation, [expectedCases, run = method(operation)]] of Object.entries(OPERATIONS)) {
  const { tests } = await (await fetch(`/conformance/${operation}.json`)).json();
  const cases = tests.filter(
    ({ name, graph }) => Object.values(graph.inputs)[0].descriptor.dataType === "float32" && !REFUSED.test(name),
  );

  onEachBackend(`the ${expectedCases} cases of ${operation}`, async (context) => {
    equal(cases.length, expectedCases);
    for (const { name, graph } of cases) {
      const [output] = Object.values(graph.expectedOutputs);
      const resolve = (given) => {
        if (Array.isArray(given)) return given.map(resolve);
        const input = graph.inputs[given];
        return input ? context.tensor(valuesOf(input), input.descriptor.shape) : given;
      };
      const actual = await context.scope(() => {
        const result = run(context, ...graph.operators[0].arguments.flatMap(Object.values).map(resolve));
        equal(result.shape, output.descriptor.shape, name);
        return result.read();
      });
      const expected = valuesOf(output);
      const isRight = (x, at) =>
        Object.is(x, expected[at]) || Math.abs(x - expected[at]) <= 1e-5 * Math.abs(expected[at]);
      assert(actual.every(isRight), name);
    }
  });
}
