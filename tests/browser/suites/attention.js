import { randomBlocks } from "../blocks.js";
import { randomTensor } from "../cases.js";
import { applicationDevice, limitedContext, spyOnMemory } from "../devices.js";
import { assert, BACKENDS, equal, fresh, needs, onEachBackend, test, throws, traits } from "../harness.js";
import { attention, rope } from "../model-reference.js";
import { close, count, generator } from "../reference.js";

const MASKED = Number.NEGATIVE_INFINITY;

function operand(context, random, shape, dtype, skipped) {
  const [tensor, values] = dtype?.startsWith("q")
    ? Object.values(randomBlocks(context, random, shape, dtype))
    : randomTensor(context, random, shape, dtype, skipped);
  return { tensor, values, shape };
}

/** A large result is checked on a sample of its heads. */
async function check(context, spec) {
  const {
    tokens,
    heads = 1,
    keyHeads = heads,
    positions = tokens,
    size,
    valueSize = size,
    batch = [],
    maskShape,
    dtype,
    skipped,
  } = spec;
  const [random, keyBatch, options] = [
    generator(tokens + positions),
    spec.keyBatch ?? batch,
    { scale: spec.scale, causal: spec.causal },
  ];
  const { read, expected, lines } = context.scope(() => {
    const q = operand(context, random, [...batch, tokens, heads, size], spec.queryDtype, skipped);
    const [k, v] = [size, valueSize].map((last) =>
      operand(context, random, [...keyBatch, positions, keyHeads, last], dtype, skipped),
    );
    const mask = maskShape && {
      shape: maskShape,
      values: random.floats(count(maskShape), 3).map((x) => (x < -1 ? MASKED : x)),
    };
    const y = q.tensor.attention(k.tensor, v.tensor, {
      ...options,
      mask: mask && context.tensor(mask.values, maskShape),
    });
    equal(y.shape, [...batch, tokens, heads, valueSize]);
    const all = count(batch) * tokens * heads;
    const lines =
      all * positions > 1e6 ? [0, all - 1, ...Array.from({ length: 20 }, () => random.int(0, all - 1))] : undefined;
    return { read: y.read(), expected: attention(q, k, v, batch, { ...options, mask }, lines), lines };
  });
  const actual = await read;
  close(
    lines?.flatMap((line) => [...actual.subarray(line * valueSize, (line + 1) * valueSize)]) ?? actual,
    expected,
    JSON.stringify(spec),
    1e-5,
    0,
  );
}

onEachBackend("attention matches f64 for many tokens", async (context) => {
  for (const spec of [
    { tokens: 70, heads: 2, size: 32, batch: [3], maskShape: [3, 1, 1, 70] },
    { tokens: 131, heads: 6, keyHeads: 2, size: 64, causal: true, scale: 2 },
    { tokens: 23, positions: 700, heads: 2, keyHeads: 1, size: 20, valueSize: 136, causal: true },
    {
      tokens: 33,
      positions: 5,
      heads: 3,
      size: 7,
      valueSize: 3,
      batch: [2, 3],
      keyBatch: [2, 1],
      maskShape: [3, 3, 33, 5],
      skipped: 1,
    },
    { tokens: 20, positions: 9, size: 8, maskShape: [20, 1], scale: -30 },
  ]) {
    await check(context, spec);
  }
});

onEachBackend("attention matches f64 for a few tokens against a cache of any dtype", async (context) => {
  for (const spec of [
    { tokens: 1, positions: 1, size: 1 },
    { tokens: 1, positions: 3001, heads: 9, keyHeads: 3, size: 64, dtype: "f16", causal: true },
    { tokens: 3, positions: 66, heads: 4, keyHeads: 1, size: 128, dtype: "bf16", causal: true, maskShape: [66] },
    { tokens: 1, positions: 9001, size: 5, scale: 8, maskShape: [9001] },
    { tokens: 5, positions: 700, heads: 2, size: 7, valueSize: 137, causal: true, maskShape: [2, 5, 700], skipped: 1 },
    { tokens: 2, positions: 257, heads: 7, keyHeads: 1, size: 20, valueSize: 3, causal: true, scale: 30 },
    { tokens: 2, positions: 200, heads: 2, size: 32, dtype: "q8_0", queryDtype: "q4_0", batch: [2], keyBatch: [] },
  ]) {
    await check(context, spec);
  }
});

onEachBackend("a token with nothing to attend to gives zeros, and a NaN stays in its head", async (context) => {
  for (const positions of [3, 300]) {
    const [q, ones] = [context.tensor([1, Number.NaN, 1], [3, 1, 1]), context.zeros([positions, 1, 1]).add(1)];
    equal(
      await q
        .attention(ones, ones, { mask: context.tensor([MASKED, 0, -1e9], [3, 1]) })
        .read()
        .then((y) => y.map((x) => x.toFixed(5))),
      [0, Number.NaN, 1],
    );
  }
  const [keys, values] = [
    [Number.NaN, 1],
    [5, 7],
  ].map((pair) => context.tensor(pair, [2, 1, 1]));
  equal(await values.attention(keys, values, { mask: context.tensor([MASKED, 0], [2]) }).read(), [7, 7]);
  equal(await values.attention(keys.slice(2), values.slice(2)).read(), [0, 0]);
  equal(await values.slice(2).attention(keys, values).read(), []);
});

onEachBackend("attention names a bad argument", (context) => {
  const z = (...shape) => context.zeros(shape);
  const [q, kv] = [z(2, 4, 8), z(3, 2, 8)];
  for (const [call, pattern] of [
    [() => z(2, 8).attention(kv, kv), /tokens, heads, size.*queries are \[2, 8\]/],
    [() => q.attention(z(3, 2, 4), kv), /last axis.*keys \[3, 2, 4\]/],
    [() => q.attention(kv, z(4, 2, 8)), /positions and heads/],
    [() => q.attention(z(3, 3, 8), z(3, 3, 8)), /multiple/],
    [() => z(2, 2, 4, 8).attention(z(3, 3, 2, 8), kv), /leading axes/],
    [() => z(4, 4, 8).attention(kv, kv, { causal: true }), /among the positions/],
    [() => q.attention(kv, kv, { mask: z(3, 2) }), /mask must broadcast to \[4, 2, 3\], but is \[3, 2\]/],
  ]) {
    throws(call, "SHAPE_MISMATCH", pattern);
  }
  for (const options of [{ scale: Number.NaN }, { causal: 1 }, { mask: [0] }, { isCausal: true }]) {
    throws(() => q.attention(kv, kv, options), "INVALID_ARGUMENT", new RegExp(Object.keys(options)[0]));
  }
  throws(() => z(0, 2 ** 16, 8).attention(kv, kv), "TOO_LARGE", /2\^18/);
});

async function checkRope(context, random, shape, dtype, interleaved) {
  const [x, values] = randomTensor(context, random, shape, dtype, 1);
  const angles = [...shape.slice(random.chance() ? 0 : -3, -2), shape.at(-1) / 2];
  const [[cos, cosines], [sin, sines]] = [0, 1].map(() => randomTensor(context, random, angles));
  close(
    await x.rope(cos, sin, { interleaved }).read(),
    rope(values, shape.slice(-2), cosines, sines, interleaved),
    `${shape}`,
    1e-6,
  );
}

onEachBackend("rope matches f64, by halves and interleaved", async (context) => {
  const random = generator(1);
  for (const shape of [
    [1, 1, 2],
    [5, 3, 64],
    [2, 3, 7, 2, 6],
    [3, 1, 4, 10],
  ]) {
    for (const interleaved of [false, true])
      await checkRope(context, random, shape, interleaved ? "f16" : "f32", interleaved);
  }
  const [x, angles] = [context.zeros([5, 3, 8]), context.zeros([5, 4])];
  throws(() => x.rope(angles, angles.slice(0, 1)), "SHAPE_MISMATCH", /sin must have shape \[5, 4\].* \[1, 4\]/);
  throws(() => context.zeros([5, 3, 7]).rope(angles, angles), "SHAPE_MISMATCH", /even size.*\[5, 3, 7\]/);
  throws(() => x.rope(angles), "INVALID_ARGUMENT", /^sin must be a tensor/);
});

needs("WebGPU", BACKENDS.includes("webgpu"), () => {
  test("attention and rope take operands that are larger than a binding", async () => {
    const context = await limitedContext({
      maxBufferSize: 1 << 20,
      maxStorageBufferBindingSize: 8192,
      maxComputeWorkgroupsPerDimension: 6,
    });
    await check(context, {
      tokens: 70,
      positions: 300,
      heads: 4,
      keyHeads: 2,
      size: 8,
      batch: [2],
      causal: true,
      maskShape: [4, 70, 300],
    });
    await checkRope(context, generator(2), [2, 40, 30, 8], "f32", false);
  });

  test("attention over many tokens stores no scores, within default limits", async () => {
    const [tokens, heads] = traits.has("real-gpu") ? [16_384, 16] : [1500, 1];
    const [context, memory] = [await fresh({ device: await applicationDevice() }), spyOnMemory()];
    await check(context, { tokens, heads, size: 64, causal: true });
    assert(memory.peak < tokens * heads * 64 * 4 * 16, `${memory.peak} bytes`);
  });
});

onEachBackend("a position with no weight has no effect, whatever its values", async (context) => {
  const attend = (tokens, values, mask, causal) =>
    context.scope(() => {
      const keys = context.zeros([values.length, 1, 1]);
      const options = { mask: mask && context.tensor(mask), causal };
      return context.zeros([tokens, 1, 1]).attention(keys, context.tensor(values, keys.shape), options).read();
    });
  equal(await attend(3, [2, 4, Number.NaN], [0, 0, MASKED]), [3, 3, 3]);
  for (const tokens of [1, 70]) {
    // Padding may come first, and fill whole tiles and splits. A large penalty hides a position too.
    for (const hidden of [MASKED, -1e9]) {
      const isPadding = (at) => at < 700 || at % 5 === 0;
      const values = Array.from({ length: 1000 }, (_, at) => (isPadding(at) ? [Number.NaN, Infinity][at % 2] : 7));
      const mask = values.map((_, at) => (isPadding(at) ? hidden : 0));
      close(await attend(tokens, values, mask), Array(tokens).fill(7), `${tokens} tokens, ${hidden}`);
    }
  }
  for (const length of [4, 150]) {
    const result = await attend(length, Array(length).fill(5).with(-2, Number.NaN), undefined, true);
    close(result.subarray(0, -2), Array(length - 2).fill(5), "earlier tokens");
    equal(result.subarray(-2), [Number.NaN, Number.NaN]);
  }
});
