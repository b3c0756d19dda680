// The functions of tilemul/linalg that return at once.

import assert from "node:assert/strict";
import { test } from "node:test";
import { buildSync } from "esbuild";

const { add, diag, identity, mean, mul, norm, sub, toRows, transpose } = await import(
  "../../build/package/dist/linalg.js"
);

const parse = (text) => text.split(";").map((row) => row.trim().split(" ").map(Number));
const dense = (rows) => ({ data: Float64Array.from(rows.flat()), shape: [rows.length, rows[0].length] });
const A = parse("1 2 3; 4 5 6");

test("a result has the form of the first argument, and shares no memory with it", () => {
  for (const form of [(rows) => rows, dense]) {
    const vector = (...values) => (form === dense ? Float64Array.from(values) : values);
    const a = form(A);
    assert.deepEqual(transpose(a), form(parse("1 4; 2 5; 3 6")));
    assert.deepEqual([diag(a), mean(a, 0), mean(a, 1)], [vector(1, 5), vector(2.5, 3.5, 4.5), vector(2, 5)]);
    assert.deepEqual([diag(vector(1, 2)), add(vector(1, 2), 1)], [form(parse("1 0; 0 2")), vector(2, 3)]);
    assert.deepEqual(sub(vector(1, 2, 3), A), form(parse("0 0 0; -3 -3 -3")));
    toRows(a)[0].fill(0);
    (mul(a, 1).data ?? []).fill(0);
    assert.deepEqual(a, form(parse("1 2 3; 4 5 6")));
  }
  assert.deepEqual([identity(2), identity(0).shape], [dense(parse("1 0; 0 1")), [0, 0]]);
});

test("a number, a row and a column broadcast", () => {
  assert.deepEqual(mul(A, -2), parse("-2 -4 -6; -8 -10 -12"));
  assert.deepEqual(add(A, Float32Array.of(10, 20, 30)), parse("11 22 33; 14 25 36"));
  assert.deepEqual(sub(A, [[1], [4]]), parse("0 1 2; 0 1 2"));
  assert.deepEqual(mul([[1], [2]], [3, 4]), parse("3 4; 6 8"));
  assert.deepEqual(mul(A, dense(A)), parse("1 4 9; 16 25 36"));
});

test("a large transpose has every value in its place", () => {
  const { data } = transpose({ data: Float32Array.from({ length: 70 * 45 }, (_, at) => at), shape: [70, 45] });
  assert(data.every((value, at) => value === (at % 70) * 45 + Math.floor(at / 70)));
});

test("means and norms keep their digits at any scale", () => {
  const times = Array.from({ length: 1e6 }, (_, at) => [1.7e12 + 0.25 * (at % 4)]);
  assert.deepEqual(mean(times, 0), [1.7e12 + 0.375]);
  assert.deepEqual(mean(parse("1e308 1e308; 1e100 -1e100; Infinity 1; NaN 1"), 1), [1e308, 0, Infinity, Number.NaN]);
  for (const scale of [2 ** -1070, 2 ** -400, 1, 2 ** 400, 2 ** 1020])
    assert.equal(norm([[3 * scale], [-4 * scale]]), 5 * scale);
  assert.deepEqual(
    [[], [1, Infinity], [Number.NaN, 1]].map((values) => norm(values)),
    [0, Infinity, Number.NaN],
  );
  assert(Math.abs(norm(new Float64Array(1e6).fill(0.1)) - 100) < 1e-12);
});

test("bad input has its own message", () => {
  for (const [call, code, message] of [
    [() => add(A, [1, 2]), "SHAPE_MISMATCH", /^add: .* a is 2 × 3 and b is a vector of 2/],
    [() => sub(A, "1"), "INVALID_ARGUMENT", /^b must be .*, but is "1"/],
    [() => mul([1, "2"], 2), "INVALID_ARGUMENT", /^a\[1\] must be a number/],
    [() => add(A, 1, {}), "INVALID_ARGUMENT", /at most 2 arguments/],
    [() => mean(A), "INVALID_ARGUMENT", /^axis must be 0 .*, but is undefined/],
    [() => mean([[]], 1), "SHAPE_MISMATCH", /along axis 1/],
    [() => transpose([A]), "INVALID_ARGUMENT", /takes no batch/],
    [() => transpose([[1], [2, 3]]), "SHAPE_MISMATCH", /^a\[1\] must have 1 values/],
    [() => identity(1.5), "INVALID_ARGUMENT", /^size must be/],
    [() => identity(1e5), "TOO_LARGE", /100000 × 100000/],
    [() => diag(new Float64Array(1e4)), "TOO_LARGE", /10000 × 10000/],
  ]) {
    assert.throws(call, { code, message });
  }
});

test("they bring no wasm and no workers into a bundle", () => {
  const stdin = { contents: 'export { add, norm } from "./build/package/dist/linalg.js"', resolveDir: "." };
  const { text } = buildSync({ stdin, bundle: true, minify: true, format: "esm", write: false }).outputFiles[0];
  assert(!/\.wasm|Worker/.test(text) && text.length < 12_000, `${text.length} bytes`);
});
