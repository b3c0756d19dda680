// Runs a plan at once, on this thread.

import { errorOf } from "./failures.js";
import { immediate } from "./module.js";
import { copyBlock, type Operand } from "./operand.js";
import { countOf, type Name, optionsOf, type Plan, RULES } from "./plans.js";
import { outputOf } from "./results.js";
import type { Linalg } from "./types.js";

/** Only a job of more values than this can have made the instance large. */
const MOST_UNTRIMMED = 2 ** 16;

export function runNow(name: Name, { job, inputs, shapes, result }: Plan): unknown {
  try {
    const refusal = immediate.reserve(job);
    if (refusal) throw errorOf(refusal, name, inputs);
    let at = job.outputs;
    for (const input of inputs) {
      copyBlock(input, 0, input.rows, 0, input.columns, immediate.values, at);
      at += input.rows * input.columns;
    }
    const failure = immediate.run(job);
    if (failure) throw errorOf(failure, name, inputs);
    const outputs: unknown[] = [];
    at = 0;
    for (const shape of shapes) {
      outputs.push(outputOf(inputs[0] as Operand, shape, immediate.values, at));
      at += countOf(shape);
    }
    return result(outputs);
  } finally {
    if (job.inputs + job.outputs > MOST_UNTRIMMED) immediate.trim();
  }
}

export function synchronousTwins(): Linalg {
  const twins = (Object.keys(RULES) as Name[]).map((name) => {
    const rule = RULES[name];
    return [name, (...args: unknown[]) => runNow(name, rule.plan(optionsOf(name, rule, args, []), args[0], args[1]))];
  });
  return Object.fromEntries(twins);
}
