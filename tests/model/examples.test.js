// The examples on real weights, beside ONNX Runtime and PyTorch. REFERENCE_PYTHON must have those and transformers.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { MINILM, MINILM_ONNX, MODEL_FILES, SMOLLM } from "../../examples/model/repositories.ts";
import { buildDemo, buildExamples } from "../../scripts/build/pages.ts";
import { ensureModel, MODELS } from "../../scripts/model.ts";
import { runExample, waitForText } from "../package/browser.js";
import { openDemo } from "../package/demo.js";
import { mockHub } from "../package/hub.js";

await buildExamples();
await ensureModel(MINILM);
await ensureModel(SMOLLM, [...MODEL_FILES, "config.json"]);
await ensureModel(MINILM_ONNX, ["onnx/model.onnx", "config.json", "tokenizer.json", "tokenizer_config.json"]);

const known = {};
function reference(task, repository, given) {
  const args = ["tests/model/reference.py", task, `${MODELS}/${repository}`, JSON.stringify(given)];
  known[task] ??= JSON.parse(
    execFileSync(process.env.REFERENCE_PYTHON ?? "python3", args, { encoding: "utf8", stdio: "pipe" }),
  );
  return known[task];
}

for (const backend of ["cpu", "webgpu"]) {
  test(`sentence embeddings are within 1e-4 of ONNX Runtime's, and the saved index is searched (${backend})`, async (t) => {
    const { texts, embeddings, lines } = await runExample(t, "sentences", backend, { "/models/": MODELS });
    const expected = reference("embed", MINILM_ONNX, texts);
    const error = Math.max(...expected.map((value, index) => Math.abs(value - embeddings[index])));
    t.diagnostic(`the largest difference is ${error}`);
    assert(embeddings.length === 5 * 384 && error < 1e-4);
    assert.match(lines[0], /2040 bytes/);
    assert.match(lines[1], /^0\.\d\d Our puppy/);
    assert.doesNotMatch(lines.join(), /cat/);
  });

  test(`an index of bits and bytes is searched, changed, saved and reopened (${backend})`, async (t) => {
    const { lines } = await runExample(t, "compact", backend, { "/models/": MODELS });
    assert.deepEqual(lines, [
      `Nearest, on ${backend}: The cat sleeps on the windowsill.`,
      "Saved 4 sentences in 192 bytes of bits and 1536 of bytes.",
      "Nearest now: Our puppy naps in the sun.",
    ]);
  });
}

// On the CPU alone: a software GPU takes minutes over it. The benchmark compares a real GPU's tokens with the CPU's.
test("the first 20 generated tokens equal PyTorch's", async (t) => {
  const { text, answers, lines } = await runExample(t, "generate", "cpu", { "/models/": MODELS });
  t.diagnostic(lines.join(" "));
  const expected = reference("generate", SMOLLM, text);
  assert.equal(expected.length, 20);
  assert.deepEqual(answers[0].slice(0, 20), expected);
  assert.deepEqual(answers[1].slice(0, 4), expected.slice(0, 4));
});

test("the demo finds sentences by their meaning", async (t) => {
  await buildDemo();
  const page = await openDemo(t, "cpu");
  await mockHub(
    t,
    page,
    Object.fromEntries(MODEL_FILES.map((name) => [name, readFileSync(`${MODELS}/${MINILM}/${name}`)])),
  );
  await page.click("#load");
  await waitForText(page, "#matches li:first-child", "fish soup");
  await page.fill("#query", "How much was the trip?");
  await waitForText(page, "#matches li:first-child", "forty euros");
});
