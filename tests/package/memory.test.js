// Wasm memory and work that could grow too fast, in a process of their own. Growth is counted, and not timed.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

function inNode(body, ...flags) {
  const program = `
    let memory;
    const { instantiate } = WebAssembly;
    WebAssembly.instantiate = async (...args) => {
      const made = await instantiate(...args);
      // Node's own fetch is wasm too.
      if (made.exports?.__wbindgen_start) ({ memory } = made.exports);
      return made;
    };
    const { createContext, matmul } = await import("./build/package/dist/index.js");
    const cpu = await createContext({ backend: "cpu" });
    const codeOf = async (call) => (async () => call())().then(() => "none", (error) => error.code ?? String(error));
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  return JSON.parse(
    execFileSync(process.execPath, [...flags, "--input-type=module", "-e", program], { timeout: 120_000 }),
  );
}

const WITH_64_MIB = "--wasm-max-mem-pages=1024";

test("a full wasm memory is OUT_OF_MEMORY, and the context still works", () => {
  const outcome = inNode(
    `const [x, held, codes] = [cpu.tensor([1, 2], [2]), [], []];
    const halves = cpu.zeros([8e6], { dtype: "f16" });
    codes.push(await codeOf(() => halves.topk(8e6)));
    for (const make of [() => cpu.zeros([1e6]), () => cpu.zeros([1e3]), () => x.add(1), () => x.slice(1), () => x.softmax()]) {
      codes.push(await codeOf(() => { for (;;) held.push(make()); }));
    }
    const ones = new Float32Array(500 * 500).fill(1);
    await codeOf(() => matmul(ones, ones, { m: 500, k: 500, n: 500 }));
    const during = [...(await x.read())];
    for (const tensor of held) tensor.dispose();
    return [codes, during, [...(await x.add(1).read())]];`,
    WITH_64_MIB,
  );
  assert.deepEqual(outcome, [Array(6).fill("OUT_OF_MEMORY"), [1, 2], [2, 3]]);
});

test("a shape that does not match its values costs no memory", () => {
  const body = `return [await codeOf(() => cpu.tensor([1], [20000, 20000])), memory.buffer.byteLength < 32 << 20];`;
  assert.deepEqual(inNode(body), ["SHAPE_MISMATCH", true]);
});

test("memory grows in few steps", () => {
  const steps = inNode(`const [held, sizes] = [[], new Set()];
    for (let count = 0; count < 60_000; count++) {
      held.push(cpu.zeros([384]));
      sizes.add(memory.buffer.byteLength);
    }
    return sizes.size;`);
  assert(steps < 30, `${steps} steps`);
});

test("ten times as many calls at once are woken about ten times as often", () => {
  // A call looks at its signal each time it wakes.
  const [few, many] = inNode(`const looks = async (calls) => {
      const [{ signal }, ones] = [new AbortController(), new Float32Array(100 * 100).fill(1)];
      let count = 0;
      Object.assign(signal, { throwIfAborted: () => count++, addEventListener() {} });
      await Promise.all(Array.from({ length: calls }, () => matmul(ones, ones, { m: 100, k: 100, n: 100, signal })));
      return count;
    };
    return [await looks(1000), await looks(10_000)];`);
  assert(many <= 11 * few, `${few}, then ${many}`);
});

test("a loop that never lets the CPU's queue run stays in bounded memory", () => {
  const outcome = inNode(
    `const big = cpu.zeros([256, 256]);
    const w = big.matmul(big).reshape([4096, 16]).slice(0, 16).add(1);
    const [x, y] = [cpu.tensor(Array(16).fill(1), [16]), cpu.zeros([16])];
    for (let step = 0; step < 300_000; step++) w.matmul(x, { out: y });
    return (await y.read())[0];`,
    WITH_64_MIB,
  );
  assert.equal(outcome, 16);
});

test("disposing of a large operand does not make the next call run the queue", () => {
  // The result takes its memory only when the product runs.
  const grown = inNode(`const [x, w] = [cpu.zeros([90_000, 768]), cpu.zeros([768, 768])];
    const [y, before] = [x.matmul(w), memory.buffer.byteLength];
    x.dispose();
    y.normalize();
    cpu.tensor([1], [1]).add(1);
    const grown = memory.buffer.byteLength - before;
    cpu.dispose();
    return grown;`);
  assert.equal(grown, 0);
});

test("the steps of an aborted search are dropped", () => {
  // Every step of the CPU's queue looks at the clock, so the looks count the work.
  const [whole, aborted] = inNode(`const [table, queries] = [cpu.zeros([60_000, 32]), cpu.zeros([1500, 32])];
    const [now, looks] = [performance.now.bind(performance), [0, 0]];
    for (const [at, signal] of [undefined, AbortSignal.timeout(1)].entries()) {
      performance.now = () => (looks[at]++, now());
      const found = codeOf(() => table.search(queries, 1, { signal }));
      table.write(Array(32).fill(1));
      await found;
      await table.slice(0, 1).read();
    }
    return looks;`);
  assert(aborted < whole / 3, `${aborted} of ${whole}`);
});

test("very many calls of topk at once give results or OUT_OF_MEMORY", () => {
  const body = `const x = cpu.tensor([1, 5, 3, 2], [4]);
    const codes = await Promise.all(Array.from({ length: 50_000 }, () => codeOf(() => x.topk(3))));
    return [[...new Set(codes)], [...(await x.topk(1)).values]];`;
  assert.deepEqual(inNode(body, "--wasm-max-mem-pages=4096"), [["none"], [5]]);
  assert.deepEqual(inNode(body, "--wasm-max-mem-pages=320"), [["none", "OUT_OF_MEMORY"], [5]]);
});

test("a table is limited by its bytes, and other operations take slices of it", () => {
  const outcome = inNode(`const table = cpu.zeros([1_400_000, 384], { dtype: "q4_0" });
    const ones = cpu.tensor(Array(384).fill(1), [384]);
    table.write(ones, { row: 1_399_999 });
    return [
      [...(await table.search(ones, 1)).indices],
      (await table.gather([1_399_999]).read())[0],
      [...(await table.slice(1_399_998).matmul(ones).read())],
      await codeOf(() => table.matmul(ones)),
      await codeOf(() => table.read()),
      await codeOf(() => cpu.zeros([10_000_000, 384], { dtype: "q4_0" })),
    ];`);
  assert.deepEqual(outcome, [[1_399_999], 1, [0, 384], "TOO_LARGE", "TOO_LARGE", "TOO_LARGE"]);
});

test("a loop that awaits only reads has its forgotten tensors collected", () => {
  const body = `const x = cpu.zeros([50_000]);
    let last;
    for (let step = 0; step < 12_000; step++) [last] = await x.mul(2).add(step).max().read();
    return last;`;
  assert.equal(inNode(body), 11_999);
});

test("a full memory counts the live tensors, and says how to free them", () => {
  const body = `const held = [];
    try { for (;;) held.push(cpu.zeros([1e6])); } catch (error) { return [held.length, error.message]; }`;
  const [count, message] = inNode(body, WITH_64_MIB);
  assert.match(message, new RegExp(`${count} tensors are alive.*scope`));
});

test("a loop of brief operations behind a long one leaves nothing behind", () => {
  const outcome = inNode(
    `const ones = cpu.zeros([400, 400]).add(1);
    const [row, sum] = [ones.matmul(ones).slice(0, 1), cpu.zeros([1, 400])];
    for (let step = 0; step < 400_000; step++) sum.add(row, { out: sum });
    return (await sum.read())[0] > 1e8;`,
    WITH_64_MIB,
  );
  assert.equal(outcome, true);
});

test("a thousand calls at once hold a bounded amount of copies", () => {
  const grown = inNode(`const [a, b] = [new Float32Array(600_000).fill(1), new Float32Array(3000).fill(1)];
    const before = process.memoryUsage().arrayBuffers + memory.buffer.byteLength;
    const calls = Array.from({ length: 1000 }, () => matmul(a, b, { m: 1000, k: 600, n: 5 }));
    const during = process.memoryUsage().arrayBuffers;
    return (await Promise.all(calls)).every((c) => c[0] === 600) && during + memory.buffer.byteLength - before;`);
  assert(grown > 0 && grown < 256 << 20, `${grown} bytes`);
});
