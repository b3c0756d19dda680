// The programs that the docs print. `console.log(x); // value` must print that value.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

export function samplesIn(file) {
  const text = readFileSync(file, "utf8");
  return [...text.matchAll(/^```js\n(.*?)^```/gms)].map(({ 1: code, index }) => {
    const expected = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, value]) => JSON.parse(value));
    const [, title] = [...text.slice(0, index).matchAll(/^#+ (.*)/gm)].at(-1);
    assert(expected.length > 0, `the sample under "${title}" must show a result`);
    return { title, code, expected };
  });
}

/** This script makes `console.log` print JSON, as the samples' comments have it. */
export const LOG_AS_JSON = `{
  const { log } = console;
  console.log = (value) => log(JSON.stringify(ArrayBuffer.isView(value) ? [...value] : value));
}`;

/** Gives the first `count` values that the page at `url` logs. */
export async function loggedBy(page, url, count) {
  await page.addInitScript(LOG_AS_JSON);
  const values = [];
  const done = new Promise((resolve, reject) => {
    page.on("pageerror", reject);
    page.on("console", (message) => {
      if (message.type() === "log" && values.push(JSON.parse(message.text())) === count) resolve();
    });
  });
  await Promise.all([done, page.goto(url)]);
  return values;
}
