// Random programs of tensor operations, each run beside a model in f64. Every operation and dtype belongs here.

import { FORMATS, randomBlocks } from "./blocks.js";
import { narrowed, randomDtype } from "./cases.js";
import { BINARY, COMPARISONS, concat, crop, randomCrop, take, UNARY } from "./function-reference.js";
import { equal } from "./harness.js";
import { attention, REDUCTIONS, reduce, reduceAxes, rope, search } from "./model-reference.js";
import {
  ACTIVATIONS,
  close,
  count,
  expand,
  generator,
  layerNorm,
  mapRows,
  normalize,
  permute,
  product,
  rmsNorm,
  roundToBf16,
  softmax,
} from "./reference.js";

const ROW_FUNCTIONS = { softmax, normalize, layerNorm, rmsNorm };
const ARITHMETIC = { add: (a, b) => a + b, sub: (a, b) => a - b, mul: (a, b) => a * b, div: (a, b) => a / b };

/** A tensor and its model. Views share `values`, as they share storage. */
class Program {
  live = [];
  checks = [];

  constructor(context, random) {
    Object.assign(this, { context, random });
  }

  afterOperation() {}

  keep(tensor, values) {
    this.afterOperation();
    this.live.push({ tensor, values: values instanceof Float64Array ? values : Float64Array.from(values) });
    equal(count(tensor.shape), values.length);
    return this.live.at(-1);
  }

  size() {
    return this.random.pick([1, this.random.int(1, 5), 4 * this.random.int(1, 9), this.random.int(1, 40)]);
  }

  /** Values that f16 and bf16 hold exactly, and that are far from zero. */
  values(length) {
    return this.random.floats(length).map((x) => roundToBf16(x + Math.sign(x) / 2));
  }

  make(shape) {
    const values = this.values(count(shape));
    return this.keep(this.context.tensor(values, shape, { dtype: randomDtype(this.random) }), values);
  }

  /** Small values only, so that rounding errors stay small too. */
  any() {
    const fit = this.live.filter(
      ({ tensor, values }) => tensor.shape.length > 0 && values.length <= 3000 && values.every((x) => Math.abs(x) < 8),
    );
    // Steps are fused only if one takes what another has just made.
    if (fit.length > 0 && this.random.chance(0.85)) return this.random.chance(0.4) ? fit.at(-1) : this.random.pick(fit);
    return this.make(
      Array.from({ length: this.random.int(1, 3) }, (_, axis) =>
        axis === 2 ? this.random.int(1, 3) : this.size(),
      ).reverse(),
    );
  }

  /** Runs an operation into a new tensor, or into one that may be an operand. */
  result(shape, values, run) {
    const fit = this.live.filter(({ tensor }) => tensor.dtype === "f32" && `${tensor.shape}` === `${shape}`);
    if (fit.length === 0 || this.random.chance()) return this.keep(run(undefined), values);
    const out = this.random.pick(fit);
    run(out.tensor);
    this.afterOperation();
    out.values.set(values);
  }
}

const STEPS = {
  zeros(program) {
    const { shape } = program.any().tensor;
    program.keep(program.context.zeros(shape, { dtype: randomDtype(program.random) }), new Float64Array(count(shape)));
  },
  arithmetic(program, random) {
    const [name, a] = [random.pick(Object.keys(ARITHMETIC)), program.any()];
    const { shape } = a.tensor;
    const b = random.chance(0.3)
      ? undefined
      : name !== "div" && random.chance(0.3)
        ? a
        : program.make(narrowed(random, shape));
    const right = b && expand(b.values, b.tensor.shape, shape);
    const values = a.values.map((x, index) => ARITHMETIC[name](x, right?.[index] ?? -1.5));
    program.result(shape, values, (out) => a.tensor[name](b?.tensor ?? -1.5, { out }));
  },
  fusible(program, random) {
    for (const name of [
      random.pick(["matmul", "arithmetic"]),
      "arithmetic",
      random.pick(["activate", "smooth", "norm", "write"]),
    ])
      STEPS[name](program, random);
  },
  matmul(program, random) {
    const a = program.any();
    const [k, n, transposeB] = [a.tensor.shape.at(-1), program.size(), random.chance()];
    const [b, bias] = [program.make(transposeB ? [n, k] : [k, n]), random.chance() ? program.make([n]) : undefined];
    const gemm = { transposeB, alpha: 1 / 8, activation: random.pick([undefined, "relu", "tanh"]) };
    const values = product(a.values, b.values, { ...gemm, m: a.values.length / k, k, n, bias: bias?.values });
    program.result(a.tensor.shape.with(-1, n), values, (out) =>
      a.tensor.matmul(b.tensor, { ...gemm, bias: bias?.tensor, out }),
    );
  },
  blocks(program, random) {
    const dtype = random.pick(Object.keys(FORMATS));
    const [k, n, m] = [FORMATS[dtype].block, random.int(1, 11), random.int(1, 3)];
    const { tensor, values } = randomBlocks(program.context, random, [n, k], dtype);
    const [copy, x] = [program.context.zeros([n + 1, k], { dtype }), program.make([m, k])];
    copy.write(tensor, { row: 1 });
    const gemm = { transposeB: true, alpha: 1 / 16 };
    program.keep(x.tensor.matmul(copy.slice(1), gemm), product(x.values, values, { ...gemm, m, k, n }));
  },
  alongAxis(program, random) {
    const [name, { tensor, values }] = [random.pick(["softmax", "normalize"]), program.any()];
    const [axis, last] = [random.int(0, tensor.shape.length - 1), tensor.shape.length - 1];
    const order = [...tensor.shape.keys()].with(axis, last).with(last, axis);
    const rows = mapRows(
      permute(
        values.map((x) => x + 9),
        tensor.shape,
        order,
      ),
      tensor.shape[axis],
      ROW_FUNCTIONS[name],
    );
    program.keep(
      tensor.add(9)[name](axis),
      permute(
        rows,
        order.map((from) => tensor.shape[from]),
        order,
      ),
    );
  },
  norm(program, random) {
    const [name, { tensor, values }] = [random.pick(["layerNorm", "rmsNorm"]), program.any()];
    const weight = random.chance() ? program.make(tensor.shape.slice(-1)) : undefined;
    const expected = mapRows(values, tensor.shape.at(-1), (row) =>
      ROW_FUNCTIONS[name](row, { weight: weight?.values, epsilon: 0.25 }),
    );
    program.keep(tensor[name]({ weight: weight?.tensor, epsilon: 0.25 }), expected);
  },
  activate(program, random) {
    const [name, { tensor, values }] = [random.pick(Object.keys(ACTIVATIONS)), program.any()];
    program.keep(tensor.activate(name), values.map(ACTIVATIONS[name]));
  },
  smooth(program, random) {
    const [name, { tensor, values }] = [
      random.pick(["neg", "abs", "sin", "cos", "exp", "sqrt", "log", "pow"]),
      program.any(),
    ];
    if (name === "pow")
      program.keep(
        tensor.abs().add(1).pow(-0.7),
        values.map((x) => (Math.abs(x) + 1) ** -0.7),
      );
    else if (name === "sqrt" || name === "log")
      program.keep(
        tensor.add(9)[name](),
        values.map((x) => UNARY[name](x + 9)),
      );
    else program.keep(tensor[name](), values.map(UNARY[name]));
  },
  bound(program, random) {
    const [name, a] = [random.pick(["maximum", "minimum", "clamp"]), program.any()];
    const { shape } = a.tensor;
    if (name === "clamp") {
      const values = a.values.map((x) => Math.min(Math.max(x, -0.75), 1));
      return program.result(shape, values, (out) => a.tensor.clamp(-0.75, 1, { out }));
    }
    const b = program.make(narrowed(random, shape));
    const values = expand(b.values, b.tensor.shape, shape).map((y, at) => BINARY[name](a.values[at], y));
    program.result(shape, values, (out) => a.tensor[name](b.tensor, { out }));
  },
  choose(program, random) {
    const [rounding, comparison] = [
      random.pick(["sign", "floor", "ceil", "round"]),
      random.pick(Object.keys(COMPARISONS)),
    ];
    const a = program.any();
    const { shape } = a.tensor;
    // These functions jump, so they take new values, which have no rounding error.
    const [b, other] = [0, 1].map(() => program.make(narrowed(random, shape)));
    const [bs, others] = [b, other].map(({ tensor, values }) => expand(values, tensor.shape, shape));
    const values = a.values.map((x, at) => (COMPARISONS[comparison](UNARY[rounding](bs[at]), 1) ? x : others[at]));
    program.result(shape, values, (out) => a.tensor.where(b.tensor[rounding]()[comparison](1), other.tensor, { out }));
  },
  reduce(program, random) {
    const [name, keepDims] = [random.pick(Object.keys(REDUCTIONS)), random.chance()];
    // Rounding could change which of two near values is the larger.
    const { tensor, values } = name.startsWith("arg") ? program.make(program.any().tensor.shape) : program.any();
    const { shape } = tensor;
    const [axis, axes] = [random.int(0, shape.length - 1), [...shape.keys()].filter(() => random.chance(0.7))];
    if (name.startsWith("arg")) program.keep(tensor[name](axis, { keepDims }), reduce(name, values, shape, axis));
    else program.keep(tensor[name](axes, { keepDims }), reduceAxes(name, values, shape, axes));
  },
  crop(program, random) {
    const { tensor, values } = program.any();
    const [starts, ends, steps] = randomCrop(random, tensor.shape);
    program.keep(tensor.crop(starts, ends, { steps }), crop(values, tensor.shape, starts, ends, steps).values);
  },
  concat(program, random) {
    const first = program.any();
    const [{ shape }, axis] = [first.tensor, random.int(0, first.tensor.shape.length - 1)];
    const pieces = [first, program.make(shape.with(axis, random.int(1, 5))), first].slice(random.int(0, 1));
    const { values } = concat(
      pieces.map(({ tensor, values }) => ({ values, shape: tensor.shape })),
      axis,
    );
    program.keep(
      program.context.concat(
        pieces.map(({ tensor }) => tensor),
        axis,
      ),
      values,
    );
  },
  lookup(program, random) {
    const { tensor, values } = program.any();
    const axis = random.int(0, tensor.shape.length - 1);
    const height = tensor.shape[axis];
    const rows = Array.from({ length: program.size() }, () => random.int(0, height - 1));
    const indices = program.context.tensor(rows);
    program.keep(
      tensor.gather(random.chance() ? rows : indices, { axis }),
      take(values, tensor.shape, rows, axis).values,
    );
    program.keep(
      indices.oneHot(height),
      rows.flatMap((row) => Array(height).fill(0).with(row, 1)),
    );
  },
  rope(program, random) {
    const [shape, interleaved] = [[program.size(), random.int(1, 3), 2 * random.int(1, 9)], random.chance()];
    const [x, cos, sin] = [shape, [shape[0], shape[2] / 2], [shape[0], shape[2] / 2]].map((own) => program.make(own));
    program.keep(
      x.tensor.rope(cos.tensor, sin.tensor, { interleaved }),
      rope(x.values, shape.slice(1), cos.values, sin.values, interleaved),
    );
  },
  attention(program, random) {
    const { tensor, values } = program.any();
    // A head must fit a binding, even on a device with tiny limits.
    const [size, causal] = [tensor.shape.at(-1) > 200 ? 1 : tensor.shape.at(-1), random.chance()];
    const q = { values, shape: [values.length / size, 1, size] };
    const shape = [program.size() + (causal ? q.shape[0] : 0), 1, size];
    const cache = { ...program.make(shape), shape };
    program.keep(
      tensor.reshape(q.shape).attention(cache.tensor, cache.tensor, { causal }),
      attention(q, cache, cache, [], { causal }),
    );
  },
  search(program, random) {
    const { tensor, values } = program.any();
    const [size, k, metric] = [tensor.shape.at(-1), random.int(1, 5), random.pick(["dot", "l2"])];
    const query = program.make([size]);
    const { scores, order } = search(values, query.values, { metric });
    const found = tensor
      .reshape([values.length / size, size])
      .search(random.chance() ? query.tensor : query.values, k, { metric });
    program.checks.push([found.then((best) => best.values), order.slice(0, k).map((row) => scores[row])]);
  },
  transpose(program, random) {
    const { tensor, values } = program.any();
    const axes = [...tensor.shape.keys()].sort(() => (random.chance() ? 1 : -1));
    program.keep(tensor.transpose(axes), permute(values, tensor.shape, axes));
  },
  view(program, random) {
    const { tensor, values } = program.any();
    const [rows, start] = [tensor.shape[0], random.int(0, tensor.shape[0] - 1)];
    const [end, width] = [random.int(start + 1, rows), values.length / rows];
    if (random.chance(0.3)) program.keep(tensor.reshape([-1, rows]), values);
    else program.keep(tensor.slice(start - rows, end), values.subarray(start * width, end * width));
  },
  write(program, random) {
    const { tensor, values } = program.any();
    const row = random.int(0, tensor.shape[0] - 1);
    const [rows, width] = [random.int(1, tensor.shape[0] - row), values.length / tensor.shape[0]];
    const own = { tensor: tensor.slice(0, rows), values: values.slice(0, rows * width) };
    const source = random.chance(0.3) ? own : program.make(tensor.shape.with(0, rows));
    const form = source === own ? "tensor" : random.pick(["tensor", "tensor", "bytes", "values"]);
    if (form === "tensor") tensor.write(source.tensor, { row });
    else if (form === "bytes" && tensor.dtype === "f32") tensor.writeBytes(Float32Array.from(source.values), { row });
    else tensor.write(source.values, { row });
    values.set(source.values, row * width);
  },
  dispose(program, random) {
    program.live.splice(random.int(0, program.live.length - 1), 1)[0]?.tensor.dispose();
  },
  topk(program, random) {
    const { tensor, values } = program.any();
    const k = random.int(1, tensor.shape.at(-1));
    const expected = mapRows(values, tensor.shape.at(-1), (row) => row.sort((a, b) => b - a).slice(0, k));
    program.checks.push([tensor.topk(k).then((best) => best.values), expected]);
  },
  read(program, random) {
    const { tensor, values } = program.any();
    const flat = (nested) => Float32Array.from(nested.flat(8));
    program.checks.push([random.chance() ? tensor.read() : tensor.toArray().then(flat), values.slice()]);
  },
};

/** Queues a whole program, and gives each read with the values that it should have. */
export function queueProgram(context, seed, steps = 30, isPlanned = true) {
  const program = new Program(context, generator(seed));
  // A sync sends the queue, so the planner sees one operation at a time.
  if (!isPlanned) program.afterOperation = () => context.sync().catch(() => {});
  context.scope(() => {
    for (let step = 0; step < steps; step++) program.random.pick(Object.values(STEPS))(program, program.random);
    for (const { tensor, values } of program.live.slice(-6)) program.checks.push([tensor.read(), values]);
  });
  return program.checks;
}

export const checkRead = (actual, expected, label) => close(actual, expected, label, 1e-4);

export async function checkProgram(context, seed) {
  for (const [read, expected] of queueProgram(context, seed)) checkRead(await read, expected, `program ${seed}`);
}

export async function checkPlanningKeepsBits(context, seed) {
  const [planned, stepwise] = [true, false].map((isPlanned) => queueProgram(context, seed, undefined, isPlanned));
  for (const [index, [read, expected]] of planned.entries()) {
    checkRead(await read, expected, `program ${seed}`);
    const [one, other] = [await read, await stepwise[index][0]].map((values) => new Uint32Array(values.buffer));
    equal(one, other, `program ${seed}, read ${index}:`);
  }
}
