// GGUF's block formats in plain arithmetic, and checks against what llama.cpp's own package gives.

import { assert, equal } from "./harness.js";
import { close, count, generator, product, relativeError } from "./reference.js";

function half(bytes, at) {
  const [exponent, fraction] = [(bytes[at + 1] >> 2) & 31, (bytes[at] + 256 * (bytes[at + 1] & 3)) / 1024];
  return (bytes[at + 1] > 127 ? -1 : 1) * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

const bits = (byte, from, width) => (byte >> from) % 2 ** width;
const signed = (byte) => (byte > 127 ? byte - 256 : byte);
const nibble = (bytes, start, i) => bits(bytes[start + (i % 16)], i < 16 ? 0 : 4, 4);

function withMin(b, i, start, high) {
  const g = i >> 5;
  const [scale, min] = [0, 1].map((which) =>
    g < 4 ? bits(b[4 + 4 * which + g], 0, 6) : bits(b[8 + g], 4 * which, 4) + 16 * bits(b[4 * which + g], 6, 2),
  );
  return (
    half(b, 0) * scale * (bits(b[start + 32 * (g >> 1) + (i % 32)], 4 * (g % 2), 4) + 16 * high) - half(b, 2) * min
  );
}

function sixBits(b, i) {
  const [side, quarter] = [i >> 7, (i >> 5) % 4];
  const code =
    bits(b[64 * side + (i % 64)], quarter < 2 ? 0 : 4, 4) + 16 * bits(b[128 + 32 * side + (i % 32)], 2 * quarter, 2);
  return half(b, 208) * signed(b[192 + (i >> 4)]) * (code - 32);
}

/** `halves` are the places of a block's f16, and `exponent` is theirs in a block whose values are near 1. */
export const FORMATS = {
  q8_0: { block: 32, size: 34, halves: [0], exponent: -8, value: (b, i) => half(b, 0) * signed(b[2 + i]) },
  q5_0: {
    block: 32,
    size: 22,
    halves: [0],
    exponent: -5,
    value: (b, i) => half(b, 0) * (nibble(b, 6, i) + 16 * bits(b[2 + (i >> 3)], i % 8, 1) - 16),
  },
  q4_0: { block: 32, size: 18, halves: [0], exponent: -4, value: (b, i) => half(b, 0) * (nibble(b, 2, i) - 8) },
  q4_1: {
    block: 32,
    size: 20,
    halves: [0, 2],
    exponent: -4,
    value: (b, i) => half(b, 0) * nibble(b, 4, i) + half(b, 2),
  },
  q5_1: {
    block: 32,
    size: 24,
    halves: [0, 2],
    exponent: -5,
    value: (b, i) => half(b, 0) * (nibble(b, 8, i) + 16 * bits(b[4 + (i >> 3)], i % 8, 1)) + half(b, 2),
  },
  q4_k: { block: 256, size: 144, halves: [0, 2], exponent: -10, value: (b, i) => withMin(b, i, 16, 0) },
  q5_k: {
    block: 256,
    size: 176,
    halves: [0, 2],
    exponent: -11,
    value: (b, i) => withMin(b, i, 48, bits(b[16 + (i % 32)], i >> 5, 1)),
  },
  q6_k: { block: 256, size: 210, halves: [208], exponent: -13, value: sixBits },
};

export function decode(dtype, bytes) {
  const { block, size, value } = FORMATS[dtype];
  const values = new Float32Array((bytes.length / size) * block);
  for (let at = 0; at < bytes.length; at += size) {
    const own = bytes.subarray(at, at + size);
    for (let i = 0; i < block; i++) values[(at / size) * block + i] = value(own, i);
  }
  return values;
}

export function randomBlocks(context, random, shape, dtype) {
  const { block, size, halves, exponent } = FORMATS[dtype];
  const bytes = Uint8Array.from({ length: (count(shape) / block) * size }, () => random.int(0, 255));
  for (let at = 0; at < bytes.length; at += size) {
    for (const place of halves) bytes[at + place + 1] = (bytes[at + place + 1] & 0x83) | ((exponent + 15) << 2);
  }
  return { tensor: context.fromBytes(bytes, shape, { dtype }), values: decode(dtype, bytes), bytes };
}

/** x · Wᵀ, or with `flipped` W · xᵀ, where W is a slice. Gives the relative error. */
export async function checkWeights(context, random, { dtype, m, k, n, flipped, skipped = 0, ...gemm }, tolerance) {
  const { read, expected } = context.scope(() => {
    const whole = randomBlocks(context, random, [n + 2, k], dtype);
    const [weights, w] = [whole.tensor.slice(1, n + 1), whole.values.subarray(k, -k)];
    const [x, bias] = [random.floats(skipped + m * k), random.floats(flipped ? m : n)];
    const rows = context.tensor(x, [x.length]).slice(skipped).reshape([m, k]);
    const options = { ...gemm, transposeB: true, bias: context.tensor(bias, [bias.length]) };
    const reference = { ...gemm, transposeB: true, bias, k };
    return flipped
      ? {
          read: weights.matmul(rows, options).read(),
          expected: product(w, x.subarray(skipped), { ...reference, m: n, n: m }),
        }
      : {
          read: rows.matmul(weights, options).read(),
          expected: product(x.subarray(skipped), w, { ...reference, m, n }),
        };
  });
  close(await read, expected, JSON.stringify({ dtype, m, k, n, flipped, ...gemm }), tolerance);
  return relativeError(await read, expected);
}

const bytesOf = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

/** For a case of tests/gguf/cases.py. A GPU may flush subnormals, and treat a scale that is not finite as it likes. */
export async function checkCase(context, { dtype, shape, label, ...arrays }) {
  const [bytes, expected] = [bytesOf(arrays.bytes), new Float32Array(bytesOf(arrays.values).buffer)];
  const [tensor, isGpu] = [context.fromBytes(bytes, shape, { dtype }), context.info.backend === "webgpu"];
  const values = await tensor.read();
  const differs = (value, index) => value !== expected[index] && !Object.is(value, expected[index]);
  const mayDiffer = (value) => isGpu && (!Number.isFinite(value) || (value !== 0 && Math.abs(value) < 2 ** -126));
  const wrong = values.findIndex((value, index) => differs(value, index) && !mayDiffer(expected[index]));
  assert(wrong < 0, `${dtype}, ${label}: [${wrong}] is ${values[wrong]}, not ${expected[wrong]}`);
  equal(await tensor.readBytes(), bytes, `${dtype} bytes`);
  if (expected.every(Number.isFinite)) {
    if (FORMATS[dtype]) equal(decode(dtype, bytes), expected, "the tests' own decoder");
    const [[n, k], x] = [shape, generator(1).floats(shape[1])];
    close(await tensor.matmul(context.tensor(x, [k])).read(), product(expected, x, { m: n, k, n: 1 }), dtype);
  }
  if (!arrays.source) return;
  const source = new Float32Array(bytesOf(arrays.source).buffer);
  equal(await context.tensor(source, shape, { dtype }).readBytes(), bytes, `rounded to ${dtype}`);
  const written = context.zeros(shape, { dtype });
  written.write(context.tensor(source, shape));
  // A GPU's division may move a value across a tie.
  const moved = (await written.readBytes()).filter((byte, index) => byte !== bytes[index]).length;
  assert(moved <= (isGpu ? bytes.length / 1000 : 0), `${moved} bytes differ after a write to ${dtype}`);
}
