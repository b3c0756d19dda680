import { operands } from "../cases.js";
import {
  add,
  after,
  assert,
  createContext,
  equal,
  matmul,
  onEachBackend,
  rejects,
  test,
  throws,
  traits,
} from "../harness.js";
import { close, exact, generator, product } from "../reference.js";

const SIZES = { m: 2, k: 3, n: 2 };
/** Each makes a buffer of so many bytes. */
const BUFFERS = [ArrayBuffer, ...(traits.has("isolated") ? [SharedArrayBuffer] : [])].flatMap((Buffer) => [
  (bytes) => new Buffer(bytes),
  (bytes) => new Buffer(bytes, { maxByteLength: 2 * bytes }),
]);
const six = () => Float32Array.of(1, 2, 3, 4, 5, 6);

onEachBackend("bad arguments reject with their name, and the library still works", async (context) => {
  const withOptions = (options) => context.matmul(six(), six(), { ...SIZES, ...options });
  for (const m of [-1, 2.5, Number.NaN, Number.POSITIVE_INFINITY, "2", 2n, null, undefined]) {
    await rejects(withOptions({ m }), "INVALID_ARGUMENT", /^m must be a non-negative integer, but is ./);
  }
  const bad = {
    transposeA: 1,
    alpha: "2",
    beta: Number.NaN,
    activation: "Relu",
    precision: "lowest",
    batch: -1,
    out: [],
    signal: {},
    onProgress: 1,
    bias: 3,
  };
  for (const [name, value] of Object.entries(bad)) {
    await rejects(withOptions({ [name]: value }), "INVALID_ARGUMENT", new RegExp(`^${name} must be .*, but is `));
  }
  await rejects(withOptions({ transposea: true }), "INVALID_ARGUMENT", /"transposea".*"transposeA"/);
  await rejects(withOptions({ k: 4 }), "SHAPE_MISMATCH", /a must have 8 values .* but has 6/);
  await rejects(withOptions({ bias: [1, 2, 3] }), "SHAPE_MISMATCH", /bias must have .* but has 3/);
  await rejects(withOptions({ out: six() }), "SHAPE_MISMATCH", /out must have .*4.* but has 6/);
  await rejects(context.matmul(six(), six()), "INVALID_ARGUMENT", /^m must be/);
  await rejects(context.add(six(), [1]), "SHAPE_MISMATCH", /\(6\), but has 1/);
  for (const b of [
    new Int32Array(6),
    new Uint8Array(6),
    new ArrayBuffer(24),
    new DataView(new ArrayBuffer(24)),
    "123456",
    null,
    { length: 6 },
  ]) {
    await rejects(context.add(six(), b), "INVALID_ARGUMENT", /^b must be a Float32Array/);
  }
  equal(await withOptions({}), [22, 28, 49, 64]);
});

test("the top-level functions and createContext reject, and never throw", async () => {
  await rejects(matmul(), "INVALID_ARGUMENT");
  await rejects(add([1], [1], { backend: "gpu" }), "INVALID_ARGUMENT", /backend must be one of/);
  await rejects(add([1], [1], 5), "INVALID_ARGUMENT", /options must be an object/);
  for (const options of [{ power: 1 }, { powerPreference: "max" }, { device: {} }, { device: null }, { wasm: 3 }]) {
    await rejects(createContext(options), "INVALID_ARGUMENT", new RegExp(Object.keys(options)[0]));
  }
});

onEachBackend("sizes that would wrap are too large, before any allocation", async (context) => {
  const line = new Float32Array(65_536);
  await rejects(context.matmul(line, line, { m: 65_536, k: 1, n: 65_536 }), "TOO_LARGE", /result.*536870912/);
  for (const size of [2 ** 32, 2 ** 32 + 1, 2 ** 53, 1e300]) {
    await rejects(context.matmul([1], [1], { m: 1, k: size, n: 1 }), "TOO_LARGE");
    await rejects(context.matmul([1], [1], { m: 1, k: 1, n: 1, batch: size }), "TOO_LARGE");
  }
});

onEachBackend("views, shared and resizable memory, and other types", async (context) => {
  const inside = (makeBuffer) => (values) => {
    const view = new Float32Array(makeBuffer(values.byteLength + 24), 12, values.length);
    view.set(values);
    return view;
  };
  const forms = [...BUFFERS.map(inside), (values) => Float64Array.from(values), Array.from];
  if (globalThis.Float16Array) forms.push((values) => Float16Array.from(values));
  if (!traits.has("worker")) {
    const frame = document.body.appendChild(document.createElement("iframe"));
    after(() => frame.remove());
    forms.push(
      (values) => frame.contentWindow.Float32Array.from(values),
      (values) => frame.contentWindow.Array.from(values),
    );
  }
  for (const sizes of [
    { m: 7, k: 5, n: 6 },
    { m: 300, k: 300, n: 2 },
  ]) {
    const [a, b] = operands(generator(5), sizes, "integers");
    const expected = product(a, b, sizes);
    for (const form of forms) {
      exact(await context.matmul(form(a), form(b), sizes), expected);
      exact(await context.scope(() => context.tensor(form(a), [a.length]).read()), a);
    }
    for (const makeBuffer of BUFFERS) {
      const out = inside(makeBuffer)(expected.map(() => 9));
      const whole = new Float32Array(out.buffer).fill(9);
      close(await context.matmul(a, b, { ...sizes, out }), expected);
      equal([whole[2], whole.at(-3)], [9, 9]);
    }
  }
});

onEachBackend("a broken number[] or a detached array is named with its place", async (context) => {
  const holed = [1, 2, 3];
  delete holed[1];
  await rejects(context.add([1, 2, 3], [1, 2, "3"]), "INVALID_ARGUMENT", /^b\[2\] must be a number, but is "3"/);
  await rejects(context.add(holed, [1, 2, 3]), "INVALID_ARGUMENT", /^a\[1\] .* a hole/);
  await rejects(context.add([[1], [2]], [1, 2]), "INVALID_ARGUMENT", /^a\[0\] .* nested array/);

  const detach = (array) => structuredClone(array, { transfer: [array.buffer] });
  const gone = six();
  detach(gone);
  await rejects(context.add([], gone), "INVALID_ARGUMENT", /^b .* detached/);
  await rejects(context.add([], [], { out: gone }), "INVALID_ARGUMENT", /^out .* detached/);

  const leaving = six();
  const onProgress = () => leaving.length > 0 && detach(leaving);
  await rejects(context.add(six(), six(), { out: leaving, onProgress }), "INVALID_ARGUMENT", /^out must stay intact/);
  assert((await context.add([1], [2]))[0] === 3);
});

onEachBackend("a finite value that does not fit f32 is named with its place", async (context) => {
  const fits = /must be at most 3.4e38 in size to fit f32, but is -?1e\+39$/;
  const at = (place) => new RegExp(`^${place.replace(/[[\]]/g, "\\$&")} ${fits.source}`);
  await rejects(context.add([1e39], [-1e39]), "INVALID_ARGUMENT", at("a[0]"));
  await rejects(context.add([1, 2], Float64Array.of(-Infinity, -1e39)), "INVALID_ARGUMENT", at("b[1]"));
  await rejects(context.matmul([1], [1], { m: 1, k: 1, n: 1, bias: [1e39] }), "INVALID_ARGUMENT", at("bias[0]"));
  equal(await context.add([Infinity, 3.4e38], [1, 0]), [Infinity, Math.fround(3.4e38)]);
  throws(() => context.tensor([1e39]), "INVALID_ARGUMENT", at("values[0]"));
  throws(() => context.tensor([[1], [1e39]]), "INVALID_ARGUMENT", at("values[1][0]"));
  const table = context.tensor([[1, 2]]);
  throws(() => table.write(Float64Array.of(0, 1e39)), "INVALID_ARGUMENT", at("values[1]"));
  await rejects(table.search([0, 1e39], 1), "INVALID_ARGUMENT", at("queries[1]"));
  equal(await table.read(), [1, 2]);
  table.dispose();
});
