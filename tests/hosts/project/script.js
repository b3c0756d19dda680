import { createContext } from "tilemul";
import { example } from "./example.js";

const context = await createContext();
console.log(`${await example("auto")} | ${await context.tensor([1, 2], [2]).mul(2).read()}`);
