import * as tf from "@tensorflow/tfjs-core";
import { type Floats, type Pair, shapesOf, type Work } from "../work.js";
import type { Backend, Library } from "./library.js";

function upload(work: Work, inputs: Pair<Floats>): Pair<tf.Tensor> {
  return shapesOf(work).map((shape, index) => tf.tensor(inputs[index] as Floats, shape)) as Pair<tf.Tensor>;
}

const compute = (work: Work, [a, b]: Pair<tf.Tensor>): tf.Tensor =>
  work.kind === "add" ? tf.add(a, b) : tf.matMul(a, b);

export async function open(backend: Backend): Promise<Library> {
  if (backend === "cpu") (await import("@tensorflow/tfjs-backend-wasm")).setWasmPaths("/peers/");
  else await import("@tensorflow/tfjs-backend-webgpu");
  if (!(await tf.setBackend(backend === "cpu" ? "wasm" : "webgpu"))) throw new Error("TF.js has no such backend");
  return {
    roundTrip: async (work) => async (inputs) => {
      const result = tf.tidy(() => compute(work, upload(work, inputs)));
      const values = await result.data();
      result.dispose();
      return values as Floats;
    },
    async resident(work, inputs) {
      const operands = upload(work, inputs);
      let result: tf.Tensor | undefined;
      return {
        run() {
          result?.dispose();
          result = compute(work, operands);
        },
        read: () => (result as tf.Tensor).data() as Promise<Floats>,
        dispose: () => tf.dispose([operands, result]),
      };
    },
    async index({ rows, width, queries, k }, values) {
      const table = tf.tensor(values, [rows, width]);
      const scores = (given: Floats) =>
        queries === 1
          ? tf.reshape(tf.matMul(table, tf.tensor(given, [width, 1])), [1, rows])
          : tf.matMul(tf.tensor(given, [queries, width]), table, false, true);
      return {
        async search(given) {
          const best = tf.tidy(() => tf.topk(scores(given), k).indices);
          const indices = await best.data();
          best.dispose();
          return indices;
        },
        dispose: () => table.dispose(),
      };
    },
  };
}
