// Words the failures of the wasm module, which are numbered in linalg/src/call.rs.

import { TilemulError } from "../error.js";
import { invalid } from "../interface/arguments.js";
import { type Failure, OUT_OF_MEMORY } from "./instance.js";
import { type Operand, pathTo, valueAt } from "./operand.js";

export function errorOf(
  [kind, first = 0, row = 0, column = 0]: Failure,
  name: string,
  inputs: Operand[],
): TilemulError {
  const a = inputs[0] as Operand;
  const entry = (row: number, column: number) => `${pathTo(a, row, column)} is ${valueAt(a, row, column)}`;
  const error = (code: TilemulError["code"], message: string) => new TilemulError(code, `${name}: ${message}`);
  switch (kind) {
    case 1: {
      const input = inputs[first] as Operand;
      return invalid(pathTo(input, row, column), "finite", valueAt(input, row, column));
    }
    case 2:
      return error("INVALID_ARGUMENT", `a must be symmetric, but ${entry(row, column)} and ${entry(column, row)}`);
    case 3:
      return error(
        "INVALID_ARGUMENT",
        `a must be ${row < column ? "lower" : "upper"} triangular, but ${entry(row, column)}`,
      );
    case 4: {
      const how = Number.isFinite(first)
        ? ` to working precision (its condition number is about ${first.toExponential(0)})`
        : "";
      return error(
        "SINGULAR",
        `a is singular${how}. For a least-squares answer, use ${name === "solve" ? "lstsq" : "pinv or lstsq"}`,
      );
    }
    case 5:
      return error(
        "NOT_POSITIVE_DEFINITE",
        `a must be positive definite, but its leading ${row + 1} × ${row + 1} block is not`,
      );
    case 6:
      return error("NO_CONVERGENCE", "the iteration did not converge");
    case 7:
      return error(
        "TOO_LARGE",
        `the result is past 1.8e308, the range of f64. ${name === "det" ? "Use slogdet" : "Scale the input"}`,
      );
    case OUT_OF_MEMORY:
      return error("OUT_OF_MEMORY", `there is not enough memory for ${a.name}, which is ${a.rows} × ${a.columns}`);
    default:
      return error("NO_CONVERGENCE", "the factorisation broke down");
  }
}

export function allocate(length: number): Float64Array<ArrayBuffer> {
  try {
    return new Float64Array(length);
  } catch (cause) {
    throw new TilemulError("OUT_OF_MEMORY", `no memory for an array of ${length} values`, { cause });
  }
}
