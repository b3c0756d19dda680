import { defaultDevice, init, jit, lax, numpy as np } from "@jax-js/jax";
import { type Floats, type Pair, shapesOf, type Work } from "../work.js";
import type { Backend, Library } from "./library.js";

function upload(work: Work, inputs: Pair<Floats>): Pair<np.Array> {
  return shapesOf(work).map((shape, index) => np.array(inputs[index] as Floats, { shape })) as Pair<np.Array>;
}

const COMPILED = {
  add: jit((a: np.Array, b: np.Array) => np.add(a, b)),
  matmul: jit((a: np.Array, b: np.Array) => np.matmul(a, b)),
};

export async function open(backend: Backend): Promise<Library> {
  const device = backend === "cpu" ? "wasm" : "webgpu";
  if (!(await init(device)).includes(device)) throw new Error("jax-js has no such backend");
  defaultDevice(device);
  return {
    roundTrip: async (work) => (inputs) => COMPILED[work.kind](...upload(work, inputs)).data() as Promise<Floats>,
    async resident(work, inputs) {
      const [a, b] = upload(work, inputs);
      let result: np.Array | undefined;
      return {
        run() {
          result?.dispose();
          result = COMPILED[work.kind](a.ref, b.ref);
          // Nothing is dispatched until it is asked for.
          return result.blockUntilReady();
        },
        read: () => (result as np.Array).ref.data() as Promise<Floats>,
        dispose() {
          for (const array of [a, b, result]) array?.dispose();
        },
      };
    },
    async index({ rows, width, queries, k }, values) {
      const table = np.array(values, { shape: [rows, width] });
      const best = jit((given: np.Array, table: np.Array) => {
        const [scores, indices] = lax.topK(np.matmul(given, table.transpose()), k);
        scores.dispose();
        return indices;
      });
      return {
        search: (given) => best(np.array(given, { shape: [queries, width] }), table.ref).data(),
        dispose: () => table.dispose(),
      };
    },
  };
}
