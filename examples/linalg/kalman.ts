// A Kalman filter tracks a mass on a damped spring from noisy readings of its position.

import { add, diag, expm, matmul, mul, solve, sub, transpose } from "tilemul/linalg";

const STEP = 0.1;
export const dynamics = [
  [0, 1],
  [-4, -0.3],
];
export const readings = Array.from({ length: 200 }, (_, at) => {
  const time = STEP * (at + 1);
  return Math.exp(-0.15 * time) * Math.cos(2 * time) + 0.1 * Math.sin(at * at);
});

const transition = await expm(mul(dynamics, STEP));
const sensor = [[1, 0]];
const processNoise = diag([1e-6, 1e-4]);
const sensorNoise = 0.005;

export let state = [0, 0];
export let covariance = diag([1, 1]);
for (const reading of readings) {
  state = await matmul(transition, state);
  covariance = add(await matmul(await matmul(transition, covariance), transition, { transposeB: true }), processNoise);

  const seen = await matmul(sensor, covariance);
  const uncertainty = add(await matmul(seen, sensor, { transposeB: true }), sensorNoise);
  const gain = transpose(await solve(uncertainty, seen));
  state = add(state, await matmul(gain, sub([reading], await matmul(sensor, state))));
  covariance = await matmul(sub(diag([1, 1]), await matmul(gain, sensor)), covariance);
}
console.log("position and velocity:", state);
