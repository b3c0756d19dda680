import { buildSuites } from "./build/bundle.js";

await buildSuites();
