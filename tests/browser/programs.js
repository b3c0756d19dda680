// Random programs of tensor operations, each run beside a model in f64. Every operation and dtype belongs here.

import { FORMATS, randomBlocks } from "./blocks.js";
import { narrowed, randomDtype } from "./cases.js";
import { equal } from "./harness.js";
import { attention, reduce, rope, search } from "./model-reference.js";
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

  keep(tensor, values) {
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
    if (fit.length > 0 && this.random.chance(0.85)) return this.random.pick(fit);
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
  reduce(program, random) {
    const name = random.pick(["sum", "mean", "max", "argmax"]);
    // Rounding could change which of two near values is the larger.
    const { tensor, values } = name === "argmax" ? program.make(program.any().tensor.shape) : program.any();
    const axis = random.int(0, tensor.shape.length - 1);
    program.keep(tensor[name](axis, { keepDims: random.chance() }), reduce(name, values, tensor.shape, axis));
  },
  lookup(program, random) {
    const { tensor, values } = program.any();
    const [height, width] = [tensor.shape[0], values.length / tensor.shape[0]];
    const rows = Array.from({ length: program.size() }, () => random.int(0, height - 1));
    const indices = program.context.tensor(rows, [rows.length]);
    program.keep(
      tensor.gather(random.chance() ? rows : indices),
      rows.flatMap((row) => [...values.subarray(row * width, (row + 1) * width)]),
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
    const found = tensor.reshape([values.length / size, size]).search(query.tensor, k, { metric });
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
    if (random.chance(0.3)) program.keep(tensor.reshape([width, rows]), values);
    else program.keep(tensor.slice(start, end), values.subarray(start * width, end * width));
  },
  write(program, random) {
    const { tensor, values } = program.any();
    const row = random.int(0, tensor.shape[0] - 1);
    const [rows, width] = [random.int(1, tensor.shape[0] - row), values.length / tensor.shape[0]];
    const own = { tensor: tensor.slice(0, rows), values: values.slice(0, rows * width) };
    const source = random.chance(0.3) ? own : program.make(tensor.shape.with(0, rows));
    tensor.write(source !== own && random.chance() ? source.values : source.tensor, { row });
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
  read(program) {
    const { tensor, values } = program.any();
    program.checks.push([tensor.read(), values.slice()]);
  },
};

/** Queues a whole program, and gives each read with the values that it should have. */
export function queueProgram(context, seed, steps = 30) {
  const program = new Program(context, generator(seed));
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
