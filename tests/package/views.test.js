// Other libraries' arrays have `data` and `shape` too, but a view's values lie in another order.

import assert from "node:assert/strict";
import { test } from "node:test";
import ndarray from "ndarray";
import * as np from "numpy-ts";

const { matmul, solve } = await import("../../build/package/dist/linalg.js");
const valuesOf = async (a) => [
  ...(
    await matmul(a, [
      [1, 0],
      [0, 1],
    ])
  ).data,
];

test("a view of numpy-ts is read as it shows itself", async () => {
  assert.deepEqual(
    [
      ...(await solve(
        np.array([
          [2, 1],
          [0, 3],
        ]).T,
        [4, 6],
      )),
    ],
    [2, 4 / 3],
  );
  const wide = np.array([
    [1, 2, 3],
    [4, 5, 6],
    [7, 8, 9],
  ]);
  assert.deepEqual(await valuesOf(wide.slice("1:", "::-2")), [6, 4, 9, 7]);
  assert.deepEqual(
    await valuesOf(
      np
        .array([
          [1, 2],
          [3, 4],
        ])
        .slice("1:", ":"),
    ),
    [3, 4],
  );
});

test("a view of the package ndarray is read as it shows itself", async () => {
  const a = ndarray(Float64Array.of(1, 2, 3, 4), [2, 2]);
  assert.deepEqual(await valuesOf(a.transpose(1, 0)), [1, 3, 2, 4]);
  assert.deepEqual(await valuesOf(a.step(-1, 1)), [3, 4, 1, 2]);
  assert.deepEqual(await valuesOf(a.lo(1, 0)), [3, 4]);
});

test("strides that cannot be followed are refused", async () => {
  const view = { data: [1, 2, 3, 4], shape: [2, 2] };
  await assert.rejects(valuesOf({ ...view, strides: [1, 2] }), { code: "INVALID_ARGUMENT", message: /^a.offset/ });
  await assert.rejects(valuesOf({ ...view, strides: [16, 8], offset: 0 }), {
    message: /^a at row 0, column 1 must be a number/,
  });
});
