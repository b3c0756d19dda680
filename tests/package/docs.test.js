// Runs each js block of the README and the guides. `console.log(x); // value` must print that value.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { host, newPage } from "./browser.js";

const guides = readdirSync("docs").filter((name) => name.endsWith(".md"));

for (const file of ["README.md", ...guides.map((name) => `docs/${name}`)]) {
  for (const [index, [, code]] of [...readFileSync(file, "utf8").matchAll(/^```js\n(.*?)^```/gms)].entries()) {
    test(`sample ${index + 1} of ${file}`, async (t) => {
      const expected = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, value]) => JSON.parse(value));
      assert(expected.length > 0, "a sample must show a result");
      const page = await newPage(t);
      await page.goto(
        `${await host(t, { mounts: { "/node_modules/tilemul/": "build/package" } })}/node_modules/tilemul/package.json`,
      );
      const logged = await page.evaluate(async (source) => {
        const values = [];
        console.log = (value) => values.push(ArrayBuffer.isView(value) ? [...value] : value);
        const linked = source.replace(
          /from "tilemul(\/linalg)?"/g,
          (_, name = "/index") => `from "${new URL(`dist${name}.js`, location.href)}"`,
        );
        await import(URL.createObjectURL(new Blob([linked], { type: "text/javascript" })));
        return values;
      }, code);
      assert.deepEqual(logged, expected);
    });
  }
}
