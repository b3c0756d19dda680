import { cpSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { bundleForBrowser, bundleForNode } from "./build/bundle.js";
import { buildLibrary } from "./build/library.js";
import { ensurePackages } from "./shell.js";

const PEER_FILES = [
  "onnxruntime-web/dist/ort-wasm-simd-threaded.wasm",
  "onnxruntime-web/dist/ort-wasm-simd-threaded.mjs",
  "onnxruntime-web/dist/ort-wasm-simd-threaded.asyncify.wasm",
  "@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm",
  "@wllama/wllama/esm/wasm/wllama.wasm",
];

await buildLibrary();
ensurePackages("bench");
rmSync("build/bench", { recursive: true, force: true });
bundleForBrowser(["bench/page.ts"], "build/bench", { splitting: true, minify: true, external: ["node:*"] });
bundleForNode("bench/run.ts", "build/bench/run.mjs");
for (const file of ["index.html", "native.py"]) cpSync(`bench/${file}`, `build/bench/${file}`);
for (const file of PEER_FILES) cpSync(`bench/node_modules/${file}`, `build/bench/peers/${basename(file)}`);
