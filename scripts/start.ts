// Builds the demo, or with --examples the examples, and serves it.

import { MINILM, SMOLLM } from "../examples/model/repositories.js";
import { serve } from "./browser/server.js";
import { buildDemo, buildExamples } from "./build/pages.js";
import { ensureModel, MODELS } from "./model.js";
import { say } from "./shell.js";

const isExamples = process.argv.includes("--examples");
for (const repository of isExamples ? [MINILM, SMOLLM] : []) await ensureModel(repository);
const mounts: Record<string, string> = isExamples
  ? { "/models/": MODELS, "/": await buildExamples() }
  : { "/": await buildDemo() };
const server = await serve({ mounts, port: Number(process.env.PORT ?? 8080) }).catch(() => serve({ mounts }));
say(`serving ${mounts["/"]} at ${server.url} (Ctrl+C stops it)`);
