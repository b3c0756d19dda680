// tilemul against itself.

import { type Context, createContext, type GemmOptions, type Tensor } from "tilemul";
import { call, context, resident, settle, upload } from "../libraries/tilemul.js";
import { type Cells, post } from "../report.js";
import { inTurns } from "../statistics.js";
import { kernelTime, timeCall, timeKernel, verifier } from "../timing.js";
import { check, cube, expectedAt, inputsFor, nameOf, type Pair, product, randomValues, type Work } from "../work.js";

export async function options(): Promise<void> {
  for (const work of [cube(1024), cube(4096), product(128, 768, 3072), product(1, 4096, 4096)]) {
    const inputs = inputsFor(work);
    const biasValues = randomValues(work.n, 3);
    const plain = await kernelTime("tilemul", work, inputs);
    const cells: Cells = { "Plain, ms": plain };
    for (const variant of ["transposeA", "transposeB", "bias, relu", "bias, silu"]) {
      const [a, b] = await upload(work, inputs);
      const bias = (await context()).tensor(biasValues, [work.n]);
      const [left, right] = [
        variant === "transposeA" ? a.transpose() : a,
        variant === "transposeB" ? b.transpose() : b,
      ];
      const activation = variant.split(", ")[1] as "relu" | "silu" | undefined;
      const gemm: GemmOptions<Tensor> = activation ? { bias, activation } : { [variant]: true };
      const expected = (index: number) => {
        const x = expectedAt(work, inputs, index) + (activation ? (biasValues[index % work.n] as number) : 0);
        return activation === "relu" ? Math.max(x, 0) : activation ? x / (1 + Math.exp(-x)) : x;
      };
      const running = resident([a, b, left, right, bias], () => left.matmul(right, gemm));
      cells[variant] = (await timeKernel(running, (result) => check(result, expected))) / plain;
    }
    await post({ table: "Options: kernel time over the plain product's", label: nameOf(work), cells });
  }
  for (const [rows, cols] of [
    [4096, 4096],
    [4095, 4097],
  ] as const) {
    const values = randomValues(rows * cols, 1);
    const time = async (operation: (a: Tensor) => Tensor, source: (index: number) => number) => {
      const a = (await context()).tensor(values, [rows, cols]);
      return timeKernel(
        resident([a], () => operation(a)),
        (result) => check(result, (index) => values[source(index)] as number),
      );
    };
    const transpose = await time(
      (a) => a.transpose(),
      (index) => (index % rows) * cols + Math.floor(index / rows),
    );
    const cells = {
      transpose,
      "A plain copy": await time(
        (a) => a.mul(1),
        (index) => index,
      ),
    };
    await post({ table: "Moving a matrix: kernel, ms", label: `${rows} × ${cols}`, cells });
  }
}

export async function routing(): Promise<void> {
  const squares = [128, 200, 256, 300, 350, 420, 600].map(cube);
  const others = [
    product(8, 2048, 2048),
    product(16, 4096, 4096),
    product(40, 768, 768),
    product(2000, 16, 2000),
    product(20_000, 64, 32),
  ];
  for (const work of [
    ...squares,
    ...others,
    product(64, 64, 64, 200),
    product(16, 16, 16, 5000),
    product(32, 20_000, 32),
  ]) {
    const inputs = inputsFor(work);
    const time = (backend: "auto" | "cpu" | "webgpu") =>
      timeCall(() => call(work, inputs, backend), verifier(work, inputs));
    const [cpu, webgpu, auto] = [await time("cpu"), await time("webgpu"), await time("auto")];
    await post({
      table: "Routing: round trip, ms",
      label: nameOf(work),
      cells: { cpu, webgpu, auto, "Over the better": auto / Math.min(cpu, webgpu) },
    });
  }
}

/** With a worker, a large result's pages are faulted in during the upload. */
export async function prepared(): Promise<void> {
  const contexts = await Promise.all([undefined, 1].map((threads) => createContext({ backend: "webgpu", threads })));
  for (const work of [cube(2048), cube(4096)]) {
    const inputs = inputsFor(work);
    const time = (gpu: Context) => {
      const run = () => gpu.matmul(...inputs, { m: work.m, k: work.k, n: work.n });
      return timeCall(run, verifier(work, inputs), () => settle(gpu));
    };
    const [helped = 0, alone = 0] = await inTurns(contexts.map((gpu) => () => time(gpu)));
    await post({
      table: "A worker's help: round trip, ms",
      label: nameOf(work),
      cells: { Default: helped, "threads: 1": alone, "Speed-up": alone / helped },
    });
  }
  for (const gpu of contexts) gpu.dispose();
}

export async function precision(): Promise<void> {
  const work = cube(4096);
  const inputs = inputsFor(work);
  for (const [label, bound] of [
    ["highest", 1e-5],
    ["high", 1e-4],
    ["medium", 1e-3],
  ] as const) {
    const [a, b] = await upload(work, inputs);
    let error = 0;
    const time = await timeKernel(
      resident([a, b], () => a.matmul(b, { precision: label })),
      (result) => {
        error = verifier(work, inputs, bound)(result);
      },
    );
    const cells = {
      "Kernel, ms": time,
      "Relative error": error.toExponential(1),
      "TFLOP/s": (2 * 4096 ** 3) / time / 1e9,
    };
    await post({ table: "Precision at 4096³, with browser flags", label, cells });
  }
}

export async function scaling(): Promise<void> {
  const device = await (await navigator.gpu.requestAdapter())?.requestDevice();
  const gpu = await createContext({ device, backend: "webgpu" });
  const values = randomValues(2 ** 28 + 1, 1);
  const time = (work: Work) => {
    const length = work.kind === "add" ? work.length : work.m ** 2;
    const inputs = [0, 1].map((start) => values.subarray(start, start + length)) as Pair<typeof values>;
    const run = () =>
      work.kind === "add" ? gpu.add(...inputs) : gpu.matmul(...inputs, { m: work.m, k: work.k, n: work.n });
    return timeCall(run, verifier(work, inputs), () => settle(gpu));
  };
  const pairs: Pair<Work>[] = [
    [cube(7605), cube(16_384)],
    [
      { kind: "add", length: 5181 ** 2 },
      { kind: "add", length: 2 ** 28 },
    ],
  ];
  for (const [small, large] of pairs) {
    const [tenth, whole] = [await time(small), await time(large)];
    const cells = { "A tenth of the work": tenth, Whole: whole, Ratio: whole / tenth };
    await post({ table: "Streaming within default limits: round trip, ms", label: nameOf(large), cells });
  }
  device?.destroy();
}

export async function latency(): Promise<void> {
  const work = cube(16);
  const inputs = inputsFor(work);
  const webgpu = await timeCall(() => call(work, inputs, "webgpu"), verifier(work, inputs));
  await post({ table: "A small call in Firefox, ms", label: nameOf(work), cells: { webgpu } });
}
