/**
 * Lets `using` call an object's `dispose`. A method with a computed name would do the same, but bundlers would then
 * keep its class in every page.
 */
export function allowUsing(target: { dispose(): void }): void {
  // Where `using` is not native, compilers look for the registered symbol.
  const key = Symbol.dispose ?? Symbol.for("Symbol.dispose");
  Object.defineProperty(target, key, { value: target.dispose, writable: true, configurable: true });
}
