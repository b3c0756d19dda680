import { checkRandomArrays, checkRandomElementwise, checkRandomTensors } from "../cases.js";
import { onEachBackend, traits } from "../harness.js";
import { generator } from "../reference.js";

const PROPERTIES = {
  "products of arrays": checkRandomArrays,
  "products of tensors": checkRandomTensors,
  "arithmetic and transposes": checkRandomElementwise,
};

for (const [name, check] of Object.entries(PROPERTIES)) {
  onEachBackend(`${name} match f64 for random shapes and options`, async (context, backend) => {
    // Nearly every case is a new shader, which an emulated GPU takes its time over.
    const cases = backend === "cpu" || traits.has("real-gpu") ? 250 : 50;
    for (let seed = 0; seed < cases; seed++) await check(context, generator(seed), 80);
  });
}
