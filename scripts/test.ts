// Every test that needs nothing but this repository and the package registries.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, readdirSync, readFileSync } from "node:fs";
import { buildSuites } from "./build/bundle.js";
import { buildDemo, buildExamples } from "./build/pages.js";
import { prepareWebDriver } from "./setup/browsers.js";
import { ensureRust } from "./setup/rust.js";
import { ensureWasmBindgen, ensureWasmPack } from "./setup/tools.js";
import { fail, run, say } from "./shell.js";

const SHADERS_LOG = "build/shaders.log";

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

const suites = ["build/run-suites.mjs"];

const beside = spawn(process.execPath, [...suites, "shaders"], {
  stdio: ["ignore", openSync(SHADERS_LOG, "w"), "inherit"],
});
const ended = once(beside, "exit");
process.on("exit", () => beside.kill());

stage("testing the planner and shaders natively", "cargo", ["test", "--quiet", "--test", "native"]);
stage("testing the crate in a browser", "wasm-pack", ["test", "--headless", "--chrome", "--test", "wasm"]);
stage("testing the demo, the docs and Node", process.execPath, [
  ...nodeTest,
  ...packageTests.map((name) => `tests/package/${name}`),
]);
stage("testing the packed package in Chromium", process.execPath, [...suites, "chromium", "worker", "no-webgpu"]);
const [status] = await ended;
console.log(readFileSync(SHADERS_LOG, "utf8"));
if (status !== 0) fail("the suites of the shaders failed");
