import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { waitForText } from "./browser.js";
import { BACKENDS, clipboard, fitsWidth, ON_PHONE, openDemo } from "./demo.js";

const NOT_LOADED = /^The tilemul library did not load\. [^:]*$/;

const cells = (page) => page.locator("#result td").allTextContents();

async function multiply(page, a, b, operation = "multiply") {
  await page.fill("#text-a", a);
  await page.fill("#text-b", b);
  await page.press(`#${operation}`, "Enter");
  await page.locator('#output[aria-busy="false"]').waitFor({ state: "attached" });
}

async function downloaded(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  return readFileSync(await download.path(), "utf8");
}

for (const [backend, name] of Object.entries(BACKENDS)) {
  const demo = (title, body) => test(`${title} (${backend})`, async (t) => body(await openDemo(t, backend, ON_PHONE)));

  demo("it opens with results, names its backend, and fits a phone", async (page) => {
    assert.deepEqual(await cells(page), "3 -1 8.5 8.25 2.5 7 5.75 20.75 -7 17 7.25 13.5".split(" "));
    await waitForText(page, "#first-solution", "[1, 2]");
    await waitForText(page, "#first-result", "[19, 22, 43, 50]");
    await waitForText(page, "#adapter", new RegExp(`^Using ${name} on `));
    assert(await fitsWidth(page));
  });

  demo("pastes are read, or questioned, or named with their remedy", async (page) => {
    const identity = "1 0\n0 1";
    for (const [a, b, expected] of [
      ["A = [1 2\n 3 4]", identity, "1 2 3 4"],
      ["[\n1.5 -2 3;\n4 5.25 6;\n];", "1\n0\n1", "4.5 10"],
      ["[1.5, -2, 3\n4, 5.25, 6]", "1\n0\n1", "4.5 10"],
      ["ans =\n\n    '[1234.5 2;3 4]'", identity, "1234.5 2 3 4"],
      ["A = [1 2; 3 4]; % mine", identity, "1 2 3 4"],
      ["A = [1 2; 3 4]'", identity, "1 3 2 4"],
      ["A = [1, 2,\n 3, 4]", identity, "1 2 3 4"],
      ["1,234.50\t1", identity, "1234.5 1"],
      ["1.234,5;3 000,25", identity, "1234,5 3000,25"],
      ["Out[3]: array([[1, 2], [3, 4]])\n\nIn [4]:", identity, "1 2 3 4"],
    ]) {
      await multiply(page, a, b);
      assert.equal((await cells(page)).join(" "), expected, a);
    }
    for (const [a, b, note] of [
      ["0,5\n1,5\n2,75", "1,5;2;3", /^3 × 2$/],
      ["1\n2\n\n4", identity, /^3 × 1, skipped empty rows, from row 3/],
      ["1.0e+03 *\n 1 2", identity, /mat2str/],
      ["Columns 1 through 3\n1 2 3", identity, /mat2str/],
      ["[[1. 1. ... 1.]\n ...\n [1. 1. ... 1.]]", identity, /set_printoptions/],
      ["1,2\n3,<b>x</b>", identity, /Row 2, column 2 \("<b>x<\/b>"\)/],
      ["1,234\n2,500\n3,750", identity, /\? Choose/],
      ["1.200\t2.500\n3.000\t4.750", identity, /containing 1\.2, or 2 × 2 containing 1200\? Choose/],
    ]) {
      await multiply(page, a, b);
      assert.match(await page.textContent("#note-a"), note);
      assert.deepEqual(await cells(page), []);
    }
    await page.selectOption("#reading-a", "Read as 2 × 2 containing 1200");
    await waitForText(page, "#result", "1200250030004750");
    await multiply(page, "1.125\t2.250\n3.375\t4.500", identity);
    assert.match(await page.textContent("#note-a"), /containing 1\.125, or 2 × 2 containing 1125\? Choose/);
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
    await multiply(page, "0.1 0.2", "1\n1");
    assert.deepEqual(await cells(page), ["0.3"]);
    await multiply(page, "94906265", "94906265");
    assert.deepEqual(await cells(page), ["9007199136250225"]);
    await multiply(page, "a;b\n0,2;3,25", "[[1.1, 0], [0, 1.5]]");
    assert.deepEqual(await cells(page), ["0,22", "4,875"]);
    await page.click("#copy");
    await waitForText(page, "#exported", "Copied");
    assert.deepEqual([await clipboard(page), await downloaded(page)], ["0,22\t4,875\n", "0,22;4,875\n"]);
    await multiply(page, "1 2\n3 4", "[[1.1, 0], [0, 1.5]]", "add");
    assert.equal(await downloaded(page), "2.1,2\n3,5.5\n");
    for (const mark of [";", "\t"]) {
      await multiply(page, `1${mark}2\n3${mark}4`, `5${mark}6\n7${mark}8`);
      assert.equal(await downloaded(page), `19${mark}22\n43${mark}50\n`);
    }
    await page.evaluate(() => {
      Object.assign(document.querySelector("#text-a"), { value: "1 0" }).dispatchEvent(new Event("input"));
      document.querySelector("#copy").click();
    });
    await waitForText(page, "#summary", "1 × 2");
    await waitForText(page, "#exported", "Copied");
    assert.equal(await clipboard(page), "5\t6\n");
  });

  demo("it solves and decomposes, and says plainly when it cannot", async (page) => {
    for (const [operation, a, b, expected, summary] of [
      ["solve", "2 1\n1 3", "4\n7", "1 2", /solves A X = B/],
      ["solve", "1 0\n1 1\n1 2", "1\n3\n5", "1 2", /least-squares/],
      ["solve", "1 2\n2 4", "1\n2", "", /^A is singular.* no solution or many\.$/],
      ["solve", "1 2\n2 4", "1", "", /same number of rows/],
      ["solve", "1e-200", "1e200", "", /too large/],
      ["inverse", "1 2\n3 4", "not needed", "-2 1 1.5 -0.5", /inverse of A is 2 × 2/],
      ["inverse", "1 2 3\n4 5 6\n7 8 9", "1", "", /^A is singular.* no inverse\.$/],
      ["inverse", "1 2", "1", "", /Only a square matrix/],
      ["determinant", "1 2\n3 4", "1", "-2", /determinant of A\.$/],
      ["determinant", "1 2\n2 4", "1", "0", /singular/],
      ["determinant", "-2e200 0\n0 1e200", "1", "", /about -2 × 10\^400\.$/],
      ["eigenvalues", "2 1\n1 2", "1", "1 3", /are real/],
      ["eigenvalues", "0 -2\n2 0", "1", "0 2 0 -2", /complex/],
      ["svd", "3 0\n4 0", "1", "5 0", /rank of A is 1/],
    ]) {
      await multiply(page, a, b, operation);
      assert.match(await page.textContent("#summary"), summary);
      assert.equal((await cells(page)).join(" "), expected, `${operation} ${a}`);
      assert(await fitsWidth(page));
    }
    await page.press("#part", "ArrowDown");
    assert.match(await downloaded(page), /^-?0\.6,-?0\.8\n-?0\.8,-?0\.6\n$/);
    await page.selectOption("#source", "2048");
    await page.press("#eigenvalues", "Enter");
    await page.press("#calculate-cancel", "Enter");
    await waitForText(page, "#summary", "Cancelled");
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
    await page.selectOption("#source", "64");
    await page.selectOption("#backend", "cpu");
    await page.selectOption("#source", "4096");
    await page.waitForFunction(() => document.querySelector("#calculate-progress").value > 0);
    await page.click("#calculate-cancel");
    await waitForText(page, "#summary", "Cancelled");

    await page.selectOption("#backend", backend);
    await page.selectOption("#source", backend === "cpu" ? "4096" : "256");
    await waitForText(
      page,
      "#summary",
      new RegExp(`(4096|256), from ${name}.*32-bit.* A sample of .* checked.* was \\d\\.\\de-[78]`),
    );
    assert(Math.max(...(await page.evaluate(() => tasks))) < 1000);

    await page.evaluate(() => {
      const summary = document.querySelector("#summary");
      globalThis.seen = [];
      new MutationObserver(() => seen.push(summary.textContent)).observe(summary, { childList: true });
      for (let clicks = 0; clicks < 4; clicks++) document.querySelector("#add").click();
    });
    await page.waitForFunction(
      () => seen.at(-1)?.startsWith("A + B") && !document.querySelector("progress:not(.idle)"),
    );
    assert.equal(await page.evaluate(() => seen.filter((text) => text.startsWith("A + B")).length), 1);
    await page.selectOption("#source", "0");
    assert.equal(await page.inputValue("#text-a"), "4  2  1\n2  5  3\n1  3  6");
  });
}

function onCpu(title, body, options) {
  test(title, async (t) => body(await openDemo(t, "cpu", { ...ON_PHONE, ...options })));
}

onCpu("a value is shown as 0 only if its own rounding error is as large", async (page) => {
  for (const [operation, a, b, expected] of [
    ["eigenvalues", "1e9 0\n0 5e-6", "1", "0.000005 1000000000"],
    ["svd", "1e9 0\n0 5e-6", "1", "1000000000 0.000005"],
    ["inverse", "1e9 0\n0 5e-6", "1", "1e-9 0 0 200000"],
    ["multiply", "1e9 0\n0 5e-6", "1\n1", "1000000000 0.000005"],
    ["multiply", "0.1 0.2 -0.3", "1\n1\n1", "0"],
    ["multiply", "1000000000000001 1000000000000000", "1\n-1", "1"],
    ["add", "1.00000001", "-1", "9.99999993922529e-9"],
    ["solve", "0.1 0.7\n0.3 0.2", "0.3\n0.9", "3 0"],
    ["solve", "1 1\n1 2\n1 3", "0.7\n0.1\n0.7", "0.5 0"],
    ["inverse", "0.1 0.2 0.7\n0.3 0.6 0.1\n0.5 0.1 0.3", "1", /^\S+ \S+ \S+ \S+ \S+ \S+ \S+ \S+ 0$/],
    ["eigenvalues", "1 -1 0\n-1 2 -1\n0 -1 1", "1", "0 1 3"],
    ["svd", "1 2 3\n4 5 6\n7 8 9", "1", /^16\.848\d+ 1\.068\d+ 0$/],
    ["determinant", "1 2 3\n4 5 6\n7 8 9", "1", "0"],
  ]) {
    await multiply(page, a, b, operation);
    const shown = (await cells(page)).join(" ");
    assert(expected.test?.(shown) ?? shown === expected, `${operation} of ${a} shows ${shown}`);
  }
  await multiply(page, "2 -1 0\n-1 2 -1\n0 -1 2", "1", "eigenvalues");
  await page.selectOption("#part", "Eigenvectors");
  assert.equal((await cells(page))[4], "0");
});

onCpu("typed text is read as its writer meant, and each box has its own answer", async (page) => {
  const identity = "1 0\n0 1";
  for (const [a, note] of [
    ["np.transpose([[1, 2], [3, 4]])", /^Remove "np.transpose\("/],
    ["np.array([[1, 2], [3, 4]], dtype=float) / 2", /^Remove "\/ 2"/],
    ["1 2\n3.015 4", /^2 × 2$/],
    ["1 200; 3 400", /^Is this 2 × 2 containing 1, or 1 × 2 containing 1200\?/],
  ]) {
    await multiply(page, a, identity);
    assert.match(await page.textContent("#note-a"), note);
  }
  await multiply(page, "2 1\n1 3", "[4 7]", "solve");
  assert.deepEqual(await cells(page), ["1", "2"]);
  assert.match(await page.textContent("#summary"), /^B was taken as a column/);

  await multiply(page, "1.500\t2.000", "1.250\t3.000", "add");
  await page.selectOption("#reading-a", "Read as 1 × 2 containing 1500");
  await waitForText(page, "#summary", "under matrix B");
  await page.selectOption("#reading-b", "Read as 1 × 2 containing 1.25");
  await waitForText(page, "#result", "1501,252003");
  assert(await fitsWidth(page));
});

onCpu(
  "whole numbers from a German spreadsheet give results that it reads",
  async (page) => {
    await multiply(page, "1;2\n3;4", "1", "inverse");
    assert.equal(await downloaded(page), "-2;1\n1,5;-0,5\n");
    await multiply(page, "1\t2\n3\t4", "1", "inverse");
    assert.equal(await downloaded(page), "-2\t1\n1,5\t-0,5\n");
    await multiply(page, "1;2\n3;4.0", "1", "inverse");
    assert.equal(await downloaded(page), "-2;1\n1.5;-0.5\n");
    await multiply(page, "1 2\n3 4", "1", "inverse");
    await page.selectOption("#decimal-mark", ",");
    assert.equal(await downloaded(page), "-2;1\n1,5;-0,5\n");
  },
  { locale: "de-DE" },
);

onCpu("eigenvalues and determinants say what they are", async (page) => {
  await multiply(page, "1 0 0\n2 1 0\n3 4 1", "1", "eigenvalues");
  assert.match(await page.textContent("#summary"), /are real/);
  assert.deepEqual(await cells(page), ["1", "1", "1"]);
  await multiply(page, "1 -2\n2 1", "1", "eigenvalues");
  assert.deepEqual(await page.locator("#result th").allTextContents(), ["Real part", "Imaginary part"]);
  assert.match(await downloaded(page), /^Real part,Imaginary part\n1,-?2\n/);
  for (const [a, size] of [
    ["1e200 0\n0 1e200", "1 × 10^400"],
    ["1e-200 0\n0 -3e-200", "-3 × 10^-400"],
    ["0 1e300\n9.9999999e300 0", "-1 × 10^601"],
  ]) {
    await multiply(page, a, "1", "determinant");
    assert.equal(await page.textContent("#summary"), `The determinant of A is about ${size}.`);
  }
});

onCpu("a result that is wider than the page says that it scrolls", async (page) => {
  await multiply(page, "2", "21");
  assert(await page.isHidden("#overflow"));
  await multiply(page, "3 1 1\n1 7 1\n1 1 11", "1", "inverse");
  assert(await page.isVisible("#overflow"));
  await page.setViewportSize({ width: 1000, height: 700 });
  await page.locator("#overflow").waitFor({ state: "hidden" });
});

onCpu("a factorisation's progress bar shows that it cannot tell", async (page) => {
  await page.click("#eigenvalues");
  await page.selectOption("#source", "2048");
  await page.waitForFunction(() => document.querySelector("#calculate-progress").value > 0);
  await page.locator("#calculate-progress:not(.idle):indeterminate").waitFor();
});

onCpu("after Back, the page has the boxes, the operation and the question that it had", async (page) => {
  const leave = {
    part: () => page.click('a[href="#race"]'),
    page: () => page.goto(new URL("icon.svg", page.url()).href),
  };
  for (const [index, go] of Object.values(leave).entries()) {
    await multiply(page, `${index}`, "21", "add");
    await page.fill("#text-passage", "One. Two.");
    await page.fill("#query", `question ${index}`);
    await go();
    await page.goBack();
    await waitForText(page, "#result", new RegExp(`^${21 + index}$`));
    await waitForText(page, "#note-passage", "2 sentences");
    assert.deepEqual(
      [await page.getAttribute("#add", "aria-pressed"), await page.inputValue("#query")],
      ["true", `question ${index}`],
    );
  }
});

test("after the wasm files have failed to load, the next try works", async (t) => {
  const page = await openDemo(t, "cpu");
  await page.route("**/*.wasm", (route) => route.abort());
  await page.reload();
  await waitForText(page, "#summary", NOT_LOADED);
  await waitForText(page, "#adapter", NOT_LOADED);
  await page.click("#race-start");
  await waitForText(page, "#race-status", NOT_LOADED);
  await page.click("#draw-picture");
  await waitForText(page, "#compress-status", NOT_LOADED);
  await page.click("#load");
  await waitForText(page, "#model-status", NOT_LOADED);
  await page.unroute("**/*.wasm");
  await page.click("#multiply");
  await waitForText(page, "#summary", "A × B is 3 × 4");
  await waitForText(page, "#adapter", "Using wasm SIMD");
  await page.selectOption("#source", "64");
  await waitForText(page, "#summary", "A × B is 64 × 64");
});
