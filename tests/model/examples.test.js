// The examples, and the demo's search, on the real weights of all-MiniLM-L6-v2.

import assert from "node:assert/strict";
import { test } from "node:test";
import { buildDemo, buildExamples } from "../../scripts/build/pages.ts";
import { ensureModel } from "../../scripts/model.ts";
import { host, newPage, waitForText } from "../package/browser.js";

const [model, examples, demo] = [await ensureModel(), await buildExamples(), await buildDemo()];

for (const name of ["feed-forward", "nearest-words", "attention"]) {
  test(`the ${name} example agrees with f64`, async (t) => {
    const page = await newPage(t);
    await page.goto(`${await host(t, { mounts: { "/model/": model, "/": examples } })}/?${name}`);
    const state = await page.locator("body[data-state]").getAttribute("data-state");
    const findings = (await page.locator("p").allTextContents()).join(" ");
    t.diagnostic(findings);
    assert.equal(state, "done", findings);
    assert.match(findings, /f64/);
  });
}

test("the demo finds words near one another", async (t) => {
  const page = await newPage(t);
  const mirror = await host(t, { mounts: { "/": model }, headers: { "access-control-allow-origin": "*" } });
  const toMirror = (route) =>
    route.fulfill({
      status: 302,
      headers: { location: `${mirror}/${route.request().url().split("/").at(-1)}`, "access-control-allow-origin": "*" },
    });
  await page.route("https://huggingface.co/**", toMirror);
  await page.goto(await host(t, { mounts: { "/": demo } }));
  await page.click("#fetch");
  await waitForText(page, ".word", /^rivers$/);
  await page.fill("#query", "king");
  await waitForText(page, ".word", /^queen$/);
});
