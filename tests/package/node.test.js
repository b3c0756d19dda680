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

test("linear algebra lets Node end, and says when wasm's memory is too small", () => {
  const program = `
    import { det, svd } from "./build/package/dist/linalg.js";
    const square = (n) => ({ data: new Float64Array(n * n).map((_, at) => Number(at % (n + 1) === 0)), shape: [n, n] });
    console.log(await svd(square(1500)).catch((error) => error.code), await det(square(400)), await det([[2]]));`;
  const flags = ["--wasm-max-mem-pages=1200", "--input-type=module", "-e", program];
  assert.equal(String(execFileSync(process.execPath, flags, { timeout: 120_000 })), "OUT_OF_MEMORY 1 2\n");
});

test("a loop of aborted factorisations does not pile up their memory", () => {
  const program = `
    import { singularValues } from "./build/package/dist/linalg.js";
    const a = { data: new Float64Array(2500 ** 2).map(Math.random), shape: [2500, 2500] };
    let most = 0;
    for (let turn = 0; turn < 16; turn++) {
      await singularValues(a, { threads: 2, signal: AbortSignal.timeout(300) }).catch(() => {});
      most = Math.max(most, process.memoryUsage().rss);
    }
    console.log(most);`;
  const most = Number(execFileSync(process.execPath, ["--input-type=module", "-e", program], { timeout: 120_000 }));
  assert(most < 1e9, `${most} bytes`);
});

test("a page downloads within its limit, and the package depends on nothing", (t) => {
  const read = (name) => readFileSync(`build/package/${name}`);
  for (const [call, entry, files, limit] of [
    ["matmul", "index", ["tilemul-cpu-relaxed"], 95_000],
    ["matmul", "index", ["tilemul-gpu"], 170_000],
    ["matmul", "index", ["tilemul-cpu-relaxed", "tilemul-gpu"], 225_000],
    ["createContext", "index", ["tilemul-relaxed"], 365_000],
    ["solve", "linalg", ["tilemul-linalg-relaxed"], 230_000],
    ["svd", "linalg", ["tilemul-linalg-relaxed"], 200_000],
  ]) {
    const stdin = { contents: `export { ${call} } from "./build/package/dist/${entry}.js"`, resolveDir: "." };
    const options = { stdin, bundle: true, minify: true, format: "esm", write: false };
    const script = gzipSync(buildSync(options).outputFiles[0].contents).length;
    const wasm = files.reduce((sum, file) => sum + gzipSync(read(`dist/${file}.wasm`)).length, 0);
    t.diagnostic(`${call}: JavaScript ${script} bytes, ${files.join(" and ")} ${wasm} bytes`);
    assert(script + wasm < limit);
  }
  assert.equal(JSON.parse(read("package.json")).dependencies, undefined);
});

test("Node's console shows what a tensor is", () => {
  const program = `
    import { createContext } from "./build/package/dist/index.js";
    console.log([(await createContext()).zeros([2, 3])]);`;
  const output = String(execFileSync(process.execPath, ["--input-type=module", "-e", program]));
  assert.equal(output, "[ Tensor f32 [2, 3] on cpu ]\n");
});

test("in Node, the wasm option may be a file's path", () => {
  const program = `
    import { createContext } from "./build/package/dist/index.js";
    console.log((await createContext({ wasm: "build/package/dist/tilemul.wasm" })).info.backend);`;
  assert.equal(String(execFileSync(process.execPath, ["--input-type=module", "-e", program])), "cpu\n");
});

for (const [format, advice] of [
  ["esm", /ENOENT.*serverExternalPackages.*dependencies/],
  ["cjs", /import\.meta\.url.*ES module/],
  ["iife", /import\.meta\.url.*ES module/],
]) {
  test(`a server's ${format} bundle, which lacks the wasm files, is told what to do`, () => {
    const contents = `import { add } from "./build/package/dist/index.js";
      add([1], [2]).catch((error) => console.log(error.code, error.message));`;
    const outfile = `build/server.${format === "esm" ? "mjs" : "cjs"}`;
    buildSync({ stdin: { contents, resolveDir: "." }, bundle: true, format, outfile, logLevel: "silent" });
    const message = String(execFileSync(process.execPath, [outfile]));
    assert(message.startsWith("UNAVAILABLE") && advice.test(message) && message.length < 500, message);
  });
}

test("a very wide matrix takes no more memory than a square one of its size", () => {
  // This is a sixteenth of the largest matrix, in a sixteenth of wasm's memory.
  const program = `
    import { qr } from "./build/package/dist/linalg.js";
    const { r } = await qr({ data: new Float32Array(2 ** 22).map((_, at) => at % 7), shape: [4, 2 ** 20] });
    console.log(r.shape);`;
  const flags = ["--wasm-max-mem-pages=4096", "--input-type=module", "-e", program];
  assert.equal(String(execFileSync(process.execPath, flags)), "[ 4, 1048576 ]\n");
});

test("the package admits only versions of Node that have process.getBuiltinModule", () => {
  assert.equal(JSON.parse(readFileSync("build/package/package.json")).engines.node, "^20.16 || >=22.3");
});

test("pca takes more f32 data than fits wasm's limit, in a small share of its memory", () => {
  // The features have known variances, from timestamps that drift down to one that f64's covariance would lose.
  const program = `
    import { pca, synchronous } from "./build/package/dist/linalg.js";
    const [samples, features] = [2 ** 21 + 64, 33];
    const data = new Float32Array(samples * features);
    const sign = (row, bit) => 1 - 2 * ((row >> bit) & 1);
    for (let row = 0; row < samples; row++) {
      const half = row < samples / 2 ? -1 : 1;
      data.set([2 ** 30 + 2 ** 20 * half, 5 + 3 * sign(row, 0), 3 * sign(row, 0), 2 ** -20 * sign(row, 1)], row * features);
    }
    const table = { data, shape: [samples, features] };
    const heard = [];
    const { components, scores, mean, variances, totalVariance } = await pca(table, 3, { onProgress: (done) => heard.push(done) });
    const failure = (call) => Promise.resolve().then(call).catch(({ code, message }) => code + " " + message);
    const refusal = await failure(async () => (await synchronous()).pca(table, 1));
    data[2e6 * features + 5] = NaN;
    console.log(JSON.stringify({
      values: [...variances, totalVariance].map((it) => (it * (samples - 1)) / samples).concat(...mean.subarray(0, 2), components.data[features + 1], ...scores.data.subarray(-3)),
      steps: heard.length, refusal, bad: await failure(() => pca(table, 1)),
    }));`;
  const flags = ["--wasm-max-mem-pages=2500", "--input-type=module", "-e", program];
  const { values, steps, refusal, bad } = JSON.parse(execFileSync(process.execPath, flags, { timeout: 200_000 }));
  const expected = [
    2 ** 40,
    18,
    2 ** -40,
    2 ** 40 + 18,
    2 ** 30,
    5,
    Math.SQRT1_2,
    2 ** 20,
    -Math.sqrt(18),
    -(2 ** -20),
  ];
  assert(
    expected.every((value, at) => Math.abs(values[at] / value - 1) < 1e-6),
    `${values}`,
  );
  assert(steps > 20);
  assert.match(refusal, /^TOO_LARGE .*asynchronous/);
  assert.match(bad, /^INVALID_ARGUMENT .*row 2000000, column 5/);
});
