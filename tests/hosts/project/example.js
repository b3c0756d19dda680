import { add, matmul } from "tilemul";

export async function example(backend = "webgpu") {
  const c = await matmul(Float32Array.of(1, 2, 3, 4, 5, 6), Float32Array.of(7, 8, 9, 10, 11, 12), {
    m: 2,
    k: 3,
    n: 2,
    backend,
  });
  return `${c} ${await add(c, c, { backend })}`;
}
