import { type Context, createContext } from "tilemul";
import { startCalculator } from "./calculate/calculator.js";
import { byId, messageOf } from "./dom.js";
import { startRace } from "./race/race.js";
import { startSearch } from "./search/search.js";

function describe({ adapter, backend, fallbackReason = "" }: Context["info"]): string {
  if (backend === "webgpu") {
    const name = [adapter?.vendor, adapter?.architecture, adapter?.description].filter(Boolean).join(" ");
    return `Using WebGPU on ${name || "an adapter that the browser does not name"}.`;
  }
  const advice = navigator.gpu
    ? "turn on hardware acceleration in the browser's settings and update the graphics driver"
    : "open this page over HTTPS in a current Chrome, Edge, Safari or Firefox";
  return `Using wasm SIMD, because ${fallbackReason}. To use the GPU, ${advice}.`;
}

const status = byId("adapter");
const context = createContext();
context.then(
  ({ info }) => {
    status.textContent = describe(info);
    status.classList.toggle("gpu", info.backend === "webgpu");
  },
  (error) => {
    status.textContent = `tilemul could not start: ${messageOf(error)}`;
  },
);
startCalculator(context);
startRace();
startSearch(context);
