// Finds the browsers that tests drive. As root on Debian, a missing one is installed.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { fail, isRoot, say, succeeds, which } from "../shell.js";

const CHROME_APPS = [
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
];

export const CHROMIUM_FLAGS = [
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  ...(isRoot ? ["--no-sandbox"] : []),
];
export const EMULATED_GPU_FLAGS = [
  // This gives a software GPU where there is no other.
  "--enable-unsafe-webgpu",
  // With this, the browser clears workgroup memory in a loop, as it does for drivers that cannot clear it. The software
  // GPU is slow to compile its own way of doing so.
  "--disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension",
];

function ensure(find: () => string | undefined, packages: string[], advice: string): string {
  if (!find() && isRoot && which("apt-get")) {
    say(`installing ${packages.join(", ")}`);
    if (succeeds("apt-get", ["update", "-qq"])) succeeds("apt-get", ["install", "-y", "-qq", ...packages]);
  }
  return find() ?? fail(`${advice} On Debian: sudo apt-get install ${packages.join(" ")}`);
}

export function findChromium(): string {
  const find = () =>
    process.env.CHROME_PATH ??
    which("chromium", "chromium-browser", "google-chrome", "google-chrome-stable") ??
    CHROME_APPS.find((path) => existsSync(path));
  return ensure(
    find,
    ["chromium", "chromium-driver", "chromium-headless-shell"],
    "No browser found. Install Chrome or Chromium, or set CHROME_PATH.",
  );
}

/** Chromium's headless shell has no windows, and so opens a page in a fraction of the time. */
export function findHeadlessChromium(): string {
  return process.env.CHROME_PATH ?? which("chromium-headless-shell") ?? findChromium();
}

export function findFirefox(): string {
  const find = () => process.env.FIREFOX_PATH ?? which("firefox-esr", "firefox");
  return ensure(find, ["firefox-esr", "mesa-vulkan-drivers"], "No Firefox found. Install it, or set FIREFOX_PATH.");
}

/** The repository's webdriver.json serves a Chrome that its driver finds. This names the one that the other tests use. */
export function prepareWebDriver(): void {
  const binary = findChromium();
  // Elsewhere wasm-pack downloads a driver.
  if (which("apt-get") && binary === "/usr/bin/chromium") {
    ensure(() => which("chromedriver"), ["chromium-driver"], "No chromedriver found.");
  }
  const settings = JSON.parse(readFileSync("webdriver.json", "utf8"));
  settings["goog:chromeOptions"].binary = binary;
  process.env.WASM_BINDGEN_TEST_WEBDRIVER_JSON = resolve("build/webdriver.json");
  writeFileSync("build/webdriver.json", JSON.stringify(settings));
}
