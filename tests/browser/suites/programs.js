import { limitedContext } from "../devices.js";
import { BACKENDS, needs, onEachBackend, test, traits } from "../harness.js";
import { checkPlanningKeepsBits, checkProgram } from "../programs.js";

/** Most steps are a new shader, which an emulated GPU takes its time over. */
const PROGRAMS = (traits.has("real-gpu") ? 20 : 2) * (traits.has("long") ? 6 : 1);
const FIRST = traits.has("long") ? 1000 : 0;

onEachBackend(
  "random programs match an f64 model, with the same bits planned as step by step",
  async (context, backend) => {
    const programs = backend === "cpu" ? 90 * PROGRAMS : PROGRAMS;
    for (let seed = 0; seed < programs; seed++) await checkPlanningKeepsBits(context, FIRST + seed);
  },
);

needs("WebGPU", BACKENDS.includes("webgpu"), () => {
  test("random programs match an f64 model on a device with tiny limits", async () => {
    const limits = { maxBufferSize: 1 << 20, maxStorageBufferBindingSize: 4096, maxComputeWorkgroupsPerDimension: 5 };
    const context = await limitedContext(limits);
    for (let seed = 0; seed < PROGRAMS; seed++) await checkProgram(context, FIRST + 500 + seed);
  });
});
