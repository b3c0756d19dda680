import { add, type Backend, type Context, createContext, matmul, type Tensor } from "tilemul";
import { type Floats, type Pair, type Search, shapesOf, type Work } from "../work.js";
import type { Index, Library, Resident } from "./library.js";

let shared: Promise<Context> | undefined;

export function context(): Promise<Context> {
  shared ??= createContext({ backend: "webgpu" });
  return shared;
}

/** The most that the tuner is given, from a shape's first call. */
const TUNING_MILLISECONDS = 2000;

export const tunerIdle = (gpu: Context): Promise<unknown> =>
  Reflect.get(gpu, Symbol.for("tilemul.tunerIdle")).call(gpu);

/** Forces a kernel, and gives the names of all. */
export const force = (gpu: Context, settings: object): string[] =>
  Reflect.get(gpu, Symbol.for("tilemul.tune")).call(gpu, settings);

export function settle(gpu: Context, patience = TUNING_MILLISECONDS): Promise<unknown> {
  return Promise.race([tunerIdle(gpu), new Promise((resolve) => setTimeout(resolve, patience))]);
}

/** Lets the tuner settle, and pauses it until the operands are disposed of, since its passes would be metered too. */
async function settleKernel(gpu: Context, patience?: number): Promise<void> {
  await settle(gpu, patience);
  force(gpu, { paused: true });
  await tunerIdle(gpu);
}

export function call(work: Work, [a, b]: Pair<Floats>, backend: Backend): Promise<Floats> {
  if (work.kind === "add") return add(a, b, { backend });
  return matmul(a, b, { m: work.m, k: work.k, n: work.n, batch: work.batch, backend });
}

export function resident(operands: Tensor[], compute: () => Tensor, patience?: number): Resident {
  let result: Tensor | undefined;
  return {
    settle: () => context().then((gpu) => settleKernel(gpu, patience)),
    run() {
      result?.dispose();
      result = compute();
    },
    read: () => (result as Tensor).read(),
    async dispose() {
      for (const tensor of [...operands, result]) tensor?.dispose();
      force(await context(), {});
    },
  };
}

export async function upload(work: Work, inputs: Pair<Floats>): Promise<Pair<Tensor>> {
  const gpu = await context();
  return shapesOf(work).map((shape, index) => gpu.tensor(inputs[index] as Floats, shape)) as Pair<Tensor>;
}

export async function chain(values: Floats, shared: Floats): Promise<Resident> {
  const gpu = await context();
  const [x, row] = [
    gpu.tensor(values, [values.length / shared.length, shared.length]),
    gpu.tensor(shared, [shared.length]),
  ];
  return resident([x, row], () => gpu.scope(() => x.sub(row).mul(x).div(3).add(1).activate("tanh").mul(row)));
}

export async function index({ rows, width, queries, k }: Search, values: Floats, dtype?: "f16"): Promise<Index> {
  const gpu = await context();
  const table = gpu.tensor(values, [rows, width], { dtype });
  const best = (given: Floats) => table.search(gpu.tensor(given, [queries, width]), k);
  return { search: async (given) => (await gpu.scope(() => best(given))).indices, dispose: () => table.dispose() };
}

export async function open(backend: Backend): Promise<Library> {
  return {
    roundTrip: async (work) => (inputs) => call(work, inputs, backend),
    async resident(work, inputs) {
      const [a, b] = await upload(work, inputs);
      return resident([a, b], () => (work.kind === "add" ? a.add(b) : a.matmul(b)));
    },
    index,
    settle: () => context().then(settle),
  };
}
