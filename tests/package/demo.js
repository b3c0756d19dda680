import { DISGUISE, host, newPage, waitForText } from "./browser.js";

export const BACKENDS = { webgpu: "WebGPU", cpu: "wasm SIMD" };

/** With "webgpu" the software GPU passes for hardware, and with "cpu" there is no WebGPU, in workers too. */
export async function openDemo(t, backend, options, prepare) {
  const page = await newPage(t, options);
  const script = backend === "webgpu" ? DISGUISE : "delete Object.getPrototypeOf(navigator).gpu;";
  await page.addInitScript(script);
  await page.route("**/racer.js", async (route) =>
    route.fulfill({ contentType: "text/javascript", body: script + (await (await route.fetch()).text()) }),
  );
  await prepare?.(page);
  // Static files must work from any folder.
  await page.goto(`${await host(t, { mounts: { "/some/folder/": "build/www" } })}/some/folder/`);
  await waitForText(page, "#summary", "A × B is 3 × 4");
  return page;
}

export const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth === innerWidth);
export const focused = (page) => page.evaluate(() => document.activeElement.id);
export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());
export const ON_PHONE = { viewport: { width: 320, height: 700 }, permissions: ["clipboard-read", "clipboard-write"] };
