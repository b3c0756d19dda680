// A few values of a large matrix, batches of small ones, and a solve from factors. bench/native.py has the same jobs.

import { eigh, factor, matmul, mul, singularValues, solve, svd } from "tilemul/linalg";
import { type Cells, post } from "../report.js";
import { agree, random, time } from "./linalg.js";

const TABLE = "Parts and batches, ms";

const row = (label: string, cells: Cells) => post({ table: TABLE, label, cells });

const batch = (count: number, m: number, n: number) => ({
  data: random(count * m, n).data,
  shape: [count, m, n] as const,
});

function gaussianKernel(size: number) {
  const points = random(size, 3).data;
  const gap = (at: number, axis: number) =>
    Number(points[3 * Math.floor(at / size) + axis]) - Number(points[3 * (at % size) + axis]);
  const data = new Float64Array(size * size).map((_, at) =>
    Math.exp(-(gap(at, 0) ** 2 + gap(at, 1) ** 2 + gap(at, 2) ** 2)),
  );
  return { data, shape: [size, size] };
}

async function fewValues(): Promise<void> {
  const kernel = gaussianKernel(1500);
  agree(
    Number((await eigh(kernel, { count: 2 })).values[0]),
    Number((await eigh(kernel)).values[1498]),
    "eigh with count",
  );
  await row("The top 2 eigenvectors of 1,500", {
    tilemul: await time(() => eigh(kernel, { count: 2 })),
    "From scratch, or all": await time(() => eigh(kernel)),
  });
  const tall = mul(
    random(4000, 1000),
    Array.from({ length: 1000 }, (_, column) => 1 / Math.sqrt(1 + column)),
  );
  agree(Number((await svd(tall, { count: 20 })).s[19]), Number((await singularValues(tall))[19]), "svd with count");
  await row("The top 20 singular vectors of 4000 × 1000", {
    tilemul: await time(() => svd(tall, { count: 20 }), 1200),
    "From scratch, or all": await time(() => svd(tall)),
  });
}

async function batches(): Promise<void> {
  const small = batch(100_000, 3, 3);
  const symmetric = await matmul(small, small, { transposeB: true });
  await row("eigh of 100,000 of 3 × 3", { tilemul: await time(() => eigh(symmetric)) });
  await row("svd of 100,000 of 3 × 3", { tilemul: await time(() => svd(small)) });
  for (const [count, size] of [
    [100_000, 6],
    [1_000_000, 6],
    [10_000, 32],
  ] as const) {
    const a = batch(count, size, size);
    const b = batch(count, size, 1);
    agree(Number((await matmul(a, await solve(a, b))).data.at(-1)), Number(b.data.at(-1)), "a batch");
    await row(`${count.toLocaleString("en")} solves of ${size} × ${size}`, {
      tilemul: await time(() => solve(a, b), 1000),
    });
  }
}

async function fromFactors(): Promise<void> {
  const a = random(2048, 2048);
  const b = random(2048, 1).data;
  const factors = await factor(a);
  agree(Number((await matmul(a, await solve(factors, b)))[0]), Number(b[0]), "a solve from factors");
  await row("A solve from factors, 2048", {
    tilemul: await time(() => solve(factors, b)),
    "From scratch, or all": await time(() => solve(a, b, { backend: "cpu" })),
  });
}

export async function unisolatedLinalg(): Promise<void> {
  await fewValues();
  await batches();
  await fromFactors();
}
