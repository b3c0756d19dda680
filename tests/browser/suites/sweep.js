// A fault at the Nth call of each WebGPU method. Every result must be right or a fitting error, and the context
// must work afterwards.

import { operands } from "../cases.js";
import { METHODS, patch } from "../devices.js";
import { assert, createContext, isThorough, TilemulError, test, traits, tune } from "../harness.js";
import { checkRead, queueProgram } from "../programs.js";
import { generator, product } from "../reference.js";

/** The methods that each applies to, and what it does in place of one. */
const FAULTS = {
  "a throw": [
    /./,
    (original, _, name) => {
      // A scope that stayed open would swallow the errors of later tests.
      if (name === "popErrorScope") original().catch(() => {});
      throw new Error("injected");
    },
  ],
  "a loss": [
    /./,
    (original, device) => {
      device.destroy();
      return original();
    },
  ],
  "a rejection": [/Async|WorkDone/, () => Promise.reject(new Error("injected"))],
  "a dropped submit": [/submit/, () => {}],
};

const SIZES = { m: 17_000, k: 4, n: 4 };
const [A, B] = operands(generator(1), SIZES);
const PRODUCT = product(A, B, SIZES);

/** A call on arrays that goes through mapped buffers, many small submits, and a program. */
async function scenario(context, seed, mayFail) {
  const judge = ([read, expected]) =>
    read.then(
      (actual) => checkRead(actual, expected, `program ${seed}`),
      (error) => assert(error instanceof TilemulError && mayFail.includes(error.code), error.stack),
    );
  let sum = context.zeros([1]);
  for (let step = 0; step < 9; step++) {
    sum = sum.add(1);
    await null;
  }
  const checks = [[sum.read(), [9]], ...queueProgram(context, seed, 6), [context.matmul(A, B, SIZES), PRODUCT]];
  await Promise.all(checks.map(judge));
}

/** Gives the number of calls, of which number `nth` meets the fault. */
async function runWith([owner, name], fault, nth, seed) {
  const context = await createContext({ backend: "webgpu" });
  tune(context, {});
  const { device } = context;
  let calls = 0;
  const restore = patch(owner, name, (original, ...args) => {
    const isIdle = name === "submit" && args[0].length === 0;
    return !isIdle && calls++ === nth ? FAULTS[fault][1](() => original(...args), device, name) : original(...args);
  });
  try {
    await scenario(context, seed, fault === "a loss" ? ["DEVICE_LOST"] : nth >= 0 ? ["GPU_ERROR"] : []);
    restore();
    if (nth < 0) return calls;
    await context.sync();
    await scenario(context, seed, []);
  } catch (error) {
    throw new Error(`at call ${nth} of ${name}: ${error.message}`);
  } finally {
    restore();
    context.dispose();
  }
}

const counts = {};

for (const [index, [fault, [applies]]] of Object.entries(FAULTS).entries()) {
  test(`${fault} at the Nth call of each method`, async () => {
    const random = generator(traits.has("long") ? 100 + index : index);
    // Each run compiles anew. So a quick sweep takes a sixth of the methods.
    const all = METHODS.filter(([, name]) => applies.test(name));
    const methods = all.filter((_, at) => isThorough || all.length < 5 || at % 6 === 3 * index);
    const tries = Math.ceil((isThorough ? 8 : 2) / methods.length);
    for (const method of methods) {
      // The programs of a real GPU reach every operation.
      const seed = random.int(0, traits.has("real-gpu") ? 30 : 1);
      counts[`${seed} ${method[1]}`] ??= await runWith(method, fault, -1, seed);
      for (let done = 0; done < tries; done++)
        await runWith(method, fault, random.int(0, counts[`${seed} ${method[1]}`] - 1), seed);
    }
  });
}
