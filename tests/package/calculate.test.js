import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { waitForText } from "./browser.js";
import { BACKENDS, clipboard, fitsWidth, ON_PHONE, openDemo } from "./demo.js";

const cells = (page) => page.locator("#result td").allTextContents();

async function multiply(page, a, b) {
  await page.fill("#text-a", a);
  await page.fill("#text-b", b);
  await page.click("#multiply");
  await page.locator('#output[aria-busy="false"]').waitFor({ state: "attached" });
}

async function downloaded(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  return readFileSync(await download.path(), "utf8");
}

for (const [backend, name] of Object.entries(BACKENDS)) {
  const demo = (title, body) => test(`${title} (${backend})`, async (t) => body(await openDemo(t, backend, ON_PHONE)));

  demo("it opens with results, names its backend, and fits a phone", async (page) => {
    assert.deepEqual(await cells(page), ["-2.5", "8", "4.5", "8.75", "-2.5", "14", "12.75", "21.5"]);
    await waitForText(page, "#first-result", "[19, 22, 43, 50]");
    assert.match(await page.textContent("#adapter"), new RegExp(`^Using ${name} on `));
    assert(await fitsWidth(page));
  });

  demo("pastes are read, or questioned, or named with their remedy", async (page) => {
    const identity = "1 0\n0 1";
    for (const [a, b, expected] of [
      ["A = [1 2\n 3 4]", identity, "1 2 3 4"],
      ["[\n1.5 -2 3;\n4 5.25 6;\n];", "1\n0\n1", "4.5 10"],
      ["[1.5, -2, 3\n4, 5.25, 6]", "1\n0\n1", "4.5 10"],
      ["1,234.50\t1", identity, "1234.5 1"],
      ["1.234,5;3 000,25", identity, "1234,5 3000,25"],
      ["Out[3]: array([[1, 2], [3, 4]])\n\nIn [4]:", identity, "1 2 3 4"],
    ]) {
      await multiply(page, a, b);
      assert.equal((await cells(page)).join(" "), expected, a);
    }
    for (const [a, b, note] of [
      ["0,5\n1,5\n2,75", "1,5;2;3\n4;5,25;6", /^3 × 1, decimal commas/],
      ["1.0e+03 *\n 1 2", identity, /mat2str/],
      ["Columns 1 through 3\n1 2 3", identity, /mat2str/],
      ["[[1. 1. ... 1.]\n ...\n [1. 1. ... 1.]]", identity, /set_printoptions/],
      ["1,2\n3,<b>x</b>", identity, /Row 2, column 2 \("<b>x<\/b>"\)/],
      ["1,234\n2,500\n3,750", identity, /\? Choose/],
      ["1.200\t2.500\n3.000\t4.750", identity, /1\.2, or 1200\? Choose/],
    ]) {
      await multiply(page, a, b);
      assert.match(await page.textContent("#note-a"), note);
      assert.deepEqual(await cells(page), []);
    }
    assert.equal(await page.inputValue("#style"), "");
    await page.selectOption("#style", "1.234,5");
    await waitForText(page, "#result", "1200250030004750");
  });

  demo("a file that is not text, or too large, loses nothing", async (page) => {
    const open = (name, buffer) => page.setInputFiles("#file-a", { name, mimeType: "", buffer });
    await open("a.txt", Buffer.from("\uFEFF7\t8", "utf16le"));
    await waitForText(page, "#summary", "A is 1 × 2 and B is 3 × 4. To multiply");
    await open("a.xlsx", Buffer.from("PK\x03\x04\x14\0\x06\0"));
    await waitForText(page, "#note-a", "Save it as CSV");
    const huge = await page.evaluateHandle(() => {
      const data = new DataTransfer();
      data.items.add(new File(["7,8\n".repeat(1_100_000)], "a.csv"));
      data.setData("text", "7,8\n".repeat(1_100_000));
      return data;
    });
    await page.dispatchEvent("#text-a", "drop", { dataTransfer: huge });
    await waitForText(page, "#note-a", "4 MB. The file was not opened");
    await page
      .locator("#text-a")
      .evaluate((box, clipboardData) => box.dispatchEvent(new ClipboardEvent("paste", { clipboardData })), huge);
    await waitForText(page, "#note-a", "4 MB. Nothing was pasted");
    assert.equal(await page.inputValue("#text-a"), "7\t8");
  });

  demo("the screen and the exports have the same digits and decimal mark", async (page) => {
    await page.selectOption("#backend", backend);
    await multiply(page, "3001 2\n1 1", "4001 0\n1 1");
    assert.equal((await cells(page))[0], "12007003");
    assert.match(await page.textContent("#summary"), new RegExp(`from ${name} .* 32-bit floats.* exact`));
    await multiply(page, "0.1 0.2 -0.3", "1\n1\n1");
    assert.match(await page.textContent("#summary"), /error in them is \d\.\de-(8|9|1\d) /);
    await multiply(page, "a;b\n0,2;3,25", "[[1.1, 0], [0, 1.5]]");
    assert.deepEqual(await cells(page), ["0,22000001", "4,875"]);
    await page.click("#copy");
    await waitForText(page, "#exported", "Copied");
    assert.deepEqual([await clipboard(page), await downloaded(page)], ["0,22000001\t4,875\n", "0,22000001;4,875\n"]);
    await page.fill("#text-a", "1 2\n3 4");
    await page.click("#add");
    await waitForText(page, "#summary", "A + B is 2 × 2");
    assert.equal(await downloaded(page), "2.1,2\n3,5.5\n");
  });

  demo("any part of a large result can be read", async (page) => {
    const column = Array.from({ length: 300 }, (_, at) => at + 1);
    await multiply(page, column.join("\n"), column.join(" "));
    await page.fill("#from-row", "250");
    await page.fill("#from-col", "9999");
    assert.deepEqual((await cells(page)).slice(0, 2), [`${250 * 299}`, `${250 * 300}`]);
    await page.click("#heat-map");
    assert(Math.abs((await cells(page))[0] - 150 * 150) < 1000);
    assert(await fitsWidth(page));
    assert.equal((await downloaded(page)).split("\n")[299].split(",")[299], "90000");
  });

  demo("generated matrices keep the page alive, can be cancelled, and overwrite nothing", async (page) => {
    await page.evaluate(() => {
      globalThis.tasks = [];
      new PerformanceObserver((list) => tasks.push(...list.getEntries().map(({ duration }) => duration))).observe({
        type: "longtask",
      });
    });
    await page.selectOption("#backend", "cpu");
    await page.selectOption("#source", "4096");
    await page.waitForFunction(() => document.querySelector("#calculate-progress").value > 0);
    await page.click("#calculate-cancel");
    await waitForText(page, "#summary", "Cancelled");

    await page.selectOption("#backend", backend);
    await page.selectOption("#source", backend === "cpu" ? "4096" : "256");
    await waitForText(page, "#summary", new RegExp(`(4096|256), from ${name}.* is \\d\\.\\de-[78]`));
    assert(Math.max(...(await page.evaluate(() => tasks))) < 1000);

    const results = await page.evaluate(async () => {
      const [summary, seen] = [document.querySelector("#summary"), []];
      new MutationObserver(() => seen.push(summary.textContent)).observe(summary, { childList: true });
      for (let clicks = 0; clicks < 4; clicks++) document.querySelector("#add").click();
      while (!seen.at(-1)?.startsWith("A + B")) await new Promise((resolve) => setTimeout(resolve, 1000));
      return seen.filter((text) => text.startsWith("A + B"));
    });
    assert.equal(results.length, 1);
    await page.selectOption("#source", "0");
    assert.equal(await page.inputValue("#text-a"), "1  2  3\n4  5  6");
  });
}
