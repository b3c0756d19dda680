import * as tf from "@tensorflow/tfjs-core";
import { type Floats, type Pair, shapesOf, type Work } from "../work.js";
import type { Backend, Library, Resident } from "./library.js";

function upload(work: Work, inputs: Pair<Floats>): Pair<tf.Tensor> {
  return shapesOf(work).map((shape, index) => tf.tensor(inputs[index] as Floats, shape)) as Pair<tf.Tensor>;
}

const compute = (work: Work, [a, b]: Pair<tf.Tensor>): tf.Tensor =>
  work.kind === "add" ? tf.add(a, b) : tf.matMul(a, b);

function residentOf(operands: Pair<tf.Tensor>, run: (operands: Pair<tf.Tensor>) => tf.Tensor): Resident {
  let result: tf.Tensor | undefined;
  return {
    run() {
      result?.dispose();
      result = run(operands);
    },
    read: () => (result as tf.Tensor).data() as Promise<Floats>,
    dispose: () => tf.dispose([operands, result]),
  };
}

export function chain(values: Floats, shared: Floats): Resident {
  return residentOf(
    [tf.tensor(values, [values.length / shared.length, shared.length]), tf.tensor(shared)],
    ([x, row]) => tf.tidy(() => tf.mul(tf.tanh(tf.add(tf.div(tf.mul(tf.sub(x, row), x), 3), 1)), row)),
  );
}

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
    resident: async (work, inputs) => residentOf(upload(work, inputs), (operands) => compute(work, operands)),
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
