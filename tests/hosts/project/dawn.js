import { createContext } from "tilemul";
import { create } from "webgpu";
import { example } from "./example.js";

// Dawn crashes if this is collected while its device lives.
globalThis.gpu = create([]);
const device = await (await globalThis.gpu.requestAdapter()).requestDevice();
const context = await createContext({ device, backend: "webgpu" });
const long = new Float32Array(300_000).fill(2);
const square = context.tensor([1, 2, 3, 4], [2, 2]);
const results = [
  await example("auto"),
  context.info.backend,
  await square.matmul(square).read(),
  (await context.add(long, long)).at(-1),
];
console.log(results.join(" | "));
context.dispose();
device.destroy();
process.exit(0);
