import { createContext, TilemulError } from "/package/dist/index.js";

export * from "/package/dist/index.js";

const query = new URLSearchParams(location.search);
export const traits = new Set(query.get("traits").split(","));
export const BACKENDS = traits.has("no-webgpu") ? ["cpu"] : ["webgpu", "cpu"];
/** A software GPU compiles so slowly that a quick run takes only a sample of the variants. */
export const isThorough = traits.has("long") || traits.has("real-gpu");
export const isFirefox = navigator.userAgent.includes("Firefox");
/** The package lacks that build if Rust lacked its target. */
export const hasThreads = (await fetch("/package/dist/tilemul-linalg-threads.wasm", { method: "HEAD" })).ok;
const TIMEOUT = 280_000;

let registered = [];
let lacks;
let cleanups = [];
const strays = [];
const contexts = {};

export function test(name, body) {
  registered.push({ name, body, lacks });
}

/** The tests that `register` adds are listed as left out, unless the environment has what they need. */
export function needs(what, isPresent, register) {
  lacks = isPresent ? undefined : what;
  register();
  lacks = undefined;
}

/** Tests share one context for each backend, since an emulated GPU compiles slowly. */
export function shared(backend) {
  contexts[backend] ??= open({ backend });
  return contexts[backend];
}

const hook = (context, settings) => context[Symbol.for("tilemul.tune")](settings);

/** Its tuner is paused, since it would go on working during later tests that count calls to WebGPU. */
async function open(options) {
  const context = await createContext(options);
  equal(context.info.backend, options.backend);
  hook(context, { paused: true });
  context.device?.addEventListener("uncapturederror", (event) => strays.push(event.error.message));
  return context;
}

/** A context that ends with the test. */
export async function fresh(options) {
  const context = await createContext(options);
  after(() => context.dispose());
  return context;
}

export function onEachBackend(name, body) {
  for (const backend of BACKENDS) test(`${name} (${backend})`, async () => body(await shared(backend), backend));
}

export function after(cleanup) {
  cleanups.unshift(cleanup);
}

/** Until the end of the test. */
export function tune(context, settings) {
  after(() => hook(context, { paused: true }));
  return hook(context, { paused: true, ...settings });
}

export const tunerIdle = (context) => context[Symbol.for("tilemul.tunerIdle")]();

export const nextTask = () => new Promise((resolve) => setTimeout(resolve));

export function assert(condition, message) {
  if (!condition) throw new Error(message ?? "assertion failed");
}

/** Polls for what has no event of its own. */
export async function eventually(condition, act = () => {}) {
  for (let tries = 0; !(await condition()); tries++) {
    assert(tries < 200, `never came true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 50)).then(act);
  }
}

export function equal(actual, expected, label = "") {
  // Long arrays would take seconds to compare as text.
  const areTyped = [actual, expected].every((value) => ArrayBuffer.isView(value) && "length" in value);
  if (areTyped && actual.length === expected.length && actual.every((value, at) => value === expected[at])) return;
  const show = (value) =>
    JSON.stringify(value, (_, item) =>
      ArrayBuffer.isView(item) ? [...item] : typeof item === "number" ? `${item}` : item,
    );
  const [got, wanted] = [show(actual), show(expected)];
  assert(got === wanted, `${label} expected ${wanted?.slice(0, 300)}, got ${got?.slice(0, 300)}`);
}

function checkError(error, code, pattern) {
  assert(error instanceof TilemulError, `expected a TilemulError, got ${error?.stack ?? error}`);
  assert([code].flat().includes(error.code), `expected ${code}, got ${error.code}: ${error.message}`);
  assert(pattern.test(error.message), `"${error.message}" does not match ${pattern}`);
}

export async function rejects(promise, code, pattern = /./) {
  const error = await promise.then(
    () => new Error("it resolved"),
    (error) => error,
  );
  checkError(error, code, pattern);
}

export function throws(body, code, pattern = /./) {
  let error = new Error("it returned");
  try {
    body();
  } catch (thrown) {
    error = thrown;
  }
  checkError(error, code, pattern);
}

const report = (message) => fetch("/report", { method: "POST", body: JSON.stringify(message) });

async function runTest(name, body) {
  const start = performance.now();
  let [failure, timer] = [];
  try {
    const late = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error("it did not settle")), TIMEOUT);
    });
    await Promise.race([body(), late]);
    equal(strays.splice(0), [], "uncaught errors:");
  } catch (error) {
    failure = `${error}\n${error?.stack ?? ""}`.slice(0, 1200);
  }
  clearTimeout(timer);
  for (const cleanup of cleanups) cleanup();
  cleanups = [];
  await report({ name, failure, milliseconds: performance.now() - start });
}

/** Chromium would offer its software adapter, where a phone in compatibility mode has none. */
async function hideCoreAdapters() {
  const request = navigator.gpu.requestAdapter.bind(navigator.gpu);
  navigator.gpu.requestAdapter = async (options) =>
    options?.featureLevel === "compatibility" ? request(options) : null;
  assert(!(await request({ featureLevel: "compatibility" })).features.has("core-features-and-limits"));
}

export async function runSuites() {
  addEventListener("unhandledrejection", (event) => strays.push(`${event.reason?.stack ?? event.reason}`));
  addEventListener("error", (event) => strays.push(event.message));
  try {
    if (traits.has("no-webgpu")) delete Object.getPrototypeOf(navigator).gpu;
    if (traits.has("plain-simd")) await createContext({ backend: "cpu", wasm: "/package/dist/tilemul.wasm" });
    if (traits.has("compatibility")) await hideCoreAdapters();
    if (traits.has("real-gpu")) equal((await createContext()).info.fallbackReason, undefined);
    for (const suite of query.get("suites").split(",")) {
      registered = [];
      await import(`./suites/${suite}.js`);
      for (const { name, body, lacks } of registered) {
        const title = `${suite}: ${name}`;
        if (title.includes(query.get("name"))) await (lacks ? report({ name: title, lacks }) : runTest(title, body));
      }
    }
    await report({ done: true });
  } catch (error) {
    await report({ done: true, error: `${error}\n${error.stack}` });
  }
}

let copies = 0;
/** Gives the folder of a copy of the package that has done nothing yet. More slashes lead to the same files. */
export const freshCopy = () => `/package/${"/".repeat(++copies)}dist`;
export const freshModule = (entry = "index") => import(`${freshCopy()}/${entry}.js`);
export const failureOf = (promise) =>
  promise.then(
    () => "it resolved",
    (error) => `${error.code} ${error.message}`,
  );
