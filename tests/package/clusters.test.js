import assert from "node:assert/strict";
import { test } from "node:test";
import { runExample } from "./browser.js";

for (const backend of ["cpu", "webgpu"]) {
  test(`the clusters example finds the towns and the neighbours (${backend})`, async (t) => {
    const { coordinates: points, centres, neighbours } = await runExample(t, "clusters", backend);
    assert(
      [40.71, -74, 40.79, -73.95, 40.65, -73.8].every((town, at) => Math.abs(town - centres[at]) < 0.005),
      `${centres}`,
    );
    for (let point = 0; point < 6000; point += 97) {
      const distance = (row) =>
        Math.hypot(points[2 * row] - points[2 * point], points[2 * row + 1] - points[2 * point + 1]);
      const nearest = Float64Array.from({ length: 6000 }, (_, row) => distance(row))
        .sort()
        .slice(0, 16);
      assert.deepEqual(
        Float64Array.from(neighbours.indices.slice(16 * point, 16 * point + 16), distance).sort(),
        nearest,
      );
    }
  });
}
