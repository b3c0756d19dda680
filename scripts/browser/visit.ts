// Opens a page in a headless browser and listens to what it posts to /report. With no driver in between,
// this works for a stock Firefox, and on a GPU host that has only Node and a browser.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { CHROMIUM_FLAGS, EMULATED_GPU_FLAGS, findChromium, findFirefox } from "../setup/browsers.js";
import { ISOLATION_HEADERS, serve } from "./server.js";

/** "gpu" has the features that users get. Elsewhere than on Linux, headless Chromium needs no help to find a GPU. */
export type Browser = "emulated" | "compatibility" | "gpu" | "tensor-cores" | "firefox";

const VULKAN_FLAGS = ["--use-angle=vulkan", "--enable-features=Vulkan", "--disable-vulkan-surface"];
const GPU_FLAGS = [
  "--enable-gpu",
  "--ignore-gpu-blocklist",
  "--disable-dawn-features=timestamp_quantization",
  ...(process.platform === "linux" ? VULKAN_FLAGS : []),
];
const FLAGS = {
  emulated: EMULATED_GPU_FLAGS,
  compatibility: [
    ...EMULATED_GPU_FLAGS,
    "--use-webgpu-adapter=opengles",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--ignore-gpu-blocklist",
  ],
  gpu: GPU_FLAGS,
  "tensor-cores": [...GPU_FLAGS, "--enable-unsafe-webgpu", "--enable-dawn-features=vulkan_enable_f16_on_nvidia"],
};

const FIREFOX_PREFERENCES = {
  "dom.webgpu.enabled": true,
  "gfx.webgpu.ignore-blocklist": true,
  "dom.webgpu.allow-in-parent": true,
  // To stop background networking, whatever is not for localhost is sent to a closed port there.
  "network.proxy.type": 1,
  "network.proxy.socks": "127.0.0.1",
  "network.proxy.socks_port": 9,
  "network.proxy.socks5_remote_dns": true,
  "network.proxy.failover_direct": false,
  "network.proxy.allow_bypass": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
};

/** A page that says nothing for this long has hung or crashed. */
const SILENCE_MILLISECONDS = 300_000;

function launch(browser: Browser, profile: string, url: string): ChildProcess {
  if (browser === "firefox") {
    const lines = Object.entries(FIREFOX_PREFERENCES).map(
      ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});`,
    );
    writeFileSync(join(profile, "user.js"), lines.join("\n"));
    return spawn(findFirefox(), ["--headless", "--no-remote", "--profile", profile, url], { stdio: "ignore" });
  }
  // The debugging port keeps a headless browser open.
  const flags = ["--headless", "--remote-debugging-port=0", `--user-data-dir=${profile}`, "--js-flags=--expose-gc"];
  return spawn(findChromium(), [...flags, ...CHROMIUM_FLAGS, ...FLAGS[browser], url], { stdio: "ignore" });
}

/** Ends when the page posts `{ done: true }`, and fails if that has an `error`. */
export async function visit<Message>(
  browser: Browser,
  path: string,
  mounts: Record<string, string>,
  listen: (message: Message) => void,
  isolated = true,
): Promise<void> {
  let end: (error?: string) => void = () => {};
  const ended = new Promise<void>((resolve, reject) => {
    end = (error) => (error ? reject(new Error(error)) : resolve());
  });
  const silence = setTimeout(() => end(`${path} has gone silent`), SILENCE_MILLISECONDS);
  const server = await serve({
    mounts,
    headers: isolated ? ISOLATION_HEADERS : {},
    intercept(request, response) {
      if (request.url !== "/report") return false;
      json(request).then((body) => {
        const message = body as Message & { done?: true; error?: string };
        response.end();
        silence.refresh();
        if (message.done) end(message.error);
        else listen(message);
      });
      return true;
    },
  });
  const profile = mkdtempSync(join(tmpdir(), "tilemul-"));
  const child = launch(browser, profile, server.url + path);
  // A browser would outlive a runner that is told to stop.
  const stop = () => end("the run was stopped");
  process.once("SIGTERM", stop);
  const exited = once(child, "exit").then(
    () => end("the browser exited early"),
    (error) => end(String(error)),
  );
  try {
    await ended;
  } finally {
    clearTimeout(silence);
    process.off("SIGTERM", stop);
    child.kill();
    await exited;
    server.close();
    // The browser's helpers may still be writing there, and a stray temporary folder is no failure.
    await rm(profile, { recursive: true, force: true, maxRetries: 5 }).catch(() => {});
  }
}
