// Every test that needs nothing but this repository and the package registries.

import { readdirSync } from "node:fs";
import { buildSuites } from "./build/bundle.js";
import { buildDemo, buildExamples } from "./build/pages.js";
import { prepareWebDriver } from "./setup/browsers.js";
import { ensureRust } from "./setup/rust.js";
import { ensureWasmBindgen, ensureWasmPack } from "./setup/tools.js";
import { run, say } from "./shell.js";

function stage(title: string, command: string, args: string[]): void {
  say(title);
  run(command, args, { stdio: ["ignore", "inherit", "inherit"] });
}

ensureRust();
await ensureWasmBindgen();
await ensureWasmPack();
await buildSuites();
prepareWebDriver();
await buildDemo();
await buildExamples();

const packageTests = readdirSync("tests/package").filter((name) => name.endsWith(".test.js"));
const nodeTest = ["--import", "tsx", "--test", "--test-concurrency=1", "--test-reporter=spec"];

stage("testing the planner and shaders natively", "cargo", ["test", "--quiet", "--test", "native"]);
stage("testing the crate in a browser", "wasm-pack", ["test", "--headless", "--chrome", "--test", "wasm"]);
stage("testing the demo, the docs and Node", process.execPath, [
  ...nodeTest,
  ...packageTests.map((name) => `tests/package/${name}`),
]);
stage("testing the packed package in Chromium", process.execPath, [
  "build/run-suites.mjs",
  "chromium",
  "worker",
  "no-webgpu",
]);
