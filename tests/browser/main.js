// Runs the suites that the URL names, in this page or in a worker, and posts each outcome.

import { runSuites, traits } from "./harness.js";

if (traits.has("worker") && "document" in globalThis) {
  new Worker(`main.js${location.search}`, { type: "module" });
} else {
  await runSuites();
}
