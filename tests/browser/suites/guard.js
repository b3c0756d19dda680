// An exception from WebGPU must never reach wgpu, which would panic. So the guard must have every method that the
// crate can call, and a module's imports are the list of those.

import { METHODS } from "../devices.js";
import { assert, equal, test } from "../harness.js";

/** Only the stand-ins of crates/gpu/src/interop.rs get these calls. */
const ON_STAND_INS = ["requestAdapter", "requestDevice", "configure", "unconfigure", "getCurrentTexture"];

const webGpuMethods = new Set(
  Object.getOwnPropertyNames(globalThis)
    .filter((name) => /^GPU(?!Supported)/.test(name))
    .flatMap((name) => Object.entries(Object.getOwnPropertyDescriptors(globalThis[name].prototype ?? {})))
    .filter(([, { value }]) => typeof value === "function")
    .map(([name]) => name),
);

for (const file of ["tilemul.wasm", "tilemul-gpu.wasm"]) {
  test(`${file} calls only methods of WebGPU whose exceptions are tested`, async () => {
    const module = await WebAssembly.compile(await (await fetch(`/package/dist/${file}`)).arrayBuffer());
    const called = WebAssembly.Module.imports(module)
      .map(({ name }) => /^__wbg_([A-Za-z]+)_[0-9a-f]+$/.exec(name)?.[1])
      .filter((name) => webGpuMethods.has(name));
    assert(called.includes("dispatchWorkgroups"), "the imports are no longer named after their methods");
    const known = [...METHODS.map(([, name]) => name), ...ON_STAND_INS];
    equal(
      called.filter((name) => !known.includes(name)),
      [],
    );
  });
}
