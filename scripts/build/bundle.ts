import { cpSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type BuildOptions, buildSync } from "esbuild";
import { run } from "../shell.js";
import { buildLibrary } from "./library.js";
import { wasmFilesIn } from "./wasm.js";

export const TARBALL = "build/tilemul.tgz";

export function bundleForNode(entry: string, outfile: string): void {
  buildSync({ entryPoints: [entry], outfile, bundle: true, format: "esm", platform: "node" });
}

/** Bundles pages that import "tilemul", and puts the wasm files beside them. */
export function bundleForBrowser(entryPoints: string[], outdir: string, options: BuildOptions = {}): void {
  buildSync({
    entryPoints,
    outdir,
    bundle: true,
    format: "esm",
    target: "es2022",
    // The hub client's "exports" hide its build for browsers.
    alias: {
      "tilemul/linalg": "./dist/linalg.js",
      tilemul: "./dist/index.js",
      "@huggingface/hub": "./node_modules/@huggingface/hub/dist/browser/index.mjs",
    },
    ...options,
  });
  for (const name of wasmFilesIn("dist")) cpSync(join("dist", name), join(outdir, name));
}

export async function buildTarball(): Promise<void> {
  await buildLibrary();
  const folder = mkdtempSync(join(tmpdir(), "tilemul-"));
  run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", folder], {
    stdio: ["ignore", "ignore", 2],
  });
  cpSync(join(folder, String(readdirSync(folder)[0])), TARBALL);
  rmSync(folder, { recursive: true });
}

/** The suites load the unpacked tarball, so they test what users get. */
export async function buildSuites(): Promise<void> {
  await buildTarball();
  rmSync("build/package", { recursive: true, force: true });
  run("tar", ["-xzf", TARBALL, "-C", "build"]);
  bundleForNode("scripts/run-suites.ts", "build/run-suites.mjs");
}
