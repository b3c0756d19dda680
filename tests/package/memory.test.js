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
