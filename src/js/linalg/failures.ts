// Words the failures of the wasm module, which modules/linalg/src/failures.rs names.

import { TilemulError } from "../error.js";
import { invalid } from "../interface/arguments.js";
import { Failure } from "./instance.js";
import { type Operand, pathTo } from "./operand.js";

/** Any other error is given back as it is. */
export function worded(failure: unknown, name: string, inputs: Operand[]): unknown {
  if (!(failure instanceof Failure)) return failure;
  const { kind, numbers, input = 0, matrix = 0 } = failure.details;
  const [first = 0, second = 0, third = 0, fourth = 0] = numbers;
  const operand = inputs[input] as Operand;
  const isBatch = operand?.axes === 3;
  const a = isBatch ? `${operand.name}[${matrix}]` : (operand?.name ?? "a");
  const path = (row: number, column: number) => pathTo(operand, row + (isBatch ? matrix * operand.rows : 0), column);
  const entry = (row: number, column: number, value: number) => `${path(row, column)} is ${value}`;
  const error = (code: TilemulError["code"], message: string) => new TilemulError(code, `${name}: ${message}`);
  const where = inputs.some(({ axes }) => axes === 3) ? ` for matrix ${matrix}` : "";
  switch (kind) {
    case "not_finite":
      return invalid(path(first, second), "finite", third);
    case "not_symmetric": {
      const entries = `${entry(first, second, third)} and ${entry(second, first, fourth)}`;
      return error(
        "INVALID_ARGUMENT",
        `${a} must be symmetric, but ${entries}${name === "eigh" && input === 0 ? ". For any square matrix, use eig" : ""}`,
      );
    }
    case "not_triangular": {
      const side = first < second ? "lower" : "upper";
      return error("INVALID_ARGUMENT", `${a} must be ${side} triangular, but ${entry(first, second, third)}`);
    }
    case "singular": {
      const how =
        first < Infinity ? ` to working precision (its condition number is about ${first.toExponential(0)})` : "";
      const other = name === "solve" ? "lstsq" : "pinv or lstsq";
      return error("SINGULAR", `${a} is singular${how}. For a least-squares answer, use ${other}`);
    }
    case "not_positive_definite": {
      const block = `its leading ${first + 1} × ${first + 1} block`;
      return error("NOT_POSITIVE_DEFINITE", `${a} must be positive definite, but ${block} is not`);
    }
    case "no_convergence":
      return error("NO_CONVERGENCE", `no method gave a result${where} that passed its check`);
    case "overflow": {
      const advice = name === "det" ? "Use slogdet" : "Scale the input";
      return error("TOO_LARGE", `the result${where} is past 1.8e308, the range of f64. ${advice}`);
    }
    case "out_of_memory":
      return error(
        "OUT_OF_MEMORY",
        `there is not enough memory for ${a}${operand ? `, which is ${operand.rows} × ${operand.columns}` : ""}`,
      );
    default:
      return error("NO_CONVERGENCE", `the factorisation broke down${where}`);
  }
}

export function allocate(length: number): Float64Array<ArrayBuffer> {
  try {
    return new Float64Array(length);
  } catch (cause) {
    throw new TilemulError("OUT_OF_MEMORY", `no memory for an array of ${length} values`, { cause });
  }
}
