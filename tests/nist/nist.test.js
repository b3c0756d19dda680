// NIST's certified linear regressions. NIST_DATA names their folder.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

const { lstsq } = await import("../../build/package/dist/linalg.js");

/** Each set must reach this many digits in its worst coefficient. */
const DIGITS = {
  Filip: 7,
  Longley: 9.9,
  NoInt1: 13.7,
  NoInt2: 14,
  Norris: 11.5,
  Pontius: 11,
  Wampler1: 8.3,
  Wampler2: 12.7,
  Wampler3: 8.1,
  Wampler4: 6.8,
  Wampler5: 4.9,
};

for (const [name, wanted] of Object.entries(DIGITS)) {
  test(`lstsq has ${wanted} digits of ${name}`, async (t) => {
    const text = readFileSync(join(process.env.NIST_DATA, `${name}.dat`), "utf8");
    const certified = [...text.matchAll(/^\s+B(\d+)\s+(\S+)/gm)].map(([, term, value]) => [
      Number(term),
      Number(value),
    ]);
    const lines = text.slice(text.lastIndexOf("Data:")).trim().split("\n").slice(1);
    const samples = lines.map((line) => line.trim().split(/\s+/).map(Number));
    // A set with one predictor is a polynomial in it.
    const a = samples.map(([, ...xs]) =>
      certified.map(([term]) => (xs.length === 1 ? xs[0] ** term : [1, ...xs][term])),
    );
    const { x, rank } = await lstsq(
      a,
      samples.map(([y]) => y),
    );
    const digits = -Math.log10(Math.max(...certified.map(([, value], at) => Math.abs(x[at] / value - 1))));
    t.diagnostic(`${digits.toFixed(1)} digits`);
    assert.equal(rank, certified.length);
    assert(digits >= wanted, `${digits} digits`);
  });
}
