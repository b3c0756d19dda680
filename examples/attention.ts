// The first multi-head attention of all-MiniLM-L6-v2, with its real weights, in one submit.

import { createContext, type Tensor } from "tilemul";
import { ensureAgreement, linear, type Matrix, print, toMatrix } from "./check.js";
import { EMBEDDINGS, openModel, rowsOf, WIDTH } from "./model/minilm.js";

const [HEADS, HEAD_WIDTH] = [12, 32];
const SCALE = 1 / Math.sqrt(HEAD_WIDTH);

const { weights, vocabulary } = await openModel();
const words = "[CLS] the quick brown fox jumps over the lazy dog . [SEP]".split(" ");
const valuesOf = async (name: string) => (await weights(name)).values;
const layerOf = async (name: string) => ({
  weight: await valuesOf(`${name}.weight`),
  bias: await valuesOf(`${name}.bias`),
});
const attention = (name: string) => layerOf(`encoder.layer.0.attention.${name}`);
const [query, key, value] = [await attention("self.query"), await attention("self.key"), await attention("self.value")];
const output = await attention("output.dense");
type Layer = typeof output;

using context = await createContext({ backend: "webgpu" });

// The layer's input is the layer norm of word, position and segment embeddings: unit length, times √width.
const embedded = rowsOf(
  await valuesOf(EMBEDDINGS),
  words.map((word) => vocabulary.indexOf(word)),
);
const positions = (await valuesOf("embeddings.position_embeddings.weight")).subarray(0, embedded.length);
const segment = (await valuesOf("embeddings.token_type_embeddings.weight")).subarray(0, WIDTH);
const norm = await layerOf("embeddings.LayerNorm");
const x = context.scope(() => {
  const [rows, row] = [
    (values: Float32Array) => context.tensor(values, [words.length, WIDTH]),
    (values: Float32Array) => context.tensor(values, [WIDTH]),
  ];
  const sum = rows(embedded).add(rows(positions)).add(row(segment));
  const centred = sum.add(sum.matmul(context.zeros([WIDTH, 1]).add(-1 / WIDTH)));
  return centred.normalize().mul(Math.sqrt(WIDTH)).mul(row(norm.weight)).add(row(norm.bias));
});
const input = toMatrix(await x.read(), WIDTH);

const result = await context.scope(() => {
  const project = (rows: Tensor, { weight, bias }: Layer) =>
    rows.matmul(context.tensor(weight, [WIDTH, WIDTH]), { transposeB: true, bias: context.tensor(bias, [WIDTH]) });
  const heads = (layer: Layer) => project(x, layer).reshape([words.length, HEADS, HEAD_WIDTH]).transpose([1, 0, 2]);

  const attended = heads(query).matmul(heads(key), { transposeB: true, alpha: SCALE }).softmax().matmul(heads(value));
  return project(attended.transpose([1, 0, 2]).reshape([words.length, WIDTH]), output).read();
});
print(`${HEADS} heads over "${words.join(" ")}", on WebGPU.`);

const apply = (rows: Matrix, { weight, bias }: Layer) => linear(rows, toMatrix(weight, WIDTH), bias);
const byHead = Array.from({ length: HEADS }, (_, head) => {
  const part = (layer: Layer) =>
    apply(input, layer).map((row) => row.slice(head * HEAD_WIDTH, (head + 1) * HEAD_WIDTH));
  const shares = linear(part(query), part(key)).map((scores) => {
    const powers = scores.map((score) => Math.exp(score * SCALE));
    return powers.map((power) => power / powers.reduce((sum, other) => sum + other));
  });
  const values = part(value);
  return linear(
    shares,
    Array.from({ length: HEAD_WIDTH }, (_, col) => values.map((row) => row[col] as number)),
  );
});
ensureAgreement(
  result,
  apply(
    words.map((_, row) => byHead.flatMap((head) => head[row] ?? [])),
    output,
  ),
);
