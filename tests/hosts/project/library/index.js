import { createContext } from "tilemul";
import wasm from "tilemul/tilemul.wasm?url";

export async function twice(values) {
  return (await createContext({ backend: "cpu", wasm })).add(values, values);
}
