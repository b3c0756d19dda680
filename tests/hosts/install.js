// Installs the package into a copy of the small project, and checks what that project's page shows.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { host, newPage } from "../package/browser.js";

export const RIGHT = "58,64,139,154 116,128,278,308 shared 1,2 1 true";
export const STRICTEST_POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";
// Dawn refuses Debian's lavapipe, so it borrows Chromium's software GPU.
const SWIFTSHADER = "/usr/lib/chromium/vk_swiftshader_icd.json";
export const env = {
  ...process.env,
  NEXT_TELEMETRY_DISABLED: "1",
  DENO_NO_UPDATE_CHECK: "1",
  DO_NOT_TRACK: "1",
  ...(existsSync(SWIFTSHADER) && { VK_ADD_DRIVER_FILES: SWIFTSHADER }),
};
export const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, env, encoding: "utf8", stdio: "pipe" });

/** Outside this repository, where no tool can find its settings. */
export function emptyProject() {
  const folder = mkdtempSync(join(tmpdir(), "tilemul-"));
  after(() => rmSync(folder, { recursive: true, force: true }));
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  return folder;
}

export function installIn(folder, source, ...flags) {
  run(folder, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...flags, source);
  return folder;
}

export function install(source, withTools = false) {
  const folder = emptyProject();
  cpSync("tests/hosts/project", folder, { recursive: true });
  if (withTools)
    for (const name of ["package.json", "package-lock.json"]) cpSync(join("tests/hosts", name), join(folder, name));
  // Bun's install script would move its binary.
  return installIn(folder, source, `--ignore-scripts=${withTools}`);
}

export async function expectRight(t, url) {
  const page = await newPage(t);
  await page.goto(url);
  assert.equal(await page.textContent("output"), `${RIGHT} | ${RIGHT}`);
}

/** With no bundler, and under the strictest policy that the docs promise. */
export async function expectRightUnbundled(t, folder, origin = "./", policy = STRICTEST_POLICY) {
  const example = readFileSync(join(folder, "example.js"), "utf8").replace(
    /"tilemul(\/linalg)?"/g,
    (_, name = "/index") => `"${origin}node_modules/tilemul/dist${name}.js"`,
  );
  const intercept = (request, response) =>
    request.url === "/example.js" && response.writeHead(200, { "content-type": "text/javascript" }).end(example);
  const headers = { "content-security-policy": policy };
  await expectRight(t, await host(t, { mounts: { "/": folder }, headers, intercept }));
}
