import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

test("in Node it runs on the CPU, lets timers run, and lets the process end", () => {
  const program = `
    import { createContext, matmul } from "./build/package/dist/index.js";
    let ticks = 0;
    const timer = setInterval(() => ticks++, 1);
    const ones = new Float32Array(1500 ** 2).fill(1);
    const c = await matmul(ones, ones, { m: 1500, k: 1500, n: 1500 });
    clearInterval(timer);
    console.log(c.every((x) => x === 1500), ticks > 1, (await createContext()).info.backend);`;
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", program], {
    encoding: "utf8",
    timeout: 120_000,
  });
  assert.equal(output, "true true cpu\n");
});

test("a page downloads within its limit, and the package depends on nothing", (t) => {
  const read = (name) => readFileSync(`build/package/${name}`);
  for (const [call, file, limit] of [
    ["matmul", "tilemul-arrays", 169_000],
    ["createContext", "tilemul", 235_500],
  ]) {
    const stdin = { contents: `export { ${call} } from "./build/package/dist/index.js"`, resolveDir: "." };
    const script = gzipSync(
      buildSync({ stdin, bundle: true, minify: true, format: "esm", write: false }).outputFiles[0].contents,
    ).length;
    const wasm = Math.max(...["", "-relaxed"].map((kind) => gzipSync(read(`dist/${file}${kind}.wasm`)).length));
    t.diagnostic(`${call}: JavaScript ${script} bytes, wasm ${wasm} bytes`);
    assert(script + wasm < limit);
  }
  assert.equal(JSON.parse(read("package.json")).dependencies, undefined);
});
