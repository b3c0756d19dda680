import { createContext } from "tilemul";

const context = await createContext({ wasm: new URL("x:"), device: undefined as GPUDevice | undefined });
const tensor = context.zeros([1]);
context.device?.queue.writeBuffer(tensor.gpuBuffer().buffer, 0, await tensor.read());
await context.add([1], [2], { signal: AbortSignal.timeout(1) });

// @ts-expect-error A device is no adapter.
await createContext({ device: await navigator.gpu.requestAdapter() });
