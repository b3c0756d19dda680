// Start-up, each time in a new copy of the module.

import { patch, patchOnce, spy, useDisguisedDevices } from "../devices.js";
import { after, assert, equal, failureOf, fresh, freshModule, test, traits } from "../harness.js";

const spyOnWasm = () => {
  const calls = spy(globalThis, "fetch");
  return () => calls.filter(([url]) => `${url}`.endsWith(".wasm")).length;
};

test("importing does nothing, and two first calls share one module and one device", async () => {
  const [downloads, adapters] = [spyOnWasm(), spy(GPU.prototype, "requestAdapter")];
  const devices = spy(GPUAdapter.prototype, "requestDevice");
  const [navigatorBefore, windowBefore] = [navigator, Window];
  const { add } = await freshModule();
  equal([downloads(), adapters.length], [0, 0]);
  equal(await Promise.all([1, 2].map((x) => add([x], [1], { backend: "webgpu" }))), [[2], [3]]);
  equal([downloads(), adapters.length, devices.length], [1, 1, 1]);
  assert(navigator === navigatorBefore && Window === windowBefore, "the globals must be as they were");
});

/** A first call, on a device that `prepare` has seen. Other devices may have tuners at work. */
async function firstCall(prepare) {
  patchOnce(GPUAdapter.prototype, "requestDevice", async (original, descriptor) => {
    const device = await original(descriptor);
    prepare(device);
    return device;
  });
  const [{ matmul }, ones] = [await freshModule(), new Float32Array(900).fill(1)];
  return () => matmul(ones, ones, { m: 30, k: 30, n: 30, backend: "webgpu" });
}

test("when a first compilation fails, the call says why and the next one works", async () => {
  const refuse = () => {
    throw new Error("refused");
  };
  const call = await firstCall((device) =>
    patchOnce(device, "createShaderModule", refuse, ({ code }) => /TILE_M/.test(code)),
  );
  assert(/^GPU_ERROR .*refused/.test(await failureOf(call())));
  equal((await call()).at(-1), 30);
});

test("large calls on the CPU, many at once, stay within 256 MiB of wasm memory", async () => {
  let memory;
  patch(WebAssembly, "instantiate", async (original, ...args) => {
    const made = await original(...args);
    ({ memory } = (made.instance ?? made).exports);
    return made;
  });
  const { add, matmul } = await freshModule();
  const ones = new Float32Array(2 ** 26).fill(1);
  const square = ones.subarray(0, 500 * 500);
  const products = Array.from({ length: 100 }, () =>
    matmul(square, square, { m: 500, k: 500, n: 500, backend: "cpu" }),
  );
  const results = await Promise.all([add(ones, ones), ...products]);
  equal(
    results.map((values) => values.at(-1)),
    [2, ...Array(100).fill(500)],
  );
  assert(memory.buffer.byteLength <= 256 << 20, `${memory.buffer.byteLength} bytes`);
});

test("a wasm file that is missing or HTML is named, and a retry works", async () => {
  const { add } = await freshModule();
  const answers = [
    async () => new Response("", { status: 404 }),
    async () => new Response("<!doctype html>"),
    () => Promise.reject(new TypeError("offline")),
  ];
  for (const answer of answers) {
    const restore = patch(globalThis, "fetch", answer);
    const failure = await failureOf(add([1], [2]));
    restore();
    assert(/^UNAVAILABLE .*http:.*tilemul.*\.wasm.*\{ wasm \}/.test(failure), failure);
  }
  patchOnce(
    globalThis,
    "fetch",
    async (original, url) =>
      new Response(await (await original(url)).arrayBuffer(), { headers: { "content-type": "text/plain" } }),
  );
  equal(await add([1], [2]), [3]);
});

test("the wasm option takes each kind of source, and then serves the top-level functions", async () => {
  const url = new URL("/package/dist/tilemul.wasm", location.href);
  const bytes = await (await fetch(url)).arrayBuffer();
  for (const wasm of [url, url.pathname, bytes, new Uint8Array(bytes), await WebAssembly.compile(bytes)]) {
    const { add, createContext } = await freshModule();
    await createContext({ backend: "cpu", wasm });
    const downloads = spyOnWasm();
    equal([await add([1], [2]), downloads()], [[3], 0]);
  }
});

test("an adapter that knows only the first limits of WebGPU is still used", async () => {
  const newer = /InVertexStage|InFragmentStage|Immediate|PlusVertexBuffers/;
  patch(GPUAdapter.prototype, "requestDevice", (original, descriptor) => {
    const unknown = Object.keys(descriptor?.requiredLimits ?? {}).find((name) => newer.test(name));
    return unknown ? Promise.reject(new DOMException(unknown, "OperationError")) : original(descriptor);
  });
  const { add } = await freshModule();
  equal(await add([1], [2], { backend: "webgpu" }), [3]);
});

test('"auto" says why it avoids an adapter', async () => {
  const { createContext, add } = await freshModule();
  if (!traits.has("real-gpu")) {
    patch(GPU.prototype, "requestAdapter", (original) => original({ forceFallbackAdapter: true }));
    const { info, device } = await createContext();
    assert(info.backend === "cpu" && /emulated/.test(info.fallbackReason) && !device, JSON.stringify(info));
  }
  patch(GPU.prototype, "requestAdapter", async () => null);
  assert(/no adapter/.test((await createContext()).info.fallbackReason));
  assert(/^UNAVAILABLE .*no adapter/.test(await failureOf(add([1], [2], { backend: "webgpu" }))));
});

test("compatibility mode is asked for when there is no core adapter, and its limits are enough", async () => {
  const levels = [];
  patch(GPU.prototype, "requestAdapter", async (original, options) => {
    levels.push(options.featureLevel);
    if (options.featureLevel !== "compatibility") return null;
    const adapter = await original(options);
    const limits = {
      maxBufferSize: 1 << 28,
      maxStorageBufferBindingSize: 1 << 27,
      maxComputeWorkgroupStorageSize: 16_384,
      maxComputeInvocationsPerWorkgroup: 128,
      maxComputeWorkgroupSizeX: 128,
    };
    return Object.defineProperty(adapter, "limits", { value: limits });
  });
  const { matmul } = await freshModule();
  const ones = new Float32Array(40 * 40).fill(1);
  equal((await matmul(ones, ones, { m: 40, k: 40, n: 40, backend: "webgpu" })).at(-1), 40);
  equal(levels, [undefined, "compatibility"]);
});

test("a Content-Security-Policy that forbids wasm is named", async () => {
  const { add } = await freshModule();
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.srcdoc = `<meta http-equiv="Content-Security-Policy" content="script-src 'self'">`;
  await new Promise((resolve) => frame.addEventListener("load", resolve));
  patchOnce(WebAssembly, "instantiate", (_, bytes) => frame.contentWindow.WebAssembly.compile(bytes));
  const failure = await failureOf(add([1], [2]));
  frame.remove();
  assert(/^UNAVAILABLE .*Add 'wasm-unsafe-eval'/.test(failure), failure);
});

test("an iPad, which calls itself a Macintosh, gets a phone's budgets", async () => {
  useDisguisedDevices();
  const kernels = [];
  for (const maxTouchPoints of [0, 5]) {
    const described = { userAgent: "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)", maxTouchPoints };
    for (const [name, value] of Object.entries(described)) {
      Object.defineProperty(navigator, name, { value, configurable: true });
      after(() => delete navigator[name]);
    }
    // A phone has fewer cores, and so cuts a deep sum into fewer splits.
    const { kernel } = (await fresh({ backend: "webgpu" })).explain({ m: 64, k: 65_536, n: 64 });
    kernels.push(Number(kernel.split("split-k ")[1]));
  }
  assert(kernels[1] < kernels[0], `${kernels}`);
});

test("each way that loading fails has a short message with its remedy", async () => {
  const failureWith = async (wasm) => failureOf((await freshModule()).createContext({ backend: "cpu", wasm }));
  const wrong = await failureWith("/package/dist/tilemul-cpu.wasm");
  assert(/^UNAVAILABLE .*not this release's tilemul.wasm/.test(wrong), wrong);
  const inlined = await failureWith(`data:application/wasm;base64,${"A".repeat(700_000)}`);
  assert(inlined.startsWith("UNAVAILABLE") && inlined.length < 500, inlined.slice(0, 600));
});
