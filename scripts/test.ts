// The tests that need nothing but this repository and the package registries. With --slow it runs the other half of
// them, which mostly wait for a compiler.

import { mkdirSync, openSync, readdirSync, readFileSync } from "node:fs";
import { buildSuites } from "./build/bundle.js";
import { buildDemo, buildExamples } from "./build/pages.js";
import { findChromium, prepareWebDriver } from "./setup/browsers.js";
import { ensureRust } from "./setup/rust.js";
import { ensureWasmBindgen, ensureWasmPack } from "./setup/tools.js";
import { fail, say, succeedsAsync } from "./shell.js";

type Stage = [title: string, command: string, ...args: string[]];

const NODE_TEST = [
  process.execPath,
  "--import",
  "tsx",
  "--test",
  "--test-concurrency=1",
  "--test-reporter=spec",
] as const;
const SUITES = [process.execPath, "build/run-suites.mjs"] as const;
const CARGO_TEST = ["cargo", "test", "--quiet", "--workspace", "--test"] as const;

/** A stage prints its output when it ends, so that it does not mix with another's. */
async function runStage([title, command, ...args]: Stage): Promise<void> {
  const path = `build/${title.replace(/\W+/g, "-")}.log`;
  say(`testing ${title}, into ${path}`);
  const log = openSync(path, "w");
  const hasPassed = await succeedsAsync(command, args, { stdio: ["ignore", log, log] });
  say(`tested ${title}:`);
  console.log(readFileSync(path, "utf8"));
  if (!hasPassed) fail(`failed: ${command} ${args.join(" ")}`);
}

/** Several of these may share one list, whose longest stages come first so that each has work until the end. */
async function runEach(stages: Stage[]): Promise<void> {
  for (let stage = stages.shift(); stage; stage = stages.shift()) await runStage(stage);
}

async function runQuick(): Promise<void> {
  // This needs no browser, so it compiles while one is installed.
  const native = runStage(["the crates natively", ...CARGO_TEST, "native"]);
  findChromium();
  await buildSuites();
  await buildDemo();
  await buildExamples();
  const files = readdirSync("tests/package").filter((name) => name.endsWith(".test.js"));
  const stages: Stage[] = [
    ["the demo, the docs and Node", ...NODE_TEST, ...files.map((name) => `tests/package/${name}`)],
    ["the packed package in Chromium", ...SUITES, "chromium"],
    ["the operations of models", ...SUITES, "models"],
    ["a page without WebGPU", ...SUITES, "no-webgpu"],
  ];
  await Promise.all([native, runEach(stages), runEach(stages)]);
}

async function runSlow(): Promise<void> {
  await ensureWasmBindgen();
  await ensureWasmPack();
  prepareWebDriver();
  await buildSuites();
  const stages: Stage[] = [
    ["the shaders", ...SUITES, "shaders"],
    ["the crate in a browser", "wasm-pack", "test", "--headless", "--chrome", "--test", "wasm"],
    ["the properties of linear algebra", ...CARGO_TEST, "properties"],
    ["an isolated page", ...SUITES, "isolated"],
    ["a worker", ...SUITES, "worker"],
  ];
  await Promise.all([runEach(stages), runEach(stages)]);
}

ensureRust();
mkdirSync("build", { recursive: true });
await (process.argv.includes("--slow") ? runSlow() : runQuick());
