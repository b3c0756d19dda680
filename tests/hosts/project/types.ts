import { add, type Context, createContext, type MatmulOptions, matmul, type Tensor, TilemulError } from "tilemul";
import {
  type Dense,
  det,
  diag,
  eig,
  eigh,
  factor,
  lstsq,
  norm,
  add as plus,
  solve,
  svd,
  synchronous,
} from "tilemul/linalg";

const options: MatmulOptions = { m: 1, k: 1, n: 1, activation: "gelu" };
export const fresh: Float32Array<ArrayBuffer>[] = [
  await matmul([1], new Float16Array(1), { m: 1, k: 1, n: 1 }),
  await add([1], [2]),
];
export const given: Float32Array = await matmul([1], [1], {
  ...options,
  out: new Float32Array(new SharedArrayBuffer(4)),
});

using context: Context = await createContext({ powerPreference: "low-power" });
using tensor: Tensor = context.scope(() => context.zeros([1]).add(1));
export const values: Float32Array<ArrayBuffer> = await tensor.read();
export const lost = (error: unknown) => error instanceof TilemulError && error.code === "DEVICE_LOST";

const [rows, dense] = [
  [
    [2, 1],
    [1, 3],
  ],
  { data: new Float32Array(4), shape: [2, 2] },
];
export const vectors: number[][] = [await solve(rows, [4, 7]), (await svd(rows)).s, (await eig(rows)).values.im];
export const matrices: number[][][] = [await solve(rows, dense), (await synchronous()).inverse(rows)];
export const typed: Float64Array[] = [(await lstsq(dense, [1, 2])).x, (await svd(dense, { full: true })).u.data];
export const chained: Dense = await solve(await solve(dense, rows, { assume: "lower" }), rows);
export const factored: number[] = await solve(await factor(rows), plus([4, 7], 1));
export const numbers: number[] = [norm(diag(dense)), await det(tensor), (await lstsq(rows, [1, 2])).residual];
export const batched: number[][][] = (await eigh([rows, rows], { count: 1, b: dense })).vectors;
export const sizes: [number, number, number] = (await svd({ data: [1], shape: [1, 1, 1] })).u.shape;

// @ts-expect-error An integer array may hold bytes.
await add(new Uint8Array(1), [1]);
// @ts-expect-error There is no such option.
await matmul([1], [1], { m: 1, k: 1, n: 1, transposea: true });
