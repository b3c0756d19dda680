// The page's one context, and the line that says where it runs.

import { type Context, createContext } from "tilemul";
import { adapterName, byId, messageOf } from "./dom.js";

function describe({ adapter, backend, fallbackReason = "", threads }: Context["info"]): string {
  if (backend === "webgpu") return `Using WebGPU on ${adapterName(adapter)}.`;
  const advice = navigator.gpu
    ? "turn on hardware acceleration in the browser's settings and update the graphics driver"
    : "open this page over HTTPS in a current Chrome, Edge, Safari or Firefox";
  const cores = threads > 1 ? `${threads} cores` : "one core";
  return `Using wasm SIMD on ${cores}, because ${fallbackReason}. To use the GPU, ${advice}.`;
}

let opening: Promise<Context> | undefined;

async function open(): Promise<Context> {
  const status = byId("adapter");
  try {
    const context = await createContext();
    status.textContent = describe(context.info);
    status.classList.toggle("gpu", context.info.backend === "webgpu");
    return context;
  } catch (error) {
    opening = undefined;
    status.textContent = messageOf(error);
    throw error;
  }
}

/** After a failure, the next call tries again. */
export function openContext(): Promise<Context> {
  opening ??= open();
  return opening;
}
