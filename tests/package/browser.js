import assert from "node:assert/strict";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { serve } from "../../scripts/browser/server.ts";
import { CHROMIUM_FLAGS, EMULATED_GPU_FLAGS, findHeadlessChromium } from "../../scripts/setup/browsers.ts";

export function launch(flags = []) {
  return chromium.launch({
    executablePath: findHeadlessChromium(),
    args: [...CHROMIUM_FLAGS, ...EMULATED_GPU_FLAGS, ...flags],
  });
}

let usual;
after(async () => (await usual)?.close());

/** A page that ends with the test, which fails if it throws an exception. */
export async function newPage(t, options, browser) {
  if (!browser) usual ??= launch();
  const [page, errors] = [await (browser ?? (await usual)).newPage(options), []];
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => errors.push(error));
  t.after(async () => {
    await page.close();
    if (errors.length > 0) throw errors[0];
  });
  return page;
}

/** The URL of a server that ends with the test. */
export async function host(t, options) {
  const server = await serve(options);
  t.after(server.close);
  return server.url;
}

export const waitForText = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/**
 * Makes the software GPU pass for hardware, so that "auto" keeps its tensors there. The library then tunes itself as
 * on hardware, so the GPU also claims too little workgroup memory for the tiles that take it seconds to compile.
 */
export const DISGUISE = `
  Object.defineProperty(GPUAdapter.prototype, "info", { value: { vendor: "disguised" } });
  Object.defineProperty(GPUSupportedLimits.prototype, "maxComputeWorkgroupStorageSize", { value: 2048 });`;

/** What an example exports, and the lines that it prints. */
export async function runExample(t, name, backend, mounts) {
  const page = await newPage(t);
  if (backend === "webgpu") await page.addInitScript(DISGUISE);
  await page.goto(await host(t, { mounts: { ...mounts, "/": "build/examples" } }));
  const exported = await page.evaluate(async (name) => ({ ...(await import(`./${name}.js`)) }), name);
  const lines = await page.locator("p").allTextContents();
  assert.match(lines.join(), new RegExp(`on ${backend}`, "i"));
  return { ...exported, lines };
}
