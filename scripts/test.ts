// Every test that needs nothing but this repository and the package registries.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, openSync, readdirSync, readFileSync } from "node:fs";
import { buildSuites } from "./build/bundle.js";
import { buildDemo, buildExamples } from "./build/pages.js";
import { prepareWebDriver } from "./setup/browsers.js";
import { ensureRust } from "./setup/rust.js";
import { ensureWasmBindgen, ensureWasmPack } from "./setup/tools.js";
import { fail, run, say } from "./shell.js";

function stage(title: string, command: string, args: string[]): void {
  say(title);
  run(command, args, { stdio: ["ignore", "inherit", "inherit"] });
}

/** Starts a stage that runs beside the next ones. The function that it gives waits for it, and prints its output. */
function startStage(title: string, command: string, args: string[]): () => Promise<void> {
  const path = `build/${title.replace(/\W+/g, "-")}.log`;
  const log = openSync(path, "w");
  const child = spawn(command, args, { stdio: ["ignore", log, log] });
  const ended = once(child, "exit");
  process.on("exit", () => child.kill());
  return async () => {
    say(title);
    const [status] = await ended;
    console.log(readFileSync(path, "utf8"));
    if (status !== 0) fail(`failed: ${command} ${args.join(" ")}`);
  };
}

ensureRust();
await ensureWasmBindgen();
await ensureWasmPack();
mkdirSync("build", { recursive: true });
prepareWebDriver();

// These need no package, and its build uses only one core.
const crateStages = [
  startStage("testing the planner and shaders natively", "cargo", ["test", "--quiet", "--test", "native"]),
  startStage("testing the crate in a browser", "wasm-pack", ["test", "--headless", "--chrome", "--test", "wasm"]),
];
await buildSuites();
await buildDemo();
await buildExamples();
for (const finish of crateStages) await finish();

const packageTests = readdirSync("tests/package").filter((name) => name.endsWith(".test.js"));
const nodeTest = ["--import", "tsx", "--test", "--test-concurrency=1", "--test-reporter=spec"];
const suites = "build/run-suites.mjs";

// The suites are divided so that both cores finish at about the same time.
const finishShaders = startStage("testing the shaders, a worker and a page without WebGPU", process.execPath, [
  suites,
  "shaders",
  "worker",
  "no-webgpu",
]);
stage("testing the demo, the docs and Node", process.execPath, [
  ...nodeTest,
  ...packageTests.map((name) => `tests/package/${name}`),
]);
stage("testing the packed package in Chromium", process.execPath, [suites, "chromium"]);
await finishShaders();
