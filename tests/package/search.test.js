import assert from "node:assert/strict";
import { test } from "node:test";
import { waitForText } from "./browser.js";
import { BACKENDS, fitsWidth, focused, ON_PHONE, openDemo } from "./demo.js";
import { mockHub, toyModel } from "./hub.js";

const FILES = toyModel([
  ["eat", "soup"],
  ["dog", "pet"],
  ["ferry", "boat"],
]);
const best = (page, text) => waitForText(page, "#matches li:first-child mark", text);

for (const [backend, name] of Object.entries(BACKENDS)) {
  test(`the visitor's text is searched, and the model is kept for the next visit (${backend})`, async (t) => {
    const page = await openDemo(t, backend, ON_PHONE, (page) =>
      page.addInitScript(() => {
        delete AbortSignal.any;
        const { requestDevice } = GPUAdapter.prototype;
        GPUAdapter.prototype.requestDevice = async function (descriptor) {
          globalThis.device = await requestDevice.call(this, descriptor);
          return device;
        };
      }),
    );
    const hub = await mockHub(t, page, FILES);
    await page.setInputFiles("#file-passage", {
      name: "a.txt",
      mimeType: "",
      buffer: Buffer.from("A <b>dog</b>. Hot soup. The ferry."),
    });
    await waitForText(page, "#note-passage", "3 sentences");
    assert.deepEqual([await page.textContent("#load"), hub.asked.length], ["Download the model (91\u00a0MB)", 0]);
    await page.click("#load");
    await page.focus("#text-a");
    await best(page, "Hot soup.");
    assert.equal(await focused(page), "text-a");

    await page.evaluate(() => globalThis.device?.destroy());
    await page.fill("#query", "pet");
    await best(page, "A <b>dog</b>.");
    assert.match(await page.textContent("#search-status"), new RegExp(`Searched on ${name}`));
    assert(await fitsWidth(page));

    await page.fill("#text-passage", "It rained. The dog is with Dr. Anna Weber. we left.");
    await best(page, "The dog is with Dr. Anna Weber.");
    assert.match(await page.textContent("#matches li"), /^It rained\. The dog/);
    await page.setInputFiles("#file-passage", { name: "b.txt", mimeType: "", buffer: Buffer.from("Café.", "latin1") });
    await waitForText(page, "#note-passage", "Windows-1252");
    const open = (name, text) => page.setInputFiles("#file-passage", { name, mimeType: "", buffer: Buffer.from(text) });
    await open("c.rtf", "{\\rtf1\\ansi Hot soup.}");
    await waitForText(page, "#note-passage", "c.rtf is RTF");
    await open("d.txt", "A dog called Andr\uFFFD. Soup.");
    await best(page, "A dog called Andr\uFFFD.");
    await page.fill(
      "#text-passage",
      "The dog barked.[1] We left.\n# Notes on the food that we were given on board\nSoup.",
    );
    await waitForText(page, "#note-passage", "4 sentences");
    await best(page, "The dog barked.[1]");
    await page.fill("#text-passage", "Go on. ".repeat(5001));
    await waitForText(page, "#note-passage", "5,000 sentences");
    assert.equal(await page.textContent("#search-status"), "");

    await page.reload();
    await page.fill("#text-passage", "Soup. Boat.");
    await page.fill("#query", "ferry");
    await page.locator("#load", { hasText: "Open the saved model" }).click();
    await best(page, "Boat.");
    assert.equal(hub.asked.length, 3);
    await page.click("#forget");
    await page.locator("#forget").waitFor({ state: "hidden" });
    assert.deepEqual(await page.evaluate(async () => (await (await caches.open("tilemul-model")).keys()).length), 0);
  });

  test(`a download that is refused, cut off or stalled says so, and can be tried again (${backend})`, async (t) => {
    const page = await openDemo(t, backend, {}, (page) => page.clock.install());
    const hub = await mockHub(t, page, FILES);
    const start = async (mode) => {
      hub.mode = mode;
      await page.focus("#load");
      await page.keyboard.press("Enter");
    };
    const stall = async () => {
      await start("stall");
      await page.waitForFunction(() => document.querySelector("#search-progress").value > 0.0129);
    };
    for (const [mode, message] of [
      ["reset", /cut off/],
      ["short", /damaged/],
      ["refuse", /503/],
      ["cut", /cut off/],
      ["portal", /damaged/],
    ]) {
      await start(mode);
      await waitForText(page, "#model-status", message);
      assert.equal(await focused(page), "load");
    }
    await stall();
    await page.click("#search-cancel");
    await waitForText(page, "#model-status", "Cancelled");
    await stall();
    await page.clock.fastForward(21_000);
    await waitForText(page, "#model-status", /nothing came for 20 seconds/);
    await page.fill("#text-passage", "Soup. Boat.");
    await start(undefined);
    await best(page, "Soup.");
  });
}

test("a first use that loses its connection goes on from where it was", async (t) => {
  const page = await openDemo(t, "cpu");
  const hub = await mockHub(t, page, FILES);
  await waitForText(page, "#adapter", "Using");
  // The page's own server is out of reach too.
  await page.route("**/some/folder/*.js", (route) => route.abort());
  Object.assign(hub, { mode: "stall", takesRanges: true });
  await page.click("#load");
  await page.waitForFunction(() => document.querySelector("#search-progress").value > 0.0129);
  await page.click("#search-cancel");
  hub.mode = "reset";
  await page.click("#load");
  await waitForText(page, "#model-status", "cut off");
  hub.mode = undefined;
  await page.click("#load");
  await best(page, "soup");
  const again = hub.asked.slice(3);
  assert(again.length > 1 && again.every(([url, start]) => url === "/model.safetensors" && start > 1e6), `${again}`);
});
