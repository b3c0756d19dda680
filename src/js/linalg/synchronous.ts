// Runs a plan at once, on this thread.

import { worded } from "./failures.js";
import { immediate } from "./module.js";
import { copyBlock, type Operand } from "./operand.js";
import { type Name, optionsOf, type Plan, RULES } from "./plans.js";
import { outputOf } from "./results.js";
import type { Linalg } from "./types.js";

/** Only a job of more work than this can have made the instance large. */
const MOST_UNTRIMMED = 2 ** 20;

export function runNow(name: Name, { job, inputs, shapes, work, result }: Plan): unknown {
  try {
    let index = 0;
    for (const input of inputs) {
      const at = immediate.input(index++, input.rows * input.columns);
      copyBlock(input, 0, input.rows, 0, input.columns, immediate.values, at);
    }
    immediate.run(job.routine, job.numbers);
    const outputs: unknown[] = [];
    for (const shape of shapes) {
      const at = immediate.output(outputs.length);
      outputs.push(outputOf(inputs[0] as Operand, shape, immediate.values, at));
    }
    return result(outputs);
  } catch (error) {
    throw worded(error, name, inputs);
  } finally {
    if (work > MOST_UNTRIMMED) immediate.trim();
  }
}

export function synchronousTwins(): Linalg {
  const twins = (Object.keys(RULES) as Name[]).map((name) => {
    const rule = RULES[name];
    return [name, (...args: unknown[]) => runNow(name, rule.plan(optionsOf(name, rule, args, []), args[0], args[1]))];
  });
  return Object.fromEntries(twins);
}
