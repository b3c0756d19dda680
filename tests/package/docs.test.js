// The docs as they lie in the packed package: their samples run, and their links lead somewhere.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { host, newPage } from "./browser.js";
import { loggedBy, samplesIn } from "./samples.js";

const PACKAGE = "build/package";
const IMPORTS = {
  tilemul: "/node_modules/tilemul/dist/index.js",
  "tilemul/linalg": "/node_modules/tilemul/dist/linalg.js",
};
const pages = readdirSync(PACKAGE, { recursive: true }).filter((name) => name.endsWith(".md"));

for (const file of pages) {
  for (const { title, code, expected } of samplesIn(join(PACKAGE, file))) {
    test(`the sample under "${title}" in ${file}`, { timeout: 120_000 }, async (t) => {
      const html = `<meta charset="utf-8"><script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>
        <script type="module">${code}</script>`;
      const intercept = (request, response) =>
        request.url === "/" && response.writeHead(200, { "content-type": "text/html" }).end(html);
      const url = await host(t, { mounts: { "/node_modules/tilemul/": PACKAGE }, intercept });
      assert.deepEqual(await loggedBy(await newPage(t), url, expected.length), expected);
    });
  }
}

function anchorsOf(path) {
  const headings = readFileSync(path, "utf8").match(/^#+ .*/gm);
  return headings.map((line) =>
    line
      .replace(/^#+ |[^\w -]/g, "")
      .replaceAll(" ", "-")
      .toLowerCase(),
  );
}

test("the package has the guide and the reference, and each of their links works there", () => {
  assert(pages.includes("docs/guide.md") && pages.includes("docs/linalg.md"), `${pages}`);
  for (const file of pages.map((page) => join(PACKAGE, page))) {
    const prose = readFileSync(file, "utf8").replace(/^```.*?^```/gms, "");
    for (const [link, path, anchor] of prose.matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = path ? join(dirname(file), path) : file;
      assert(existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)), `${file}: ${link}`);
    }
  }
});
