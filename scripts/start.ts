// Builds the demo, or with --examples the examples, and serves it.

import { serve } from "./browser/server.js";
import { buildDemo, buildExamples } from "./build/pages.js";
import { ensureModel } from "./model.js";
import { say } from "./shell.js";

const mounts: Record<string, string> = process.argv.includes("--examples")
  ? { "/model/": await ensureModel(), "/": await buildExamples() }
  : { "/": await buildDemo() };
const server = await serve({ mounts, port: Number(process.env.PORT ?? 8080) }).catch(() => serve({ mounts }));
say(`serving ${mounts["/"]} at ${server.url} (Ctrl+C stops it)`);
