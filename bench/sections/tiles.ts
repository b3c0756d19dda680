import { context, upload } from "../libraries/tilemul.js";
import { meter } from "../meter.js";
import { type Cells, post } from "../report.js";
import { wake } from "../timing.js";
import { cube, inputsFor, product } from "../work.js";
import { randomProducts } from "./peers.js";

const REPEATS = 8;

/** Every kernel and some splits of k, to fit the constants in src/plan/choice.rs to. The tests check the results. */
export async function tiles(): Promise<void> {
  const gpu = await context();
  const tune = (settings: object): string[] => Reflect.get(gpu, Symbol.for("tilemul.tune")).call(gpu, settings);
  for (const work of [...[256, 512, 1024, 2048].map(cube), product(128, 768, 3072), ...randomProducts(90, 2)]) {
    const { m, k, n, batch } = work;
    const [a, b] = await upload(work, inputsFor(work));
    const run = (count: number) => {
      for (let done = 0; done < count; done++) a.matmul(b).dispose();
      return gpu.sync();
    };
    const time = async () => (await run(1).then(() => meter(() => run(REPEATS)))) / REPEATS;
    const cells: Cells = {};
    const family = Math.min(m, n) <= 4 ? "thin" : "tiled";
    const kernels = tune({}).filter((name) => name.startsWith(family) || (name === "simple" && k < 200));
    await wake(100);
    cells[`chosen: ${gpu.explain({ m, k, n, batch }).kernel}`] = await time();
    for (const kernel of kernels) {
      await wake(5);
      for (const splits of [1, 2, 3, 4, 8, 16, 64]) {
        if (splits > 1 && (k / splits < 48 || batch * m * n * splits > 1e7 || kernel === "simple")) break;
        tune({ kernel, splits });
        cells[`${kernel}/${splits}`] = await time();
      }
    }
    for (const tensor of [a, b]) tensor.dispose();
    await post({ table: "", label: `${batch},${m},${k},${n}`, cells });
  }
}
