// Multiplies real word embeddings by the first feed-forward weights of all-MiniLM-L6-v2.

import { matmul } from "tilemul";
import { ensureAgreement, linear, print, toMatrix } from "./check.js";
import { EMBEDDINGS, openModel, WIDTH } from "./model/minilm.js";

const { weights } = await openModel();
const words = (await weights(EMBEDDINGS)).values.subarray(2000 * WIDTH, 2128 * WIDTH);
const layer = (await weights("encoder.layer.0.intermediate.dense.weight")).values;

// The weights are stored as outputs × inputs.
const result = await matmul(words, layer, { m: 128, k: WIDTH, n: 1536, transposeB: true, backend: "webgpu" });

print("128 × 384 word embeddings times 384 × 1536 weights, on WebGPU.");
ensureAgreement(result, linear(toMatrix(words, WIDTH), toMatrix(layer, WIDTH)));
