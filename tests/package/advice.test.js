// A newcomer's mistakes. Each error says what came and what to do, and doing that works.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Matrix } from "ml-matrix";
import { add, createContext, matmul } from "../../build/package/dist/index.js";
import * as linalg from "../../build/package/dist/linalg.js";

const context = await createContext();
after(() => context.dispose());
const x = context.tensor([1, 2, 3, 4, 5, 6], [2, 3]);
const square = [
  [2, 1],
  [1, 3],
];

async function messageOf(call) {
  try {
    await call();
  } catch (error) {
    assert.equal(error.name, "TilemulError", error.stack);
    return error.message;
  }
  assert.fail(`${call} did not fail`);
}

/** Runs the code that a message prints, on the argument that it names. */
const follow = (code, name, value) => new Function("context", name, `return (async () => ${code})()`)(context, value);

test("the conversion that an error gives works as it is printed", async () => {
  const bytes = new Uint8Array(Float32Array.of(1, 2).buffer);
  for (const [value, advice] of [
    [Int32Array.of(1, 2), /is an Int32Array\. Pass (.*)$/],
    [BigInt64Array.of(1n, 2n), /is a BigInt64Array\. Pass (.*)$/],
    [Uint8Array.of(1, 2), /is a Uint8Array\. Pass (.*), or new/],
    [Buffer.from([0, ...bytes]).subarray(1), /, or (.*) if it holds the bytes/],
    [bytes.buffer, /is an ArrayBuffer\. If it holds f32 values, pass (.*)$/],
    [[[1], [2]], /is a nested array\. Join the rows with (.*)$/],
    [[Float32Array.of(1), Float32Array.of(2)], /Join the rows with (.*)$/],
    [context.tensor([1, 2]), /is a Tensor\. Use its own methods, or pass (.*)$/],
  ]) {
    const [, code] = advice.exec(await messageOf(() => add(value, [10, 20])));
    assert.deepEqual([...(await add(await follow(code, "a", value), [10, 20]))], [11, 22], code);
  }
  const second = await createContext();
  for (const [other, advice] of [
    [[1, 1, 1], /is an array of length 3\. Make one with (.*)$/],
    [second.tensor([1, 1, 1]), /is of another context\. Copy it with (.*)$/],
  ]) {
    const [, code] = advice.exec(await messageOf(() => x.matmul(other)));
    assert.deepEqual(await x.matmul(await follow(code, "other", other)).toArray(), [6, 15]);
  }
  second.dispose();
});

test("an error names the class or the keys of what came, and the next step", async () => {
  for (const [call, message] of [
    [() => add(new Matrix(square), [1]), /is a Matrix\. .* tilemul\/linalg, or to context\.tensor$/],
    [() => linalg.inverse({ data: [1], rows: 1, cols: 1 }), /but is an object \{ data, rows, cols \}$/],
    [() => linalg.inverse(Object.create(null)), /but is an empty object$/],
    [() => x.sum({ axis: 0 }), /^axis must be an integer .*, but is an object \{ axis \}$/],
    [() => linalg.solve(linalg.factor(square), [1, 2]), /but is a Promise\. Await it first$/],
    [() => x.add(x.read()), /but is a Promise\. Await it first$/],
    [() => linalg.det([["2"]]), /^a\[0\]\[0\] must be a number, but is "2"\. Convert it with Number\(\)$/],
    [() => linalg.det([[""]]), /but is ""$/],
    [() => x.add("1"), /but is "1"\. Convert it with Number\(\)$/],
    [() => linalg.solve([2, 1, 1, 3], [4, 7]), /flat array\. Pass \{ data: a, shape: \[rows, columns\] \}$/],
    [() => linalg.eigh([square[0], [5, 5]]), /must be symmetric, .* use eig$/],
    [() => matmul(square, square), /^m must be .* missing\. .*\{ m, k, n \}.*"tilemul\/linalg"$/],
    [() => matmul([1], [1], 1, 1, 1), /^options must be an object such as \{ m, k, n \}, but is 1$/],
    [() => add([1], [1], { signal: new AbortController() }), /an AbortController\. Pass its signal$/],
    [() => context.fromBytes(new Blob([]), [0], { dtype: "f32" }), /a Blob\. Pass await bytes\.arrayBuffer\(\)$/],
    [() => x.search([1, 2, 3], 1, { filter: [1] }), /Pass Uint32Array\.from\(filter\) if it lists rows/],
    [() => context.zeros(2, 3), /^shape must be an array of sizes, such as \[2, 3\], but is 2$/],
    [() => x.reshape(3, 2), /^shape must be an array of sizes/],
    [() => x.slice([0, 1], [1, 2]), /For several axes, use crop$/],
  ]) {
    assert.match(await messageOf(call), message);
  }
});

test("an error asks for no more than the argument needs", async () => {
  assert.equal(await messageOf(() => x.slice(1.5)), "start must be an integer, but is 1.5");
  assert.match(await messageOf(() => x.reshape([1.5, 4])), /^shape\[0\] must be a non-negative integer, or -1,/);
  assert.match(await messageOf(() => x.transpose([-3, 0])), /^axes\[0\] must be at least -2, for 2 axes/);
  assert.deepEqual([...(await x.transpose([-1, 0]).read())], [1, 4, 2, 5, 3, 6]);
});

test("a tensor that has been disposed of says by what", async () => {
  const made = [];
  const step = () => void made.push(x.add(1));
  context.scope(step);
  context.scope(() => void made.push(x.neg()));
  context.scope(() => made[made.push(x.abs()) - 1].dispose());
  context.scope(function outer() {
    made.push(context.scope(() => x.exp()));
  });
  const [named, unnamed, byHand, nested] = await Promise.all(made.map((tensor) => messageOf(() => x.add(tensor))));
  assert.match(named, /^other has been disposed of at the end of scope\(step\), .* return it from there/);
  assert.match(unnamed, /at the end of scope\(\(\) ?=> ?void made\.push\(x\.neg\(\)\)\)/);
  assert.match(byHand, /disposed of by dispose\(\) or using$/);
  assert.match(nested, /scope\(outer\)/);
});
