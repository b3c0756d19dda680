import * as tf from "@tensorflow/tfjs-core";
import type { Floats, Pair } from "../work.js";
import { GAMMA, type JobName, RATE, type Runner, STEPS } from "./job.js";

function standardise(data: tf.Tensor): tf.Tensor {
  const { mean, variance } = tf.moments(data, 0);
  return tf.div(tf.sub(data, mean), tf.sqrt(variance));
}

const JOBS: Record<JobName, (...inputs: Pair<tf.Tensor>) => tf.Tensor> = {
  kernel(data) {
    const points = standardise(data);
    const squares = tf.sum(tf.square(points), 1);
    const products = tf.matMul(points, points, false, true);
    const distances = tf.add(tf.add(tf.mul(products, -2), squares), tf.reshape(squares, [-1, 1]));
    return tf.exp(tf.mul(tf.relu(distances), -GAMMA));
  },
  correlation(data) {
    const scores = standardise(data);
    return tf.clipByValue(tf.div(tf.matMul(scores, scores, true), data.shape[0] as number), -1, 1);
  },
  regression(data, labels) {
    const column = tf.reshape(labels, [-1, 1]);
    let fit: Pair<tf.Tensor> = [tf.zeros([data.shape[1] as number, 1]), tf.zeros([1, 1])];
    for (let step = 0; step < STEPS; step++) {
      fit = tf.tidy((): Pair<tf.Tensor> => {
        const errors = tf.sub(tf.sigmoid(tf.add(tf.matMul(data, fit[0]), fit[1])), column);
        const gradient = tf.matMul(data, errors, true);
        return [tf.sub(fit[0], tf.mul(gradient, RATE / labels.size)), tf.sub(fit[1], tf.mul(tf.mean(errors), RATE))];
      });
    }
    return tf.concat(fit);
  },
  colour(pixels, matrix) {
    const light = tf.pow(tf.div(tf.slice(pixels, [0, 0], [-1, 3]), 255), 2.2);
    const mixed = tf.clipByValue(tf.matMul(light, matrix, false, true), 0, 1);
    return tf.concat([tf.mul(tf.pow(mixed, 1 / 2.2), 255), tf.slice(pixels, [0, 3])], 1);
  },
};

export const run: Runner = async (job, inputs) => {
  const result = tf.tidy(() =>
    JOBS[job](...(inputs.map(({ values, shape }) => tf.tensor(values, shape)) as Pair<tf.Tensor>)),
  );
  const values = await result.data();
  result.dispose();
  return values as Floats;
};
