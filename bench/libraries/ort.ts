import type { Tensor } from "onnxruntime-web";
import { type Floats, type Pair, shapesOf, type Work } from "../work.js";
import type { Backend, Library } from "./library.js";
import { integers, model, node } from "./onnx-model.js";

export async function open(backend: Backend): Promise<Library> {
  const ort = await (backend === "cpu" ? import("onnxruntime-web/wasm") : import("onnxruntime-web/webgpu"));
  ort.env.wasm.numThreads = 1;
  ort.env.wasm.wasmPaths = { wasm: `/peers/ort-wasm-simd-threaded${backend === "cpu" ? "" : ".asyncify"}.wasm` };
  const executionProviders = [backend === "cpu" ? "wasm" : "webgpu"];

  const sessionFor = (work: Work, preferredOutputLocation: "cpu" | "gpu-buffer") => {
    const graph = model([node(work.kind === "add" ? "Add" : "MatMul", ["a", "b"], ["c"])], shapesOf(work), "floats");
    return ort.InferenceSession.create(graph, { executionProviders, preferredOutputLocation });
  };

  async function upload(values: Floats, dims: number[]): Promise<Tensor> {
    const device = (await ort.env.webgpu.device) as GPUDevice;
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST | GPUBufferUsage.COPY_SRC;
    const buffer = device.createBuffer({ size: Math.ceil(values.byteLength / 16) * 16, usage });
    for (let at = 0; at < values.length; at += 1 << 22)
      device.queue.writeBuffer(buffer, at * 4, values.subarray(at, at + (1 << 22)));
    return ort.Tensor.fromGpuBuffer(buffer, { dataType: "float32", dims, dispose: () => buffer.destroy() });
  }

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
      let result: Tensor | undefined;
      return {
        async run() {
          result?.dispose();
          result = (await session.run({ a, b })).c;
        },
        read: () => (result as Tensor).getData() as Promise<Floats>,
        dispose() {
          for (const tensor of [a, b, result]) tensor?.dispose();
          return session.release();
        },
      };
    },
    async index({ rows, width, queries, k }, values) {
      const shape = queries === 1 ? [width] : [queries, width];
      const scores =
        queries === 1 ? node("MatMul", ["b", "a"], ["scores"]) : node("Gemm", ["a", "b"], ["scores"], { transB: 1 });
      const graph = model(
        [scores, node("TopK", ["scores", "k"], ["best", "c"]), integers("k", [k])],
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
