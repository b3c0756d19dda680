// Plain f64 arithmetic to compare with, and the page's output.

export type Matrix = number[][];

export function toMatrix(values: ArrayLike<number>, width: number): Matrix {
  return Array.from({ length: values.length / width }, (_, row) =>
    Array.from({ length: width }, (_, col) => values[row * width + col] as number),
  );
}

export function dot(one: number[], other: number[]): number {
  let sum = 0;
  for (let index = 0; index < one.length; index++) sum += (one[index] as number) * (other[index] as number);
  return sum;
}

/** rows · weightsᵀ + bias */
export function linear(rows: Matrix, weights: Matrix, bias?: ArrayLike<number>): Matrix {
  return rows.map((row) => weights.map((unit, index) => dot(row, unit) + (bias?.[index] ?? 0)));
}

export function print(line: string): void {
  document.body.appendChild(document.createElement("p")).textContent = line;
}

export function ensure(holds: boolean, finding: string): void {
  if (!holds) throw new Error(finding);
  print(finding);
}

export function ensureAgreement(actual: ArrayLike<number>, expected: Matrix, bound = 1e-5): void {
  const wanted = expected.flat();
  const differences = wanted.map((value, index) => (actual[index] as number) - value);
  const error = Math.sqrt(dot(differences, differences) / dot(wanted, wanted));
  ensure(
    actual.length === wanted.length && error < bound,
    `The relative error against f64 is ${error.toExponential(1)}.`,
  );
}
