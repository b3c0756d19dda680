// Other libraries' matrices are read as they show themselves, by tilemul/linalg and by `context.tensor`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import * as math from "mathjs";
import * as ml from "ml-matrix";
import ndarray from "ndarray";
import * as np from "numpy-ts";
import { Tensor } from "onnxruntime-common";

const { createContext } = await import("../../build/package/dist/index.js");
const linalg = await import("../../build/package/dist/linalg.js");
const context = await createContext({ backend: "cpu" });

const parse = (text) => text.split(";").map((row) => row.trim().split(" ").map(Number));
const ROWS = parse("1 2 3; 4 5 6");
const values = () => Float64Array.from(ROWS.flat());
const TURNED = "1 4; 2 5; 3 6";

/** Each has its rows, and whether its results come as `{ data, shape }`. */
const MATRICES = {
  "ml-matrix": [new ml.Matrix(ROWS), "1 2 3; 4 5 6", false],
  "ml-matrix's transposed view": [new ml.MatrixTransposeView(new ml.Matrix(ROWS)), TURNED, false],
  "ml-matrix's view of a block": [new ml.MatrixSubView(new ml.Matrix(ROWS), 0, 1, 1, 2), "2 3; 5 6", false],
  "ml-matrix's wrapper": [ml.wrap(values(), { rows: 3 }), "1 2; 3 4; 5 6", false],
  "ml-matrix's symmetric matrix": [new ml.SymmetricMatrix(parse("1 2; 2 3")), "1 2; 2 3", false],
  "math.js": [math.transpose(math.matrix(ROWS)), TURNED, false],
  ndarray: [ndarray(values(), [2, 3]), "1 2 3; 4 5 6", true],
  "ndarray's transpose": [ndarray(values(), [2, 3]).transpose(1, 0), TURNED, true],
  "ndarray's reversed view": [ndarray(ROWS.flat(), [2, 3]).step(-1, 1), "4 5 6; 1 2 3", true],
  "ndarray's first row": [ndarray(values(), [2, 3]).hi(1, 3), "1 2 3", true],
  "ndarray's last row": [ndarray(values(), [2, 3]).lo(1, 0), "4 5 6", true],
  "numpy-ts": [np.array(ROWS, "int32"), "1 2 3; 4 5 6", true],
  "numpy-ts's transpose": [np.array(ROWS).T, TURNED, true],
  "numpy-ts's last row": [np.array(ROWS).slice("1:", ":"), "4 5 6", true],
  "numpy-ts's reversed view": [np.array(ROWS).slice(":", "::-2"), "3 1; 6 4", true],
  "numpy-ts's broadcast": [np.broadcast_to(np.array([1, 2]), [2, 2]), "1 2; 1 2", true],
  "ONNX Runtime": [new Tensor("float32", ROWS.flat(), [3, 2]), "1 2; 3 4; 5 6", true],
  "an object like Transformers.js's": [{ data: values(), dims: [3, 2], stride: () => [2, 1] }, "1 2; 3 4; 5 6", true],
};

for (const [name, [matrix, text, isDense]] of Object.entries(MATRICES)) {
  test(`a matrix of ${name} is read as it shows itself`, async () => {
    const rows = parse(text);
    const product = await linalg.matmul(matrix, linalg.identity(rows[0].length));
    const inForm = isDense ? { data: Float64Array.from(rows.flat()), shape: [rows.length, rows[0].length] } : rows;
    assert.deepEqual([product, linalg.mul(matrix, 1), linalg.toRows(matrix)], [inForm, inForm, rows]);
    assert.deepEqual(await context.tensor(matrix).toArray(), rows);
    assert.deepEqual(await context.tensor(matrix, { dtype: "f16" }).toArray(), rows);
  });
}

test("results go back into the libraries' constructors", async () => {
  const a = parse("2 0; 0 4");
  assert.equal(new ml.Matrix(await linalg.inverse(new ml.Matrix(a))).get(1, 1), 0.25);
  assert.equal(math.matrix(await linalg.inverse(math.matrix(a))).get([1, 1]), 0.25);
  const { data, shape } = await linalg.inverse(np.array(a));
  assert.equal(ndarray(data, shape).get(1, 1), 0.25);
});

test("the libraries' vectors and batches are read too", async () => {
  const column = np.array(parse("0 4; 0 6")).slice(":", "1");
  for (const b of [column, math.matrix([4, 6]), ndarray([6, 4]).step(-1), new Tensor("float64", [4, 6], [2])]) {
    assert.deepEqual(await linalg.solve(parse("2 0; 0 3"), b), [2, 2]);
    assert.deepEqual(await context.tensor(b).toArray(), [4, 6]);
  }
  const batch = [parse("1 2; 3 4"), parse("2 0; 1 5")];
  const turned = np.transpose(np.array(batch), [1, 0, 2]);
  assert.deepEqual(await linalg.det(turned), Float64Array.of(-4, 11));
  assert.deepEqual(await linalg.det(math.matrix(batch)), [-2, 10]);
  assert.deepEqual(await context.tensor(turned).toArray(), turned.toArray());
});

test("what cannot be read for sure is refused, by name", async () => {
  const view = { data: [1, 2, 3, 4], shape: [2, 2] };
  const onGpu = Tensor.fromGpuBuffer({}, { dataType: "float32", dims: [2, 2] });
  for (const [matrix, message] of [
    [{ ...view, strides: [1, 2] }, /\.offset must be/],
    [{ ...view, strides: [16, 8], offset: 0 }, /(column 1|\[0\]\[1\]) must be a number/],
    [{ ...view, strides: [2] }, /\.strides must be 2 integers/],
    [{ data: async () => {}, shape: [2, 2], strides: [2] }, /await tensor\.data\(\)/],
    [{ data: new Uint16Array(4), dims: [2, 2], type: "float16" }, /the bits of float16/],
    [onGpu, /\.data cannot be read/],
    [np.array(parse("1 2; 3 4"), "int64"), /must be a number, but is 1n/],
    [np.array(parse("1 2; 3 4"), "complex128"), /must be a number/],
    [math.matrix([[math.complex(1, 2)]]), /\[0\]\[0\] must be a number/],
  ]) {
    const error = { code: "INVALID_ARGUMENT", message };
    await assert.rejects(linalg.det(matrix), error);
    assert.throws(() => linalg.norm(matrix), error);
    assert.throws(() => context.tensor(matrix), error);
  }
});

test("their types need no cast", () => {
  const flags = ["--ignoreConfig", "--strict", "--noEmit", "--skipLibCheck", "--module", "nodenext"];
  const compiler = "node_modules/typescript/bin/tsc";
  assert.equal(String(execFileSync(process.execPath, [compiler, ...flags, "tests/package/views-types.ts"])), "");
});
