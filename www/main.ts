import { type Context, createContext, matmul } from "tilemul";
import { startCalculator } from "./calculate/calculator.js";
import { adapterName, byId, messageOf } from "./dom.js";
import { startRace } from "./race/race.js";
import { startSearch } from "./search/search.js";

function describe({ adapter, backend, fallbackReason = "", threads }: Context["info"]): string {
  if (backend === "webgpu") return `Using WebGPU on ${adapterName(adapter)}.`;
  const advice = navigator.gpu
    ? "turn on hardware acceleration in the browser's settings and update the graphics driver"
    : "open this page over HTTPS in a current Chrome, Edge, Safari or Firefox";
  const cores = threads > 1 ? `${threads} cores` : "one core";
  return `Using wasm SIMD on ${cores}, because ${fallbackReason}. To use the GPU, ${advice}.`;
}

const [status, context] = [byId("adapter"), createContext()];
Promise.all([
  context.then(({ info }) => {
    status.textContent = describe(info);
    status.classList.toggle("gpu", info.backend === "webgpu");
  }),
  matmul([1, 2, 3, 4], [5, 6, 7, 8], { m: 2, k: 2, n: 2 }).then((c) => {
    byId("first-result").textContent = `// [${c.join(", ")}], just computed here`;
  }),
]).catch((error) => {
  status.textContent = `tilemul could not start: ${messageOf(error)}`;
});

startCalculator(context);
startRace();
startSearch(context);
