// The operations of models and searches, in f64.

import { count, expand, mapRows, normalize, permute, ranked, softmax } from "./reference.js";

const total = (values) => values.reduce((sum, x) => sum + x, 0);
const argmax = (line) =>
  line.some(Number.isNaN)
    ? line.findIndex(Number.isNaN)
    : line.reduce((best, x, at) => (x > line[best] ? at : best), 0);

export const REDUCTIONS = {
  sum: total,
  mean: (line) => total(line) / line.length,
  max: (line) => line[argmax(line)],
  argmax,
  min: (line) => line[argmax(line.map((x) => -x))],
  argmin: (line) => argmax(line.map((x) => -x)),
  variance(line) {
    const mean = total(line) / line.length;
    return total(line.map((x) => (x - mean) ** 2)) / line.length;
  },
};

export function reduceAxes(name, values, shape, axes) {
  const order = [...[...shape.keys()].filter((axis) => !axes.includes(axis)), ...axes];
  return mapRows(permute(values, shape, order), count(axes.map((axis) => shape[axis])), REDUCTIONS[name]);
}

export function reduce(name, values, shape, axis) {
  const [outer, length, inner] = [count(shape.slice(0, axis)), shape[axis], count(shape.slice(axis + 1))];
  return Float64Array.from({ length: outer * inner }, (_, index) => {
    const start = Math.floor(index / inner) * length * inner + (index % inner);
    return REDUCTIONS[name](Array.from({ length }, (_, step) => values[start + step * inner]));
  });
}

/** `cos` and `sin` have a row for each token, or repeat. */
export function rope(values, [heads, size], cos, sin, interleaved) {
  return Float64Array.from(values, (x, index) => {
    const [col, half] = [index % size, size / 2];
    const [pair, isSecond] = interleaved ? [col >> 1, col % 2 === 1] : [col % half, col >= half];
    const angle = (Math.floor(index / (heads * size)) * half + pair) % cos.length;
    const other = values[index + (isSecond ? -1 : 1) * (interleaved ? 1 : half)];
    return x * cos[angle] + (isSecond ? other : -other) * sin[angle];
  });
}

/** Each operand is `{ values, shape }`. `lines` picks some of the result's heads. */
export function attention(q, k, v, batch, { scale, mask, causal }, lines) {
  const [[tokens, heads, size], [positions, keyHeads, valueSize]] = [q.shape.slice(-3), v.shape.slice(-3)];
  const whole = ({ values, shape }, last) =>
    `${shape}` === `${[...batch, ...last]}` ? values : expand(values, shape, [...batch, ...last]);
  const [queries, keys, values] = [q, k, v].map((operand) => whole(operand, operand.shape.slice(-3)));
  const added = mask && whole(mask, [heads, tokens, positions]);
  return (lines ?? [...Array(count(batch) * tokens * heads).keys()]).flatMap((line) => {
    const [sequence, token, head] = [
      Math.floor(line / (tokens * heads)),
      Math.floor(line / heads) % tokens,
      line % heads,
    ];
    const source = (position) => (sequence * positions + position) * keyHeads + Math.floor(head / (heads / keyHeads));
    const scores = Array.from({ length: causal ? positions - tokens + token + 1 : positions }, (_, position) => {
      let sum = 0;
      for (let i = 0; i < size; i++) sum += queries[line * size + i] * keys[source(position) * size + i];
      return (
        sum * (scale ?? size ** -0.5) +
        (added?.[((sequence * heads + head) * tokens + token) * positions + position] ?? 0)
      );
    });
    const weights = softmax(scores);
    return Array.from({ length: valueSize }, (_, col) =>
      weights.reduce((sum, weight, position) => sum + weight * values[source(position) * valueSize + col], 0),
    );
  });
}

const dot = (one, other) => one.reduce((sum, x, at) => sum + x * other[at], 0);
const SCORES = {
  dot,
  cosine: (one, other) => dot(normalize(one), normalize(other)),
  l2: (one, other) => Math.sqrt(one.reduce((sum, x, at) => sum + (x - other[at]) ** 2, 0)),
};

/** One query's score for each row, and the allowed rows from best to worst. */
export function search(table, query, { metric = "dot", filter } = {}) {
  const [size, own] = [query.length, [...query]];
  const scores = Array.from({ length: table.length / size }, (_, row) =>
    SCORES[metric](own, [...table.subarray(row * size, (row + 1) * size)]),
  );
  return {
    scores,
    order: ranked(metric === "l2" ? scores.map((x) => -x) : scores).filter((row) => filter?.[row] !== 0),
  };
}
