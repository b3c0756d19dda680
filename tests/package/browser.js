import { after } from "node:test";
import { chromium } from "playwright-core";
import { serve } from "../../scripts/browser/server.ts";
import { CHROMIUM_FLAGS, EMULATED_GPU_FLAGS, findChromium } from "../../scripts/setup/browsers.ts";

// Without a compositor on the same software GPU, a WebGPU canvas stays blank.
const CANVAS_FLAGS = ["--enable-features=Vulkan", "--use-vulkan=swiftshader", "--use-angle=swiftshader"];

const browser = await chromium.launch({
  executablePath: findChromium(),
  args: [...CHROMIUM_FLAGS, ...EMULATED_GPU_FLAGS, ...CANVAS_FLAGS],
});
after(() => browser.close());

/** A page that ends with the test, which fails if it throws an exception. */
export async function newPage(t, options) {
  const [page, errors] = [await browser.newPage(options), []];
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
