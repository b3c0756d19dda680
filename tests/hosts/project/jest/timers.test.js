import { expect, jest, test } from "@jest/globals";
import { matmul } from "tilemul";
import { matmul as inDoubles } from "tilemul/linalg";

// Long enough to yield to the event loop several times.
const ones = new Float32Array(900 * 900).fill(1);
const product = async () => (await matmul(ones, ones, { m: 900, k: 900, n: 900 })).at(-1);

test("a call settles under fake timers", async () => {
  jest.useFakeTimers();
  const a = { data: ones, shape: [900, 900] };
  expect((await inDoubles(a, a)).data.at(-1)).toBe(900);
  expect(await product()).toBe(900);
});

test("and so does the next, under real ones", async () => {
  jest.useRealTimers();
  expect(await product()).toBe(900);
});
