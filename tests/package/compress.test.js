import assert from "node:assert/strict";
import { test } from "node:test";
import { waitForText } from "./browser.js";
import { BACKENDS, fitsWidth, ON_PHONE, openDemo } from "./demo.js";

/** Gives the mean difference between the two pictures' colour values. */
const difference = (page) =>
  page.evaluate(() => {
    const [one, other] = ["#original", "#rebuilt"].map((id) => {
      const canvas = document.querySelector(id);
      return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    });
    return one.reduce((sum, value, at) => sum + Math.abs(value - other[at]), 0) / one.length;
  });

/** Gives a JPEG of some circles. */
async function photo(page, width, height) {
  const bytes = await page.evaluate(
    async ([width, height]) => {
      const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
      for (let at = 1; at < 9; at++) {
        pen.fillStyle = `hsl(${40 * at} 80% 50%)`;
        pen.fill(new Path2D(`M${(at * width) / 10} ${height / 2}a${height / 9} ${height / 5} 0 1 0 1 0`));
      }
      const blob = await pen.canvas.convertToBlob({ type: "image/jpeg", quality: 0.3 });
      return new Uint8Array(await blob.arrayBuffer()).toBase64();
    },
    [width, height],
  );
  return { name: "<b>mine</b>.jpg", mimeType: "image/jpeg", buffer: Buffer.from(bytes, "base64") };
}

for (const backend of Object.keys(BACKENDS)) {
  test(`a picture is rebuilt from its singular values, by keyboard (${backend})`, async (t) => {
    const page = await openDemo(t, backend, ON_PHONE);
    await page.press('a[href="#compress"]', "Enter");
    await waitForText(page, "#rebuilt-caption", "From 16 of 340");
    await waitForText(page, "#compress-status", "took");
    const errors = [await difference(page)];
    for (const [key, count] of [
      ["Home", 1],
      ["ArrowRight", 2],
    ]) {
      await page.press("#rank", key);
      await waitForText(page, "#rebuilt-caption", `From ${count} of`);
      errors.push(await difference(page));
    }
    await page.press("#rank", "End");
    await waitForText(page, "#rebuilt-caption", "From 340 of");
    assert(errors[1] > errors[2] && errors[2] > errors[0] && errors[0] > 1, `${errors}`);
    assert.equal(await difference(page), 0);
    assert.equal((await page.getAttribute("#spectrum polyline", "points")).split(" ").length, 340);
    assert(await fitsWidth(page));
  });
}

test("a huge photo is scaled down, other files get a message, and nothing is sent", async (t) => {
  const [page, requests] = [await openDemo(t, "cpu", ON_PHONE), []];
  const [huge, tiny] = [await photo(page, 8660, 5774), await photo(page, 1, 1)];
  page.on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
  await page.evaluate(() => {
    globalThis.tasks = [0];
    new PerformanceObserver((list) => tasks.push(...list.getEntries().map(({ duration }) => duration))).observe({
      type: "longtask",
    });
  });
  await page.setInputFiles("#photo", huge);
  await page.press("#compress-cancel", "Enter");
  await waitForText(page, "#compress-status", "Cancelled");
  await page.setInputFiles("#photo", huge);
  await waitForText(page, "#original-caption", "<b>mine</b>.jpg, scaled down from 8660 × 5774");
  await waitForText(page, "#rebuilt-caption", "of 341");
  assert(Math.max(...(await page.evaluate(() => tasks))) < 1000);

  await page.setInputFiles("#photo", { name: "notes.jpg", mimeType: "image/jpeg", buffer: Buffer.from("no picture") });
  await waitForText(page, "#compress-status", "cannot open notes.jpg as a photo");
  assert(await page.isVisible("#rebuilt"));
  await page.setInputFiles("#photo", tiny);
  await waitForText(page, "#rebuilt-caption", "From 1 of 1 ");
  await page.setInputFiles("#photo", await photo(page, 90, 60));
  await waitForText(page, "#rebuilt-caption", "From 16 of 60 ");
  assert(
    requests.every((request) => /^GET (blob:)?http:\/\/localhost/.test(request)),
    `${requests}`,
  );
});

test("a white logo on a transparent PNG can be seen", async (t) => {
  const page = await openDemo(t, "cpu");
  const bytes = await page.evaluate(async () => {
    const pen = new OffscreenCanvas(64, 64).getContext("2d", { willReadFrequently: true });
    pen.fillStyle = "white";
    pen.fillRect(16, 16, 32, 32);
    return new Uint8Array(await (await pen.canvas.convertToBlob()).arrayBuffer()).toBase64();
  });
  await page.setInputFiles("#photo", { name: "logo.png", mimeType: "image/png", buffer: Buffer.from(bytes, "base64") });
  await waitForText(page, "#rebuilt-caption", "of 64");
  const [logo, ground] = await page.evaluate(() =>
    [32, 8].map((at) => document.querySelector("#rebuilt").getContext("2d").getImageData(at, 24, 1, 1).data[0]),
  );
  assert(logo - ground > 60, `${logo} on ${ground}`);
});

for (const width of [320, 1200]) {
  test(`Compress fills without moving the parts below it, at ${width} pixels`, async (t) => {
    const page = await openDemo(t, "cpu", { viewport: { width, height: 700 } });
    const gap = () =>
      page.evaluate(() => document.querySelector("#race").offsetTop - document.querySelector("#compress").offsetTop);
    const before = await gap();
    await page.click("#draw-picture");
    await waitForText(page, "#compress-status", "took");
    assert.equal(await gap(), before);
    await page.goto(`${page.url()}?again#race`);
    await waitForText(page, "#summary", "A × B is 3 × 4");
    const { y } = await page.locator("#race").boundingBox();
    assert(y > -1 && y < 300, `the race starts ${y} pixels down`);
  });
}
