// Answers the calls of structured.py. A message is its header and then its arrays, as raw f64.

import { readSync } from "node:fs";
import { synchronous } from "../../build/package/dist/linalg.js";

const linalg = await synchronous();

function read(target) {
  for (let at = 0; at < target.byteLength; ) {
    const count = readSync(0, target, at, target.byteLength - at);
    if (count === 0) process.exit();
    at += count;
  }
  return target;
}

/** Lists the numbers, vectors and matrices of a result, in the order of its keys. */
function partsOf(result) {
  if (typeof result === "number") return [{ data: Float64Array.of(result), shape: [] }];
  if (result instanceof Float64Array) return [{ data: result, shape: [result.length] }];
  return result.shape ? [result] : Object.values(result).flatMap(partsOf);
}

const write = (bytes) => new Promise((resolve) => process.stdout.write(bytes, resolve));

for (;;) {
  const { name, shapes, rest } = JSON.parse(read(Buffer.alloc(read(new Uint32Array(1))[0])));
  const inputs = shapes.map((shape) => {
    const data = read(new Float64Array(shape[0] * (shape[1] ?? 1)));
    return shape.length === 1 ? data : { data, shape };
  });
  try {
    const parts = partsOf(linalg[name](...inputs, ...rest));
    await write(`${JSON.stringify(parts.map(({ shape }) => shape))}\n`);
    for (const { data } of parts) await write(new Uint8Array(data.buffer));
  } catch (error) {
    await write(`${JSON.stringify(error.code)}\n`);
  }
}
