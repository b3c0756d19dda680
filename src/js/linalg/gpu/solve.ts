// Solves a large system with f32 factors from the GPU. crates/linalg/src/mixed/refinement.rs refines and judges.

import { inSlice } from "../../host/slices.js";
import type { Context } from "../../types.js";
import { Instance } from "../instance.js";
import { compiled } from "../module.js";
import { copyBlock, denseOf, type Operand, valueAt } from "../operand.js";
import type { Plan } from "../plan.js";
import { multiply, productOf } from "../product.js";
import { copyOf } from "../results.js";
import { type Run, rowsAtOnce } from "../run.js";
import { Factors } from "./factors.js";
import { feedRows } from "./rows.js";

const MOST_ROUNDS = 30;

type Numbers = [n: number, k: number, isSingle: boolean];

const isDefinite = ({ job }: Plan) => job.routine === "solve_positive_definite";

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

async function refine(factors: Factors, plan: Plan, run: Run): Promise<Float64Array[] | undefined> {
  const { progress, report } = run;
  const a = plan.inputs[0] as Operand;
  const [n, k] = plan.job.numbers as Numbers;
  // The last column is a probe.
  const width = k + 1;
  const instance = await inSlice(() => begin(plan));
  await feedRows(instance, "refinement_narrow_rows", a, rowsAtOnce(n), progress, (top, count) =>
    factors.writeRows(top, count, instance.narrowed(count * n)),
  );
  report(0.3);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    instance.run("refinement_narrow_residuals");
    const corrections = await factors.solve(instance.narrowed(n * width));
    const x = await inSlice(() => {
      instance.setInput(0, corrections);
      instance.run("refinement_correct", [n, width]);
      return denseOf(copyOf(instance.viewOfOutput(0, n * width), 0, n * width), n, width);
    });
    instance.setInput(0, await multiply(productOf(a, x, false, false), { ...run, report() {} }));
    if (await inSlice(() => instance.run("refinement_judge_norms", [n, width]))) {
      await feedRows(instance, "refinement_measure_rows", a, rowsAtOnce(n), progress);
      if (instance.run("refinement_judge_rows")) return [copyOf(instance.viewOfOutput(0, n * k), 0, n * k)];
    }
    report(1 - 0.4 * 0.7 ** round);
  }
}

export async function solveOnGpu(context: Context, plan: Plan, run: Run): Promise<Float64Array[] | undefined> {
  const [n, k] = plan.job.numbers as Numbers;
  const isTriangular = plan.job.routine === "solve_triangular";
  if (n === 0 || isTriangular || !Factors.fit(context.device as GPUDevice, n, k + 1)) return undefined;
  const factors = new Factors(context, n, k + 1, isDefinite(plan));
  return refine(factors, plan, run).finally(() => factors.dispose());
}
