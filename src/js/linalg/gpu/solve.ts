// Solves a large system with f32 factors from the GPU. crates/linalg/src/mixed/refinement.rs refines and judges.

import { Instance } from "../instance.js";
import { compiled } from "../module.js";
import { copyBlock, denseOf, type Operand, valueAt } from "../operand.js";
import { type Plan, productOf } from "../plans.js";
import { multiply } from "../product.js";
import { copyOf } from "../results.js";
import { inSlice, type Run, rowsAtOnce } from "../slices.js";
import type { GpuMethod } from "./device.js";
import { Factors } from "./factors.js";
import { feedRows } from "./rows.js";

/** From here on the CPU takes about a quarter of a second, which is near what starting a GPU costs. */
const LEAST_SIZE = 1400;
/** Each right-hand side costs several residuals, so with more than n over this the CPU is as fast. */
const SIZE_FOR_EACH_SIDE = 32;
const MOST_ROUNDS = 30;

type Numbers = [n: number, k: number, isSingle: boolean];

const isDefinite = ({ job }: Plan) => job.routine === "solve_positive_definite";
const isTriangular = ({ job }: Plan) => job.routine === "solve_triangular";

function begin(plan: Plan): Instance {
  const [a, b] = plan.inputs as [Operand, Operand];
  const [n, k, isSingle] = plan.job.numbers as Numbers;
  const instance = new Instance(compiled);
  const at = instance.input(0, n * k);
  copyBlock(b, 0, n, 0, k, instance.values, at);
  if (isDefinite(plan))
    instance.setInput(
      1,
      Float64Array.from({ length: n }, (_, row) => Number(valueAt(a, row, row))),
    );
  instance.run("refinement_begin", [n, k, isDefinite(plan), isSingle]);
  return instance;
}

async function solve(factors: Factors, plan: Plan, run: Run): Promise<Float64Array[] | undefined> {
  const { progress, report } = run;
  const a = plan.inputs[0] as Operand;
  const [n, k] = plan.job.numbers as Numbers;
  // The last column is a probe.
  const width = k + 1;
  const instance = await inSlice(progress, () => begin(plan));
  await feedRows(instance, "refinement_narrow_rows", a, rowsAtOnce(n), progress, (top, count) =>
    factors.writeRows(top, count, instance.narrowed(count * n)),
  );
  report(0.3);
  await factors.factor((done) => report(0.3 + 0.2 * done));
  for (let round = 0; round < MOST_ROUNDS; round++) {
    instance.run("refinement_narrow_residuals");
    const corrections = await factors.solve(instance.narrowed(n * width));
    if (!corrections) break;
    const x = await inSlice(progress, () => {
      instance.setInput(0, corrections);
      instance.run("refinement_correct", [n, width]);
      return denseOf(copyOf(instance.viewOfOutput(0, n * width), 0, n * width), n, width);
    });
    instance.setInput(0, await multiply(productOf(a, x, false, false), { ...run, report() {} }));
    if (await inSlice(progress, () => instance.run("refinement_judge_norms", [n, width]))) {
      await feedRows(instance, "refinement_measure_rows", a, rowsAtOnce(n), progress);
      if (instance.run("refinement_judge_rows")) return [copyOf(instance.viewOfOutput(0, n * k), 0, n * k)];
    }
    report(1 - 0.4 * 0.7 ** round);
  }
}

export const GPU_SOLVE: GpuMethod = {
  pays(plan) {
    const [n, k] = plan.job.numbers as Numbers;
    return n >= Math.max(LEAST_SIZE, SIZE_FOR_EACH_SIDE * k) && !isTriangular(plan);
  },

  async run(device, plan, run) {
    const [n, k] = plan.job.numbers as Numbers;
    if (n === 0 || isTriangular(plan) || !Factors.fit(device, n, k + 1)) return undefined;
    try {
      const factors = new Factors(device, n, k + 1, isDefinite(plan));
      return await solve(factors, plan, run).finally(() => factors.destroy());
    } catch {
      // A GPU that fails is like one whose answer does not converge.
      run.progress.throwIfStopped();
    }
  },
};
