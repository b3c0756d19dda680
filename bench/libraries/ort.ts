import type { InferenceSession, Tensor } from "onnxruntime-web";
import { type Floats, type Pair, type Product, shapesOf, type Work } from "../work.js";
import type { Backend, Library, Resident } from "./library.js";
import { constant, model, node } from "./onnx-model.js";

export async function runtime(backend: Backend) {
  const ort = await (backend === "cpu" ? import("onnxruntime-web/wasm") : import("onnxruntime-web/webgpu"));
  const file = `/peers/ort-wasm-simd-threaded${backend === "cpu" ? "" : ".asyncify"}`;
  ort.env.wasm.numThreads = backend === "cpu" ? navigator.hardwareConcurrency : 1;
  ort.env.wasm.wasmPaths = { wasm: `${file}.wasm`, mjs: ort.env.wasm.numThreads > 1 ? `${file}.mjs` : undefined };
  const executionProviders = [backend === "cpu" ? "wasm" : "webgpu"];
  async function upload(values: Floats, dims: number[]): Promise<Tensor> {
    const device = (await ort.env.webgpu.device) as GPUDevice;
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST | GPUBufferUsage.COPY_SRC;
    const buffer = device.createBuffer({ size: Math.ceil(values.byteLength / 16) * 16, usage });
    for (let at = 0; at < values.length; at += 1 << 22)
      device.queue.writeBuffer(buffer, at * 4, values.subarray(at, at + (1 << 22)));
    return ort.Tensor.fromGpuBuffer(buffer, { dataType: "float32", dims, dispose: () => buffer.destroy() });
  }

  return { ort, executionProviders, upload };
}

/** x · Wᵀ by `MatMulNBits`, from the bytes of q4_0 or q8_0 weights. `rounds` allows 8-bit activations. */
export async function blockProduct(
  backend: Backend,
  { m, k, n }: Product,
  x: Floats,
  bytes: Uint8Array,
  rounds: boolean,
): Promise<Resident> {
  const { ort, executionProviders, upload } = await runtime(backend);
  const [blocks, size] = [(n * k) / 32, bytes.length / ((n * k) / 32) - 2];
  const [codes, scales, view] = [new Uint8Array(blocks * size), new Float32Array(blocks), new DataView(bytes.buffer)];
  for (let block = 0; block < blocks; block++) {
    scales[block] = view.getFloat16(block * (size + 2), true);
    const byte = (at: number) => view.getUint8(block * (size + 2) + 2 + at);
    // ORT's codes are unsigned, and neighbours share a byte.
    const nibble = (at: number) => (byte(at % 16) >> (at < 16 ? 0 : 4)) & 15;
    for (let at = 0; at < size; at++)
      codes[block * size + at] = size === 32 ? byte(at) ^ 128 : nibble(2 * at) + 16 * nibble(2 * at + 1);
  }
  const attributes = { K: k, N: n, bits: size / 4, block_size: 32, accuracy_level: rounds ? 4 : 0 };
  const parts = [
    node("com.microsoft:MatMulNBits", ["a", "codes", "scales"], ["c"], attributes),
    constant("codes", [n, k / 32, size], codes),
    constant("scales", [blocks], scales),
  ];
  const preferredOutputLocation = backend === "cpu" ? "cpu" : "gpu-buffer";
  const session = await ort.InferenceSession.create(model(parts, [[m, k]], "floats"), {
    executionProviders,
    preferredOutputLocation,
  });
  return residentOf(session, { a: backend === "cpu" ? new ort.Tensor(x, [m, k]) : await upload(x, [m, k]) });
}

function residentOf(session: InferenceSession, inputs: Record<string, Tensor>): Resident {
  let result: Tensor | undefined;
  return {
    async run() {
      result?.dispose();
      result = (await session.run(inputs)).c;
    },
    read: () => (result as Tensor).getData() as Promise<Floats>,
    dispose() {
      for (const tensor of [...Object.values(inputs), result]) tensor?.dispose();
      return session.release();
    },
  };
}

export async function open(backend: Backend): Promise<Library> {
  const { ort, executionProviders, upload } = await runtime(backend);

  const sessionFor = (work: Work, preferredOutputLocation: "cpu" | "gpu-buffer") => {
    const graph = model([node(work.kind === "add" ? "Add" : "MatMul", ["a", "b"], ["c"])], shapesOf(work), "floats");
    return ort.InferenceSession.create(graph, { executionProviders, preferredOutputLocation });
  };

  return {
    async roundTrip(work) {
      const session = await sessionFor(work, "cpu");
      return async (inputs) => {
        const [a, b] = shapesOf(work).map(
          (shape, index) => new ort.Tensor(inputs[index] as Floats, shape),
        ) as Pair<Tensor>;
        return (await session.run({ a, b })).c?.data as Floats;
      };
    },
    async resident(work, inputs) {
      const session = await sessionFor(work, "gpu-buffer");
      const [a, b] = (await Promise.all(
        shapesOf(work).map((shape, index) => upload(inputs[index] as Floats, shape)),
      )) as Pair<Tensor>;
      return residentOf(session, { a, b });
    },
    async index({ rows, width, queries, k }, values) {
      const shape = queries === 1 ? [width] : [queries, width];
      const scores =
        queries === 1 ? node("MatMul", ["b", "a"], ["scores"]) : node("Gemm", ["a", "b"], ["scores"], { transB: 1 });
      const graph = model(
        [scores, node("TopK", ["scores", "k"], ["best", "c"]), constant("k", [1], BigInt64Array.of(BigInt(k)))],
        [shape, [rows, width]],
        "indices",
      );
      const session = await ort.InferenceSession.create(graph, { executionProviders });
      const b = await upload(values, [rows, width]);
      return {
        search: async (given) => (await session.run({ a: new ort.Tensor(given, shape), b })).c?.data as BigInt64Array,
        dispose() {
          b.dispose();
          return session.release();
        },
      };
    },
  };
}
