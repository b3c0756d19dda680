// The methods of a tensor that work element by element.

import { type Elementary, wasm } from "../loading/wasm.js";
import type { Tensor } from "../types.js";
import { invalid, invalidNumber, noMore, options } from "./arguments.js";
import { activationOf } from "./gemm.js";
import { STATE, type TensorState } from "./tensor-state.js";

type Name = keyof typeof Elementary;

const OUT_OPTION = ["out"];

function checkScalar(name: string, value: number, isDivisor = false): number {
  const rounded = Math.fround(value);
  const vanishes = isDivisor && rounded === 0 && value !== 0;
  if (vanishes || Number.isFinite(rounded) !== Number.isFinite(value))
    throw invalid(name, "in the range of f32", value);
  return value;
}

function checkBound(name: string, value: unknown): number {
  if (typeof value !== "number" || Number.isNaN(value)) throw invalidNumber(name, "a number", value);
  return checkScalar(name, value);
}

function refuseExtra(name: Name, takes: number, extra: unknown[]): void {
  if (extra.length > 0) noMore(name.charAt(0).toLowerCase() + name.slice(1), takes, extra);
}

function unary(tensor: ElementwiseMethods, name: Name, extra: unknown[]): Tensor {
  refuseExtra(name, 0, extra);
  const own = tensor[STATE]();
  return own.result(wasm.elementwise(wasm.Elementary[name], own.live(), 0, 0, 0, 0, 0));
}

function binary(tensor: ElementwiseMethods, name: Name, other: unknown, given: unknown, extra: unknown[]): Tensor {
  refuseExtra(name, 2, extra);
  const [own, { out }] = [tensor[STATE](), options(given, OUT_OPTION)];
  const [x, isNumber] = [own.live(), typeof other === "number"];
  if (typeof other === "string" || typeof other === "bigint")
    throw invalidNumber("other", "a tensor or a number", other);
  const second = isNumber ? 0 : own.operand("other", other, "a tensor or a number");
  const number = isNumber ? checkScalar("other", other as number, name === "Div") : 0;
  return own.result(wasm.elementwise(wasm.Elementary[name], x, own.optional("out", out), second, number, 0, 0), out);
}

export abstract class ElementwiseMethods {
  abstract readonly [STATE]: () => TensorState;

  neg(...extra: unknown[]): Tensor {
    return unary(this, "Neg", extra);
  }

  abs(...extra: unknown[]): Tensor {
    return unary(this, "Abs", extra);
  }

  sign(...extra: unknown[]): Tensor {
    return unary(this, "Sign", extra);
  }

  sqrt(...extra: unknown[]): Tensor {
    return unary(this, "Sqrt", extra);
  }

  exp(...extra: unknown[]): Tensor {
    return unary(this, "Exp", extra);
  }

  log(...extra: unknown[]): Tensor {
    return unary(this, "Log", extra);
  }

  sin(...extra: unknown[]): Tensor {
    return unary(this, "Sin", extra);
  }

  cos(...extra: unknown[]): Tensor {
    return unary(this, "Cos", extra);
  }

  floor(...extra: unknown[]): Tensor {
    return unary(this, "Floor", extra);
  }

  ceil(...extra: unknown[]): Tensor {
    return unary(this, "Ceil", extra);
  }

  round(...extra: unknown[]): Tensor {
    return unary(this, "Round", extra);
  }

  add(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "Add", other, given, extra);
  }

  sub(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "Sub", other, given, extra);
  }

  mul(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "Mul", other, given, extra);
  }

  div(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "Div", other, given, extra);
  }

  pow(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "Pow", other, given, extra);
  }

  maximum(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "Maximum", other, given, extra);
  }

  minimum(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "Minimum", other, given, extra);
  }

  equal(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "Equal", other, given, extra);
  }

  notEqual(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "NotEqual", other, given, extra);
  }

  less(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "Less", other, given, extra);
  }

  lessEqual(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "LessEqual", other, given, extra);
  }

  greater(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "Greater", other, given, extra);
  }

  greaterEqual(other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    return binary(this, "GreaterEqual", other, given, extra);
  }

  activate(activation: unknown, ...extra: unknown[]): Tensor {
    noMore("activate", 1, extra);
    this[STATE]().live();
    return unary(this, activationOf(activation), []);
  }

  clamp(low: unknown, high: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("clamp", 3, extra);
    const [own, { out }] = [this[STATE](), options(given, OUT_OPTION)];
    const [x, least, most] = [own.live(), checkBound("low", low), checkBound("high", high)];
    if (least > most) throw invalid("low", `at most high (${most})`, low);
    return own.result(wasm.elementwise(wasm.Elementary.Clamp, x, own.optional("out", out), 0, least, 0, most), out);
  }

  where(condition: unknown, other: unknown, given?: unknown, ...extra: unknown[]): Tensor {
    noMore("where", 3, extra);
    const [own, { out }] = [this[STATE](), options(given, OUT_OPTION)];
    const [x, mask, isNumber] = [own.live(), own.operand("condition", condition), typeof other === "number"];
    const third = isNumber ? 0 : own.operand("other", other, "a tensor or a number");
    const number = isNumber ? checkScalar("other", other as number) : 0;
    return own.result(
      wasm.elementwise(wasm.Elementary.Where, x, own.optional("out", out), mask, 0, third, number),
      out,
    );
  }
}
