import { gpuModule } from "../loading/wasm.js";
import { DeviceManager } from "./device-manager.js";

/** The top-level functions and linear algebra share this one device. */
export const sharedDevices = /* @__PURE__ */ new DeviceManager(gpuModule);
