// Every test that needs nothing but this repository and the package registries.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, openSync, readdirSync, readFileSync } from "node:fs";
import { buildSuites } from "./build/bundle.js";
import { buildDemo, buildExamples } from "./build/pages.js";
import { prepareWebDriver } from "./setup/browsers.js";
import { ensureRust } from "./setup/rust.js";
import { ensureWasmBindgen, ensureWasmPack } from "./setup/tools.js";
import { fail, say } from "./shell.js";

type Stage = [title: string, command: string, ...args: string[]];

/** A stage prints its output when it ends, so that it does not mix with another's. */
async function runStage([title, command, ...args]: Stage): Promise<void> {
  const path = `build/${title.replace(/\W+/g, "-")}.log`;
  say(`testing ${title}, into ${path}`);
  const log = openSync(path, "w");
  const child = spawn(command, args, { stdio: ["ignore", log, log] });
  process.on("exit", () => child.kill());
  const [status] = await once(child, "exit");
  say(`tested ${title}:`);
  console.log(readFileSync(path, "utf8"));
  if (status !== 0) fail(`failed: ${command} ${args.join(" ")}`);
}

/** Several of these may share one list. */
async function runEach(stages: Stage[]): Promise<void> {
  for (let stage = stages.shift(); stage; stage = stages.shift()) await runStage(stage);
}

ensureRust();
await ensureWasmBindgen();
await ensureWasmPack();
mkdirSync("build", { recursive: true });
prepareWebDriver();

// These need no package, and its build uses only one core.
const crate = runEach([
  ["the crates natively", "cargo", "test", "--quiet", "--workspace", "--test", "native", "--test", "properties"],
  ["the crate in a browser", "wasm-pack", "test", "--headless", "--chrome", "--test", "wasm"],
]);
await buildSuites();
await buildDemo();
await buildExamples();

const packageTests = readdirSync("tests/package")
  .filter((name) => name.endsWith(".test.js"))
  .map((name) => `tests/package/${name}`);
const nodeTest = ["--import", "tsx", "--test", "--test-concurrency=1", "--test-reporter=spec"];
const suites = [process.execPath, "build/run-suites.mjs"] as const;

// Two run at a time. The longest come first, so that both cores have work until the end.
const stages: Stage[] = [
  ["the shaders", ...suites, "shaders"],
  ["the demo, the docs and Node", process.execPath, ...nodeTest, ...packageTests],
  ["the packed package in Chromium", ...suites, "chromium"],
  ["a page without WebGPU", ...suites, "no-webgpu"],
  ["an isolated page", ...suites, "isolated"],
  ["a worker", ...suites, "worker"],
];
await Promise.all([crate, runEach(stages), runEach(stages)]);
