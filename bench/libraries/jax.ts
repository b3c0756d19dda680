import { defaultDevice, init, jit, lax, numpy as np } from "@jax-js/jax";
import { type Floats, type Pair, shapesOf, type Work } from "../work.js";
import type { Backend, Library, Resident } from "./library.js";

function upload(work: Work, inputs: Pair<Floats>): Pair<np.Array> {
  return shapesOf(work).map((shape, index) => np.array(inputs[index] as Floats, { shape })) as Pair<np.Array>;
}

const COMPILED = {
  add: jit((a: np.Array, b: np.Array) => np.add(a, b)),
  matmul: jit((a: np.Array, b: np.Array) => np.matmul(a, b)),
};

function residentOf([a, b]: Pair<np.Array>, compute: (a: np.Array, b: np.Array) => np.Array): Resident {
  let result: np.Array | undefined;
  return {
    run() {
      result?.dispose();
      result = compute(a.ref, b.ref);
      // Nothing is dispatched until it is asked for.
      return result.blockUntilReady();
    },
    read: () => (result as np.Array).ref.data() as Promise<Floats>,
    dispose() {
      for (const array of [a, b, result]) array?.dispose();
    },
  };
}

export function chain(values: Floats, shared: Floats): Resident {
  return residentOf(
    [np.array(values, { shape: [values.length / shared.length, shared.length] }), np.array(shared)],
    jit((x: np.Array, row: np.Array) => np.tanh(x.ref.sub(row.ref).mul(x).div(3).add(1)).mul(row)),
  );
}

export async function open(backend: Backend): Promise<Library> {
  const device = backend === "cpu" ? "wasm" : "webgpu";
  if (!(await init(device)).includes(device)) throw new Error("jax-js has no such backend");
  defaultDevice(device);
  return {
    roundTrip: async (work) => (inputs) => COMPILED[work.kind](...upload(work, inputs)).data() as Promise<Floats>,
    resident: async (work, inputs) => residentOf(upload(work, inputs), COMPILED[work.kind]),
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
