// Runs the sections that the URL names. They load on demand, so that the first result is timed from the import.

import type { Name } from "./libraries/library.js";
import { installMeter } from "./meter.js";
import { post } from "./report.js";

const query = new URLSearchParams(location.search);

async function run(): Promise<void> {
  const first = query.get("first") as "firstResult" | "firstExamples" | null;
  if (first) return (await import("./sections/first-result.js"))[first](query.get("library") as Name);

  // Told to use a GPU where there is none, Chromium may never answer.
  const late = new Promise<null>((resolve) => setTimeout(resolve, 20_000, null));
  const info = (await Promise.race([navigator.gpu?.requestAdapter(), late]))?.info;
  const browser = /(Chrome|Firefox)\/\d+/.exec(navigator.userAgent)?.[0] ?? "";
  const Adapter = info ? [info.vendor, info.architecture, info.description].join(" ").trim() : "none";
  await post({ table: "Machine", label: browser, cells: { Adapter } });
  const names = query.get("sections")?.split(",") ?? [];
  if (!names.every((name) => /^(cpu|threads|unisolated|stalls|latency|tiles|linalg)/.test(name))) {
    if (!info || info.isFallbackAdapter) throw new Error("these sections need a real GPU; try --only cpu");
    installMeter();
  }
  const sections: Record<string, unknown> = {
    ...(await import("./sections/peers.js")),
    ...(await import("./sections/own.js")),
    ...(await import("./sections/search.js")),
    ...(await import("./sections/narrow-search.js")),
    ...(await import("./sections/cpu.js")),
    ...(await import("./sections/weights.js")),
    ...(await import("./sections/operations.js")),
    ...(await import("./sections/maths.js")),
    ...(await import("./sections/encoder.js")),
    ...(await import("./sections/generation.js")),
    ...(await import("./sections/first-second.js")),
    ...(await import("./sections/tuning.js")),
    ...(await import("./sections/stalls.js")),
  };
  Object.assign(sections, { unisolatedEncoder: sections.cpuEncoder, unisolatedGeneration: sections.cpuGeneration });
  // Every library then takes as many threads as tilemul does by default.
  Object.defineProperty(navigator, "hardwareConcurrency", {
    value: Math.min(navigator.hardwareConcurrency, 8),
    configurable: true,
  });
  if (names.some((name) => /linalg/i.test(name)))
    Object.assign(sections, await import("./sections/linalg.js"), await import("./sections/linalg-parts.js"));
  for (const name of names) await (sections[name] as () => Promise<void>)();
}

run().then(
  () => post({ done: true }),
  (error) => post({ done: true, error: `${error}\n${error.stack}` }),
);
