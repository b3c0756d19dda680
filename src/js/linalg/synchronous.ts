// Runs a plan at once, on this thread.

import { TilemulError } from "../error.js";
import { copyPart, inWholeBatch, partOf, partSize } from "./batch.js";
import { jobsToKeep, type Stored } from "./factors.js";
import { allocate, worded } from "./failures.js";
import type { Job } from "./instance.js";
import { immediate } from "./module.js";
import { checkRead } from "./operand.js";
import type { Plan, Shape } from "./plan.js";
import { outputOf, resultOf } from "./results.js";
import { type Name, optionsOf, RULES } from "./rules.js";
import type { Linalg } from "./types.js";

/** Only a job of more work than this can have made the instance large. */
const MOST_UNTRIMMED = 2 ** 20;

function keep(factors: Stored): void {
  const [question, job] = jobsToKeep(factors);
  immediate.runJob(question);
  if (immediate.viewOfOutput(0, 1)[0]) return;
  for (const [index, list] of factors.lists.entries()) immediate.setInput(index, list);
  immediate.runJob(job);
}

function runPart({ inputs }: Plan, job: Job, first: number, count: number): void {
  let index = 0;
  for (const input of inputs) {
    const at = immediate.input(index, job.inputs[index++] as number);
    copyPart(input, first, count, immediate.values, at);
  }
  immediate.runJob(job);
}

function outputsOfBatch(plan: Plan, batch: number): unknown[] {
  const sizes = plan.job.outputs;
  const results = sizes.map((values) => allocate(values * batch));
  for (let first = 0, size = partSize(plan, 1); first < batch; first += size) {
    const count = Math.min(size, batch - first);
    try {
      runPart(plan, partOf(plan, count), first, count);
    } catch (error) {
      throw inWholeBatch(error, first);
    }
    for (const [index, values] of sizes.entries())
      results[index]?.set(immediate.viewOfOutput(index, values * count), values * first);
  }
  return plan.shapes.map((shape, index) => resultOf(plan.isDense, [batch, ...shape], results[index] as Float64Array));
}

export function runNow(name: Name, plan: Plan): unknown {
  const { job, shapes, batch, factors, result } = plan;
  try {
    if (batch !== undefined) return result(outputsOfBatch(plan, batch));
    if (factors) keep(factors);
    if (shapes.length > 0) runPart(plan, job, 0, 1);
    const outputs = new Array<unknown>(shapes.length);
    for (let index = 0; index < shapes.length; index++) {
      const at = immediate.output(index);
      outputs[index] = outputOf(plan.isDense, shapes[index] as Shape, immediate.values, at);
    }
    return result(outputs);
  } catch (error) {
    throw worded(error, name, plan.inputs);
  } finally {
    if (plan.work > MOST_UNTRIMMED) immediate.trim();
  }
}

export function synchronousTwins(): Linalg {
  const twins = (Object.keys(RULES) as Name[]).map((name) => {
    const rule = RULES[name];
    const twin = (...args: unknown[]) => {
      const plan = rule.plan(optionsOf(name, rule, args, []), args[0], args[1]);
      if (plan.isStreamed)
        throw new TilemulError("TOO_LARGE", `${name}: data of over 2^26 values needs the asynchronous ${name}`);
      for (const input of plan.inputs) checkRead(input);
      return runNow(name, plan);
    };
    return [name, twin];
  });
  return Object.fromEntries(twins);
}
