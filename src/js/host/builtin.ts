/** A module of Node, Deno or Bun. An import of one would trouble bundlers. */
export function builtin<Module>(name: string): Module | undefined {
  return (globalThis as { process?: { getBuiltinModule?(name: string): Module } }).process?.getBuiltinModule?.(name);
}
