// The run step of the benchmark: node build/bench/run.mjs [--only SECTION,...] [--json FILE] [--chart FILE]
// It needs only Node, a browser and build/bench. `npm run bench:build` makes that.

import { writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { MINILM, MINILM_ONNX, SMOLLM } from "../examples/model/repositories.js";
import { type Browser, visit } from "../scripts/browser/visit.js";
import { ensureModel, MODELS } from "../scripts/model.js";
import { fail, outputOf } from "../scripts/shell.js";
import { chart } from "./chart.js";
import { NAMES, type Name } from "./libraries/library.js";
import { type Cells, type Row, withSpeedUp } from "./report.js";
import { median } from "./statistics.js";
import { tables } from "./tables.js";

/** Each of these is one visit. Only the tensor cores get browser flags that users lack. */
const VISITS: [Browser, string[]][] = [
  ["gpu", ["kernels", "roundTrips", "prepared", "queuing", "options", "routing"]],
  ["gpu", ["sweep"]],
  ["gpu", ["nameless"]],
  ["gpu", ["tuned"]],
  ["gpu", ["search"]],
  ["gpu", ["integerSearch"]],
  ["gpu", ["filtered"]],
  ["gpu", ["scaling"]],
  ["gpu", ["weights", "chains", "attention", "reductions", "neighbours"]],
  ["gpu", ["copies", "examples"]],
  ["gpu", ["encoder"]],
  ["gpu", ["generation", "wllama"]],
  ["gpu", ["firstSecond"]],
  ["gpu", ["namelessFirstSecond"]],
  ["emulated", ["cpu", "tiles"]],
  ["emulated", ["cpuSearch"]],
  ["emulated", ["linalg"]],
  ["emulated", ["linalgOnThreads"]],
  ["emulated", ["unisolatedLinalg"]],
  ["gpu", ["largeLinalg"]],
  ["emulated", ["threads"]],
  ["emulated", ["unisolated"]],
  ["emulated", ["cpuEncoder"]],
  ["emulated", ["unisolatedEncoder"]],
  ["emulated", ["cpuGeneration"]],
  ["emulated", ["unisolatedGeneration"]],
  ["emulated", ["stalls"]],
  ["tensor-cores", ["precision"]],
  ["firefox", ["latency", "tiles"]],
];
/** Each of these starts a browser for each library, several times. */
const FIRST_VISITS: [section: string, table: string, names: readonly Name[], turns: number][] = [
  ["firstResult", "From the import to the first results, ms", NAMES, 5],
  ["firstExamples", "The examples: first run, ms", ["tilemul", "TF.js", "jax-js"], 3],
];
const SECTIONS = [...VISITS.flatMap(([, sections]) => sections), ...FIRST_VISITS.map(([section]) => section)];
const ON_REQUEST = ["tiles", "latency"];
/** These sections also run in native NumPy, SciPy or faiss. */
const NATIVE = ["linalg", "linalgOnThreads", "unisolatedLinalg", "integerSearch"];
const MOUNTS = { "/models/": MODELS, "/": "build/bench" };

const { values } = parseArgs({
  options: { only: { type: "string" }, json: { type: "string" }, chart: { type: "string" } },
});
const wanted = values.only?.split(",") ?? SECTIONS.filter((name) => !ON_REQUEST.includes(name));
if (!wanted.every((name) => SECTIONS.includes(name))) fail(`--only takes some of ${SECTIONS}`);

if (wanted.some((name) => /generation|wllama/i.test(name))) await ensureModel(SMOLLM, ["model.safetensors"]);
if (wanted.some((name) => /encoder/i.test(name))) {
  await ensureModel(MINILM, ["model.safetensors"]);
  await ensureModel(MINILM_ONNX, ["onnx/model.onnx"]);
}

const rows: Row[] = [];

function record(row: Row): void {
  if (row.table === "Machine") row.cells.CPU = cpus()[0]?.model ?? "";
  console.error(`${row.table}: ${row.label} ${JSON.stringify(row.cells)}`);
  const known = rows.find(({ table, label }) => table === row.table && label === row.label);
  if (known) known.cells = { ...row.cells, ...known.cells };
  else rows.push(row);
}

async function firstVisits(section: string, table: string, names: readonly Name[], turns: number): Promise<void> {
  const visits = names.map((): Cells[] => []);
  for (let turn = 0; turn < turns; turn++) {
    for (const [index, name] of names.entries())
      await visit<Row>("gpu", `/?first=${section}&library=${name}`, MOUNTS, ({ cells }) => visits[index]?.push(cells));
  }
  for (const label of Object.keys(visits[0]?.[0] ?? {})) {
    const times = visits.map((own) => median(own.map((cells) => Number(cells[label]))));
    const cells: Cells = Object.fromEntries(names.map((name, index) => [name, Number(times[index])]));
    record({ table, label, cells: withSpeedUp(cells) });
  }
}

function timeNative(section: string): void {
  process.env.OPENBLAS_NUM_THREADS = process.env.OMP_NUM_THREADS = String(Math.min(availableParallelism(), 8));
  const printed = outputOf(process.env.REFERENCE_PYTHON ?? "python3", ["build/bench/native.py", section]);
  if (!printed) console.error(`${section} has no native times: REFERENCE_PYTHON must be a Python with SciPy and faiss`);
  for (const row of JSON.parse(printed || "[]")) record(row);
}

try {
  for (const [browser, sections] of VISITS) {
    const chosen = sections.filter((name) => wanted.includes(name));
    if (chosen.length > 0)
      await visit<Row>(browser, `/?sections=${chosen}`, MOUNTS, record, !chosen[0]?.startsWith("unisolated"));
  }
  for (const section of NATIVE) if (wanted.includes(section)) timeNative(section);
  for (const first of FIRST_VISITS) if (wanted.includes(first[0])) await firstVisits(...first);
} finally {
  console.log(tables(rows));
  if (values.chart) writeFileSync(values.chart, chart(rows));
  if (values.json) writeFileSync(values.json, `${JSON.stringify(rows)}\n`);
  else console.log(JSON.stringify(rows));
}
