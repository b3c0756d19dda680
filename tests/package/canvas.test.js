import assert from "node:assert/strict";
import { after, test } from "node:test";
import { host, launch, newPage } from "./browser.js";

// Without a compositor on the same software GPU, a WebGPU canvas stays blank.
const browser = await launch(["--enable-features=Vulkan", "--use-vulkan=swiftshader", "--use-angle=swiftshader"]);
after(() => browser.close());

test("the canvas example draws its product with no read-back", async (t) => {
  const page = await newPage(t, {}, browser);
  await page.addInitScript(() => {
    // Only the small answer of the kernel's self-check may come back.
    const { mapAsync } = GPUBuffer.prototype;
    GPUBuffer.prototype.mapAsync = function (...args) {
      if (this.size >= 256 * 256) reportError(new Error("the product was read back"));
      return mapAsync.apply(this, args);
    };
    // A WebGPU canvas can be read only until the frame is shown.
    const { submit } = GPUQueue.prototype;
    GPUQueue.prototype.submit = function (commands) {
      submit.call(this, commands);
      const canvas = document.querySelector("canvas");
      if (!canvas) return;
      globalThis.copy = new OffscreenCanvas(256, 256).getContext("2d");
      globalThis.copy.drawImage(canvas, 0, 0);
    };
  });
  await page.goto(`${await host(t, { mounts: { "/": "build/examples" } })}/?canvas`);
  assert.equal(
    await page.locator("body[data-state]").getAttribute("data-state"),
    "done",
    await page.textContent("body"),
  );
  for (const [x, y] of [
    [0, 0],
    [50, 0],
    [30, 200],
    [255, 100],
  ]) {
    const [red, , blue] = await page.evaluate(([x, y]) => [...globalThis.copy.getImageData(x, y, 1, 1).data], [x, y]);
    assert(Math.abs((red - blue) / 255 - Math.cos((y - x) / 16)) < 0.01, `(${x}, ${y}) is ${red}, ${blue}`);
  }
});
