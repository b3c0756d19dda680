import type { Backend, Library, Name } from "./library.js";

const MODULES = {
  tilemul: () => import("./tilemul.js"),
  "TF.js": () => import("./tfjs.js"),
  ORT: () => import("./ort.js"),
  "jax-js": () => import("./jax.js"),
};

const opened = new Map<Name, Promise<Library>>();

/** A page uses each library on one backend only. */
export function open(name: Name, backend: Backend = "webgpu"): Promise<Library> {
  const library = opened.get(name) ?? MODULES[name]().then((module) => module.open(backend));
  opened.set(name, library);
  return library;
}
