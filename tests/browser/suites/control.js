import { operands } from "../cases.js";
import { assert, equal, onEachBackend, shared, test, traits } from "../harness.js";
import { closeAtSamples, exact, generator } from "../reference.js";

// Several blocks on any backend. An emulated GPU has small ones.
const sizesFor = (backend) =>
  backend === "cpu" || !traits.has("real-gpu") ? { m: 660, k: 660, n: 660 } : { m: 6000, k: 6000, n: 6000 };
const reasonOf = (promise) =>
  promise.then(
    () => "it resolved",
    (reason) => reason,
  );

onEachBackend("progress rises to 1", async (context, backend) => {
  const sizes = sizesFor(backend);
  const [a, b] = operands(generator(1), sizes);
  const heard = [];
  closeAtSamples(await context.matmul(a, b, { ...sizes, onProgress: (done) => heard.push(done) }), a, b, sizes);
  assert(
    heard.length > 2 && heard[0] >= 0 && heard.every((done, index) => index === 0 || done > heard[index - 1]),
    `${heard}`,
  );
  equal(heard.at(-1), 1);

  const empty = [];
  await context.add([], [], { onProgress: (done) => empty.push(done) });
  equal(empty, [1]);
});

onEachBackend("a signal stops a call, and an input that is out stays intact", async (context, backend) => {
  const sizes = sizesFor(backend);
  const [a, b] = operands(generator(2), sizes);
  const [before, controller, heard] = [a.slice(), new AbortController(), []];
  const onProgress = (done) => {
    heard.push(done);
    if (done > 0) controller.abort("enough");
  };
  equal(await reasonOf(context.matmul(a, b, { ...sizes, out: a, signal: controller.signal, onProgress })), "enough");
  assert(heard.at(-1) < 1, `${heard}`);
  exact(a, before);
  equal(await reasonOf(context.add([1], [2], { signal: controller.signal })), "enough");
  equal(await context.add([1], [2]), [3]);
});

onEachBackend("an exception in onProgress rejects the call", async (context) => {
  const error = new Error("listener");
  const onProgress = () => {
    throw error;
  };
  assert((await reasonOf(context.add([1], [2], { onProgress }))) === error);
});

test("the CPU gives way during a long call, and waits for no timer", async () => {
  const context = await shared("cpu");
  const sizes = { m: 1600, k: 1600, n: 1600 };
  const [a, b] = operands(generator(3), sizes);
  const { port1, port2 } = new MessageChannel();
  const original = setTimeout;
  let [turns, blocks, mostBlocksInTurn] = [0, 0, 0];
  port1.onmessage = () => {
    [turns, blocks] = [turns + 1, 0];
    port2.postMessage(0);
  };
  port2.postMessage(0);
  // A clock on which each block takes 10 ms makes this a count and not a timing.
  let clock = 0;
  performance.now = () => clock;
  // No timer fires, except that of the buffer pool, which another test's context may renew.
  globalThis.setTimeout = (callback, delay) => (delay === 1000 ? original(callback, delay) : 0);
  const onProgress = () => {
    clock += 10;
    mostBlocksInTurn = Math.max(mostBlocksInTurn, ++blocks);
  };
  const c = await context.matmul(a, b, { ...sizes, onProgress }).finally(() => {
    delete performance.now;
    globalThis.setTimeout = original;
    port1.close();
  });
  closeAtSamples(c, a, b, sizes);
  assert(turns > 20 && mostBlocksInTurn <= 4, `${turns} turns, and up to ${mostBlocksInTurn} blocks in one`);
});

test("many calls on the CPU share one slice of the page's time", async () => {
  const context = await shared("cpu");
  const sizes = { m: 600, k: 600, n: 600 };
  const [a, b] = operands(generator(4), sizes);
  const { port1, port2 } = new MessageChannel();
  let [clock, blocks, mostBlocksInTurn] = [0, 0, 0];
  port1.onmessage = () => {
    blocks = 0;
    port2.postMessage(0);
  };
  port2.postMessage(0);
  performance.now = () => clock;
  const onProgress = (done) => {
    if (done === 0 || done === 1) return;
    clock += 10;
    mostBlocksInTurn = Math.max(mostBlocksInTurn, ++blocks);
  };
  await Promise.all(Array.from({ length: 20 }, () => context.matmul(a, b, { ...sizes, onProgress }))).finally(() => {
    delete performance.now;
    port1.close();
  });
  assert(mostBlocksInTurn <= 4, `up to ${mostBlocksInTurn} blocks in one turn`);
});

test("a call that waits for memory stops at once when its signal says so", async () => {
  const context = await shared("cpu");
  const sizes = { m: 500, k: 500, n: 500 };
  const [a, b] = operands(generator(5), sizes);
  let finished = 0;
  const others = Array.from({ length: 40 }, () => context.matmul(a, b, sizes).then(() => finished++));
  const controller = new AbortController();
  const onProgress = () => queueMicrotask(() => controller.abort("enough"));
  equal(await reasonOf(context.matmul(a, b, { ...sizes, signal: controller.signal, onProgress })), "enough");
  assert(finished < 16, `${finished} others finished first`);
  await Promise.all(others);
});
