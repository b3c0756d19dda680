import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { host, newPage, waitForText } from "./browser.js";

async function openDemo(t, options) {
  const page = await newPage(t, options);
  // Static files must work from any folder.
  await page.goto(`${await host(t, { mounts: { "/some/folder/": "build/www" } })}/some/folder/`);
  await waitForText(page, "#summary", "A × B is 2 × 4");
  return page;
}

const cells = (page) => page.locator("#result td").allTextContents();

test("it opens with an example computed, names its backend, and fits a phone", async (t) => {
  const page = await openDemo(t, { viewport: { width: 340, height: 700 } });
  assert.deepEqual(await cells(page), ["-2.5", "8", "4.8", "8.75", "-2.5", "14", "13.5", "21.5"]);
  assert.match(await page.textContent("#adapter"), /Using WebGPU on |Using wasm SIMD, because .* To use the GPU/);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340);
});

test("Calculate: typing, both operations on WebGPU, copying and downloading", async (t) => {
  const page = await openDemo(t, { permissions: ["clipboard-read", "clipboard-write"] });
  await page.selectOption("#backend", "webgpu");
  await page.fill("#text-a", "a;b\n0,5;2\n3;4");
  await page.fill("#text-b", "[[1, 0], [10, 1]]");
  await page.keyboard.press("Control+Enter");
  await waitForText(page, "#summary", /A × B is 2 × 2, from WebGPU in .* ms\. Relative error against f64: 0/);
  assert.deepEqual(await cells(page), ["20.5", "2", "43", "4"]);
  assert.match(await page.textContent("#note-a"), /2 × 2, skipped a line of heading, decimal commas/);

  await page.click("#add");
  await waitForText(page, "#summary", "A + B is 2 × 2, from WebGPU");
  await page.click("#copy");
  await waitForText(page, "#copied", "Copied");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "1.5\t2\n13\t5\n");
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  assert.equal(readFileSync(await download.path(), "utf8"), "1.5,2\n13,5\n");
});

test("Calculate: errors, markup, dropped files, the size limit and the heat map", async (t) => {
  const page = await openDemo(t);
  await page.fill("#text-a", "1,2\n3,<b>x</b>");
  await waitForText(page, "#note-a", 'Row 2, column 2 ("<b>x</b>")');
  assert.deepEqual([await page.locator("#calculate b").count(), await cells(page)], [0, []]);

  const transfer = (repeats) =>
    page.evaluateHandle((count) => {
      const data = new DataTransfer();
      data.items.add(new File(["7,8\n".repeat(count)], "a.csv"));
      data.setData("text", "7,8\n".repeat(count));
      return data;
    }, repeats);
  await page.dispatchEvent("#text-a", "drop", { dataTransfer: await transfer(2) });
  await waitForText(page, "#summary", "A is 2 × 2 and B is 3 × 4. To multiply");
  const huge = await transfer(1_100_000);
  await page.dispatchEvent("#text-a", "drop", { dataTransfer: huge });
  await waitForText(page, "#note-a", "4 MB. The file was not opened");
  await page
    .locator("#text-a")
    .evaluate((box, clipboardData) => box.dispatchEvent(new ClipboardEvent("paste", { clipboardData })), huge);
  await waitForText(page, "#note-a", "4 MB. Nothing was pasted");
  assert.equal(await page.inputValue("#text-a"), "7,8\n7,8\n");

  await page.click("#generate");
  await waitForText(page, "#summary", /256 × 256.*f64: \d\.\de-[78]/);
  assert.equal(await page.getAttribute("#result canvas", "width"), "256");
});

test("Race: it can be stopped, and runs to an end with all three runners", async (t) => {
  const page = await openDemo(t);
  await page.focus("#race-start");
  await page.keyboard.press("Enter");
  await page.locator("#chart circle").first().waitFor();
  await page.keyboard.press("Enter");
  await waitForText(page, "#race-status", "Stopped");

  await page.click("#race-start");
  await waitForText(page, "#race-status", /^Finished\. .* GFLOP\/s, .* best\.$/);
  for (const runner of ["webgpu", "cpu", "loop"])
    assert((await page.locator(`#chart .${runner} circle`).count()) >= 2, runner);
});

test("Search: a failed download can be retried, and results follow the typing", async (t) => {
  const words = { "[PAD]": [1, 0], river: [1, 0], stream: [3, 1], lake: [1, 1], king: [0, 1], "##s": [0, 0.01] };
  const table = Float32Array.from(Object.values(words).flatMap((start) => [...start, ...Array(382).fill(0)]));
  const entry = { dtype: "F32", shape: [6, 384], data_offsets: [0, table.byteLength] };
  const header = Buffer.from(JSON.stringify({ "embeddings.word_embeddings.weight": entry }));
  const model = Buffer.concat([
    Buffer.from(Uint32Array.of(header.length, 0).buffer),
    header,
    Buffer.from(table.buffer),
  ]);

  const page = await openDemo(t);
  let status = 503;
  await page.route("https://huggingface.co/**", (route) =>
    route.fulfill({ status, body: route.request().url().endsWith(".txt") ? Object.keys(words).join("\n") : model }),
  );
  await page.click("#fetch");
  await waitForText(page, "#search-status", /download failed.*503/);
  status = 200;
  await page.click("#fetch");
  await waitForText(page, "#neighbours li:first-child", "stream0.95");
  assert.deepEqual(await page.locator(".word").allTextContents(), ["stream", "lake", "king"]);
  await page.fill("#query", "Kings");
  await waitForText(page, "#neighbours li:first-child", "lake0.71");
});
