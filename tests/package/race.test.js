import assert from "node:assert/strict";
import { test } from "node:test";
import { waitForText } from "./browser.js";
import { BACKENDS, clipboard, fitsWidth, ON_PHONE, openDemo } from "./demo.js";

for (const backend of Object.keys(BACKENDS)) {
  test(`the race can be stopped, runs to its end, and gives a report (${backend})`, async (t) => {
    const [page, requests] = [await openDemo(t, backend, ON_PHONE), []];
    page.setDefaultTimeout(280_000);
    page.on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
    await page.focus("#race-start");
    await page.keyboard.press("Enter");
    await page.locator("#chart circle").first().waitFor();
    await page.keyboard.press("Enter");
    await waitForText(page, "#race-status", "Stopped");
    await page.click("#copy-report");
    await waitForText(page, "#report-status", "Copied");
    assert.match(await clipboard(page), /^tilemul race: a partial report/);

    await page.click("#race-start");
    await waitForText(page, "#race-status", /^Finished\. .* GFLOP\/s, .* best\./);
    for (const runner of [backend, "cores", "cpu", "loop"])
      assert((await page.locator(`#chart .${runner} circle`).count()) >= 2, runner);
    assert.deepEqual(
      [await page.locator("#legend li").count(), await page.textContent("#race-table caption")],
      [backend === "cpu" ? 3 : 4, "GFLOP/s"],
    );
    assert.deepEqual(
      await page.locator(".duel h3").allTextContents(),
      backend === "cpu" ? ["Weights", "Solving"] : ["Tuning", "Weights", "Solving"],
    );
    for (const card of await page.locator(".duel").allTextContents()) assert.match(card, /[\d.]+ times as fast/);
    assert.equal((await page.textContent("#race-table")).includes("WebGPU"), backend === "webgpu");
    assert.match(
      await page.textContent("#race-status"),
      backend === "cpu" ? /best\. [^.]*only the CPU races\.$/ : /best\.$/,
    );
    await page.click("#copy-report");
    await waitForText(page, "#report-status", "Copied");
    const report = await clipboard(page);
    const own = backend === "cpu" ? [/no GPU: WebGPU/] : [/GPU: disguised/, /Tuning.*After: .* ms, kernel tiled/];
    for (const part of [
      ...own,
      /^tilemul race\n/,
      /All cores 256³: .* GFLOP\/s.* kernel tiled-\dx12, error \d/,
      /4-bit, 9 MB/,
      /Solving.*Plain JavaScript: .*\n.*tilemul: .* ms/,
      /Self-checks.*nothing failed/,
    ])
      assert.match(report, part);
    assert(await fitsWidth(page));
    assert(
      requests.every((request) => /^GET (blob:)?http:\/\/localhost/.test(request)),
      `${requests}`,
    );
  });
}
