// The element-wise functions and the copies of parts of a tensor, in f64 and with NumPy's special values.

import { count, ravel, unravel } from "./reference.js";

function round(x) {
  const nearest = Math.round(x);
  return nearest - x === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

export const UNARY = {
  neg: (x) => -x,
  abs: Math.abs,
  sign: (x) => Math.sign(x) + 0,
  floor: Math.floor,
  ceil: Math.ceil,
  round,
  sqrt: Math.sqrt,
  exp: Math.exp,
  log: Math.log,
  sin: Math.sin,
  cos: Math.cos,
};

export const COMPARISONS = {
  equal: (a, b) => Number(a === b),
  notEqual: (a, b) => Number(a !== b),
  less: (a, b) => Number(a < b),
  lessEqual: (a, b) => Number(a <= b),
  greater: (a, b) => Number(a > b),
  greaterEqual: (a, b) => Number(a >= b),
};

export const BINARY = {
  ...COMPARISONS,
  maximum: Math.max,
  minimum: Math.min,
  pow: (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
};

const build = (shape, valueAt) => ({
  shape,
  values: Float64Array.from({ length: count(shape) }, (_, index) => valueAt(unravel(index, shape))),
});

/** Each list has a value for each axis, and none is negative. */
export function crop(values, shape, starts, ends, steps) {
  const to = shape.map((_, axis) => Math.ceil((ends[axis] - starts[axis]) / steps[axis]));
  const source = (place) => place.map((at, axis) => starts[axis] + at * steps[axis]);
  return build(to, (place) => values[ravel(source(place), shape)]);
}

export function take(values, shape, indices, axis) {
  return build(
    shape.with(axis, indices.length),
    (place) => values[ravel(place.with(axis, indices[place[axis]]), shape)],
  );
}

/** Each piece is `{ values, shape }`. */
export function concat(pieces, axis) {
  const sources = pieces.flatMap((piece) => Array.from({ length: piece.shape[axis] }, (_, at) => [piece, at]));
  return build(pieces[0].shape.with(axis, sources.length), (place) => {
    const [{ values, shape }, at] = sources[place[axis]];
    return values[ravel(place.with(axis, at), shape)];
  });
}

/** Gives the starts, ends and steps of a part of a shape that is not empty. */
export function randomCrop(random, shape) {
  const starts = shape.map((size) => (random.chance() ? 0 : random.int(0, size - 1)));
  const ends = shape.map((size, axis) => (random.chance() ? size : random.int(starts[axis] + 1, size)));
  return [starts, ends, shape.map(() => random.pick([1, 1, 1, 2, 3]))];
}
