// The run step of the browser suites: node build/run-suites.mjs ENVIRONMENT... [--only SUITE,...] [--name TEXT]
// It needs only Node, a browser, tests/browser and build/. `npm run test:build` makes it.

import { parseArgs } from "node:util";
import { type Browser, visit } from "./browser/visit.js";
import { fail } from "./shell.js";

interface Environment {
  browser: Browser;
  suites: string[];
  /** tests/browser/harness.js reads these. Like most users' pages, a page is not isolated unless they say so. */
  traits?: string[];
}

interface Outcome {
  name: string;
  milliseconds: number;
  failure?: string;
  /** The test did not run, since the environment lacks this. */
  lacks?: string;
}

const NUMERIC = ["arrays", "tensors", "properties", "rows", "norms", "halves", "formats", "numbers"];
const FOR_MODELS = ["functions", "shapes", "reductions", "lookups", "attention", "search", "indexes"];
const LINEAR_ALGEBRA = ["factorisations", "structure", "linalg", "batches"];
const PORTABLE = [
  ...NUMERIC,
  ...FOR_MODELS,
  "inputs",
  "arguments",
  "control",
  "programs",
  "snapshots",
  "inspection",
  ...LINEAR_ALGEBRA,
];
const ON_GPU = [
  ...PORTABLE,
  "queue",
  "planning",
  "limits",
  "faults",
  "proofs",
  "guard",
  "sweep",
  "loss",
  "loading",
  "precision",
  "refinement",
];
/** These try many variants of each shader, which a software GPU takes minutes to compile. */
const VARIANTS = ["formats", "programs", "sweep", "kernels", "bounds", "tuning", "drivers", "starting"];
const EVERY = [
  ...ON_GPU,
  "kernels",
  "tuning",
  "starting",
  "bounds",
  "drivers",
  "large",
  "threads",
  "sharing",
  "parts",
  "modules",
  "team",
];
/** The native tests send these suites' shaders through Firefox's compiler, and `--only` still runs them. */
const SLOW_IN_FIREFOX = [
  "sweep",
  "bounds",
  "drivers",
  "large",
  "formats",
  "tuning",
  "starting",
  "kernels",
  "properties",
  "parts",
];

const ENVIRONMENTS: Record<string, Environment> = {
  chromium: { browser: "emulated", suites: EVERY.filter((suite) => ![...FOR_MODELS, ...VARIANTS].includes(suite)) },
  models: { browser: "emulated", suites: FOR_MODELS },
  shaders: { browser: "emulated", suites: VARIANTS },
  worker: {
    browser: "emulated",
    suites: ["arrays", "tensors", "inputs", "control", "loss", "threads", "sharing"],
    traits: ["worker", "isolated"],
  },
  isolated: { browser: "emulated", suites: [...LINEAR_ALGEBRA, "team"], traits: ["isolated"] },
  "no-webgpu": { browser: "emulated", suites: [...PORTABLE, "fallback"], traits: ["no-webgpu", "plain-simd"] },
  firefox: {
    browser: "firefox",
    suites: EVERY.filter((suite) => !SLOW_IN_FIREFOX.includes(suite)),
  },
  "isolated-firefox": { browser: "firefox", suites: ["team"], traits: ["isolated"] },
  compatibility: {
    browser: "compatibility",
    suites: ["arrays", "tensors", "norms", "lookups", "functions"],
    traits: ["compatibility"],
  },
  long: {
    browser: "emulated",
    suites: ["programs", "sweep", "sharing", "kernels", "formats", "bounds", "tuning"],
    traits: ["long"],
  },
  gguf: { browser: "emulated", suites: ["gguf"] },
  faiss: { browser: "emulated", suites: ["faiss"] },
  conformance: { browser: "emulated", suites: ["conformance"] },
  gpu: { browser: "gpu", suites: [...EVERY, "routing", "huge"], traits: ["real-gpu"] },
  "tensor-cores": { browser: "tensor-cores", suites: ["precision"], traits: ["real-gpu", "tensor-cores"] },
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: "string" },
    name: { type: "string", default: "" },
    cases: { type: "string", default: "../shared/conformance" },
  },
});
const mounts = {
  "/conformance/": values.cases,
  "/package/": "build/package",
  "/build/": "build",
  "/": "tests/browser",
};
let passed = 0;
let failed = 0;
const leftOut: string[] = [];

for (const name of positionals) {
  const environment =
    ENVIRONMENTS[name] ?? fail(`the environment must be one of ${Object.keys(ENVIRONMENTS).join(", ")}`);
  const query = `suites=${values.only ?? environment.suites}&traits=${environment.traits ?? ""}&name=${encodeURIComponent(values.name)}`;
  await visit<Outcome>(
    environment.browser,
    `/?${query}`,
    mounts,
    (outcome) => {
      if (outcome.lacks) return void leftOut.push(`left out [${name}] ${outcome.name}: it needs ${outcome.lacks}`);
      console.log(
        `${outcome.failure ? "FAIL" : "ok"} [${name}] ${outcome.name} (${Math.round(outcome.milliseconds)} ms)`,
      );
      if (outcome.failure) {
        console.log(outcome.failure.replace(/^/gm, "    "));
        failed++;
      } else {
        passed++;
      }
    },
    environment.traits?.includes("isolated") ?? false,
  );
}
console.log([...leftOut, `${passed} passed, ${failed} failed, ${leftOut.length} left out`].join("\n"));
process.exit(failed > 0 || passed === 0 ? 1 : 0);
