// Linear algebra on several workers that share one memory.

import { patch, spy } from "../devices.js";
import { after, assert, equal, eventually, freshCopy, hasThreads, needs, nextTask, test } from "../harness.js";
import { generator } from "../reference.js";
import { fail, spyOnWorkers } from "../workers.js";

const now = await (await import("/package/dist/linalg.js")).synchronous();

function random(m, n, seed = m + n) {
  const source = generator(seed);
  return { data: Float64Array.from(source.floats(m * n), (value) => value / 3), shape: [m, n] };
}

const A = random(421, 421);
const INVERSE = now.inverse(A).data;
/** A call on this is long enough to wait for the module, but a triangle's determinant takes no time. */
const LONG = {
  data: new Float64Array(1030 ** 2).map((_, at) => Number(at % 1031 === 0)),
  shape: [1030, 1030],
};

const arraysOf = (result) =>
  typeof result === "object" && !("length" in result) ? Object.values(result).flatMap(arraysOf) : [result];

function same(actual, expected, label) {
  const lists = arraysOf(actual);
  for (const [index, list] of arraysOf(expected).entries()) equal(lists[index], list, label);
}

/** Gives a new copy of the package. `onTurn` hears of each worker that is asked to lead or to help. */
async function ownCopy(threads) {
  const folder = freshCopy();
  const { createContext } = await import(`${folder}/index.js`);
  const context = await createContext({ backend: "cpu" });
  after(() => context.dispose());
  const own = { linalg: await import(`${folder}/linalg.js`), leaders: [], helpers: [], ended: [], onTurn() {} };
  patch(Worker.prototype, "postMessage", function (original, message, transfer) {
    original(message, transfer);
    if (message.seat === undefined) return;
    (message.job ? own.leaders : own.helpers).push(this);
    own.onTurn(this, Boolean(message.job));
  });
  patch(Worker.prototype, "terminate", function (original) {
    if (own.workers.includes(this)) own.ended.push(this);
    original();
  });
  own.workers = spyOnWorkers();
  own.reasons = () => context.info.fallbacks.map(({ reason }) => reason);
  own.start = async () => equal(await own.linalg.det(LONG, { threads }), 1);
  return own;
}

async function startedCopy(threads) {
  const own = await ownCopy(threads);
  await own.start();
  await eventually(() => own.workers.length === threads && own.workers.every(({ isReady }) => isReady));
  own.leaders.length = own.helpers.length = 0;
  return own;
}

/** The cores may be crowded, and a call that is not long then stays on one thread for a while. */
async function onTeam(own, call) {
  const before = own.leaders.length;
  let result;
  await eventually(async () => {
    result = await call();
    return own.leaders.length > before;
  });
  return result;
}

test("only a page that can share memory fetches the build with threads, and only for long work", async () => {
  const own = await ownCopy(3);
  const downloads = spy(globalThis, "fetch");
  const count = () => downloads.filter(([url]) => url.includes("-threads")).length;
  await own.linalg.inverse(random(220, 220), { threads: 3 });
  await own.linalg.det(LONG, { threads: 1 });
  equal(count(), 0);
  await own.start();
  equal(count(), Number(crossOriginIsolated && hasThreads));
});

needs("shared memory and the build with threads", crossOriginIsolated && hasThreads, () => {
  test("every function gives the bits of one thread, on odd and tall matrices", async () => {
    const own = await startedCopy(5);
    const definite = now.matmul(A, A, { transposeB: true });
    const tall = random(3001, 211);
    const factors = now.factor(A);
    for (const [name, args, options] of [
      ["matmul", [random(333, 1001), random(257, 1001)], { transposeB: true }],
      ["solve", [A, random(421, 3)]],
      ["solve", [definite, A], { assume: "positive-definite" }],
      ["solve", [factors, A]],
      ["inverse", [A]],
      ["slogdet", [A]],
      ["cholesky", [definite]],
      ["lu", [tall]],
      ["qr", [tall]],
      ["lstsq", [tall, random(3001, 2)]],
      ["svd", [random(301, 280)]],
      ["svd", [tall], { count: 3 }],
      ["eigh", [definite]],
      ["eig", [random(150, 150)]],
      ["expm", [random(200, 200)]],
      ["pca", [tall, 20]],
    ]) {
      // Factors belong to the copy of the package that made them.
      const given = args[0] === factors ? [await own.linalg.factor(A, { threads: 5 }), A] : args;
      const result = await onTeam(own, () => own.linalg[name](...given, { ...options, backend: "cpu", threads: 5 }));
      same(result, now[name](...args, options), name);
    }
    equal([own.workers.length, new Set(own.helpers).size, own.reasons()], [5, 4, []]);
  });

  test("bad input has its usual error, and costs the team nothing", async () => {
    const own = await startedCopy(3);
    const { data, shape } = LONG;
    for (const [at, value, code, pattern] of [
      [1030 * 900 + 7, Number.NaN, "INVALID_ARGUMENT", /row 900, column 7/],
      [1030 * 900 + 7, 3, "INVALID_ARGUMENT", /must be symmetric/],
      [1031 * 700, -1, "NOT_POSITIVE_DEFINITE", /701 × 701/],
    ]) {
      const call = own.linalg.solve({ data: data.with(at, value), shape }, data.slice(0, 1030), {
        assume: "positive-definite",
        threads: 3,
      });
      const error = await call.catch((error) => error);
      assert(error.code === code && pattern.test(error.message), `${error}`);
    }
    equal([own.leaders.length, own.ended.length, own.reasons()], [3, 0, []]);
  });

  for (const [who, isLeader] of [
    ["the leader", true],
    ["a helper", false],
  ]) {
    for (const [how, kill] of [
      ["fails", fail],
      ["vanishes", (worker) => worker.terminate()],
    ]) {
      test(`a call gives its answer when ${who} ${how}`, async () => {
        const own = await startedCopy(3);
        own.onTurn = (_, leads) => leads && kill((isLeader ? own.leaders : own.helpers).at(-1));
        equal((await onTeam(own, () => own.linalg.inverse(A, { threads: 3 }))).data, INVERSE);
        await eventually(() => own.reasons().some((reason) => /one thread: a worker was lost/.test(reason)));
      });
    }
  }

  for (const [what, pattern, injure] of [
    [
      "shared memory is refused",
      /shared memory was refused/,
      () =>
        patch(WebAssembly, "Memory", () => {
          throw new RangeError("could not allocate memory");
        }),
    ],
    [
      "the file of the build is missing",
      /tilemul-linalg-threads.*404/,
      () => patch(globalThis, "fetch", (original, url) => original(String(url).replace("-threads", "-missing"))),
    ],
    [
      "the shared memory fills up",
      /ran out of memory|is full/,
      () => {
        const { Memory } = WebAssembly;
        patch(WebAssembly, "Memory", (_, sizes) => new Memory({ ...sizes, maximum: 480 }));
      },
    ],
    [
      "the memory cannot be sent to a worker",
      /a worker was lost/,
      () =>
        patch(Worker.prototype, "postMessage", (original, message, transfer) => {
          if (message.thread) throw new DOMException("it could not be cloned", "DataCloneError");
          original(message, transfer);
        }),
    ],
  ]) {
    test(`a call gives its answer when ${what}`, async () => {
      const own = await ownCopy(3);
      injure();
      await own.start();
      equal((await own.linalg.inverse(A, { threads: 3 })).data, INVERSE);
      assert(
        own.reasons().some((reason) => pattern.test(reason)),
        `${own.reasons()}`,
      );
    });
  }

  test("a device that refuses 4 GiB gets a smaller memory", async () => {
    const own = await ownCopy(3);
    const { Memory } = WebAssembly;
    patch(WebAssembly, "Memory", (_, sizes) => new Memory(sizes.maximum > 2 ** 15 ? { initial: -1 } : sizes));
    await own.start();
    equal([own.leaders.length, own.reasons()], [1, []]);
  });

  test("the leader works alone when no further worker can start", async () => {
    const own = await ownCopy(3);
    const Original = Worker;
    patch(globalThis, "Worker", (_, ...args) => {
      if (own.workers.length > 0) throw new Error("too many workers");
      return new Original(...args);
    });
    await own.start();
    equal((await onTeam(own, () => own.linalg.inverse(A, { threads: 3 }))).data, INVERSE);
    equal(own.helpers, []);
  });

  test("an abort ends every thread, and the next call has a new team", async () => {
    const own = await startedCopy(3);
    const controller = new AbortController();
    own.onTurn = (_, leads) => leads && nextTask().then(() => controller.abort("enough"));
    const { signal } = controller;
    equal(await own.linalg.svd(random(900, 900), { threads: 3, signal }).catch((reason) => reason), "enough");
    equal(new Set(own.ended).size, 3);
    equal((await onTeam(own, () => own.linalg.inverse(A, { threads: 3 }))).data, INVERSE);
    equal(own.reasons(), []);
  });

  test("a helper leaves a long call for a short one, and comes back", async () => {
    const own = await startedCopy(3);
    const controller = new AbortController();
    let hasEnded = false;
    const long = own.linalg.eig(random(1500, 1500), { threads: 3, signal: controller.signal }).catch(() => {});
    void long.then(() => (hasEnded = true));
    await eventually(() => own.leaders.length === 1);
    equal((await own.linalg.inverse(A, { threads: 3 })).data, INVERSE);
    await eventually(() => own.helpers.length > 2);
    equal([hasEnded, own.workers.length], [false, 3]);
    controller.abort();
  });

  test("calls at once share the workers, and all give their answers", async () => {
    const own = await startedCopy(3);
    const results = await Promise.all(Array.from({ length: 12 }, () => own.linalg.inverse(A, { threads: 3 })));
    for (const { data } of results) equal(data, INVERSE);
    equal([own.workers.length, own.reasons()], [3, []]);
  });

  test("the workers stop when they are idle, and a later call has a new team", async () => {
    const own = await startedCopy(2);
    await eventually(() => own.ended.length === 2);
    equal((await onTeam(own, () => own.linalg.inverse(A, { threads: 2 }))).data, INVERSE);
    equal(own.reasons(), []);
  });
});
