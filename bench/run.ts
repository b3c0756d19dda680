// The run step of the benchmark: node build/bench/run.mjs [--only SECTION,...] [--json FILE] [--chart FILE]
// It needs only Node, a browser and build/bench. `npm run bench:build` makes that.

import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { MINILM, MINILM_ONNX, SMOLLM } from "../examples/model/repositories.js";
import { type Browser, visit } from "../scripts/browser/visit.js";
import { ensureModel, MODELS } from "../scripts/model.js";
import { fail } from "../scripts/shell.js";
import { chart } from "./chart.js";
import { NAMES, type Name } from "./libraries/library.js";
import { type Cells, type Row, withSpeedUp } from "./report.js";
import { inTurns } from "./statistics.js";
import { tables } from "./tables.js";

/** Each of these is one visit. Only the tensor cores get browser flags that users lack. */
const VISITS: [Browser, string[]][] = [
  ["gpu", ["kernels", "roundTrips", "prepared", "queuing", "options", "routing"]],
  ["gpu", ["sweep"]],
  ["gpu", ["nameless"]],
  ["gpu", ["tuned"]],
  ["gpu", ["search"]],
  ["gpu", ["scaling"]],
  ["gpu", ["weights", "attention", "reductions", "neighbours"]],
  ["gpu", ["encoder", "generation"]],
  ["emulated", ["cpu", "tiles"]],
  ["emulated", ["threads"]],
  ["emulated", ["unisolated"]],
  ["tensor-cores", ["precision"]],
  ["firefox", ["latency", "tiles"]],
];
const SECTIONS = [...VISITS.flatMap(([, sections]) => sections), "firstResult"];
const ON_REQUEST = ["tiles", "latency"];
const MOUNTS = { "/models/": MODELS, "/": "build/bench" };

const { values } = parseArgs({
  options: { only: { type: "string" }, json: { type: "string" }, chart: { type: "string" } },
});
const wanted = values.only?.split(",") ?? SECTIONS.filter((name) => !ON_REQUEST.includes(name));
if (!wanted.every((name) => SECTIONS.includes(name))) fail(`--only takes some of ${SECTIONS}`);

if (wanted.includes("generation")) await ensureModel(SMOLLM, ["model.safetensors"]);
if (wanted.includes("encoder")) {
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

async function firstResult(name: Name): Promise<number> {
  let time = Number.NaN;
  await visit<Row>("gpu", `/?first=${name}`, MOUNTS, ({ cells }) => {
    time = Number(cells.time);
  });
  return time;
}

async function firstResults(): Promise<void> {
  const timers = NAMES.map((name) => () => firstResult(name));
  const times = await inTurns(timers, 9);
  const cells: Cells = Object.fromEntries(NAMES.map((name, index) => [name, Number(times[index])]));
  record({ table: "First result on WebGPU, ms", label: "256³", cells: withSpeedUp(cells) });
}

try {
  for (const [browser, sections] of VISITS) {
    const chosen = sections.filter((name) => wanted.includes(name));
    if (chosen.length > 0)
      await visit<Row>(browser, `/?sections=${chosen}`, MOUNTS, record, !chosen.includes("unisolated"));
  }
  if (wanted.includes("firstResult")) await firstResults();
} finally {
  console.log(tables(rows));
  if (values.chart) writeFileSync(values.chart, chart(rows));
  if (values.json) writeFileSync(values.json, `${JSON.stringify(rows)}\n`);
  else console.log(JSON.stringify(rows));
}
