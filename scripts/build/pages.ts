// The demo and the examples, as static files.

import { cpSync, readdirSync, rmSync } from "node:fs";
import { bundleForBrowser } from "./bundle.js";
import { buildLibrary } from "./library.js";

async function buildPage(folder: string, entryPoints: string[], assets: string[]): Promise<string> {
  await buildLibrary();
  const outdir = `build/${folder}`;
  rmSync(outdir, { recursive: true, force: true });
  bundleForBrowser(
    entryPoints.map((name) => `${folder}/${name}`),
    outdir,
    { minify: true, splitting: true, entryNames: "[name]" },
  );
  for (const name of assets) cpSync(`${folder}/${name}`, `${outdir}/${name}`);
  return outdir;
}

export function buildDemo(): Promise<string> {
  return buildPage("www", ["main.ts", "race/racer.ts", "style.css"], ["index.html", "icon.svg"]);
}

export function buildExamples(): Promise<string> {
  const scripts = readdirSync("examples").filter((name) => name.endsWith(".ts") && name !== "page.ts");
  return buildPage("examples", scripts, ["index.html"]);
}
