/** @jest-environment jsdom */

import { TextDecoder, TextEncoder } from "node:util";
import { expect, test } from "@jest/globals";
import { add } from "tilemul";

test("a call names the globals that jsdom lacks, and works once they are there", async () => {
  await expect(add([1], [2])).rejects.toThrow(/lacks TextDecoder and TextEncoder/);
  Object.assign(globalThis, { TextDecoder, TextEncoder });
  expect([...(await add([1], [2]))]).toEqual([3]);
});
