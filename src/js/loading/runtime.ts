// What the f32 modules call in JavaScript. `crates/host/src/runtime.rs` is the other side.

import { TilemulError } from "../error.js";
import { noteFallback } from "../host/fallbacks.js";
import { isPhone } from "../host/phone.js";
import { endSlice, nextTask, passOn, waitForSlice } from "../host/slices.js";
import { pool } from "../workers/pool.js";

/** This counts the tensors of all contexts that have been neither disposed of nor collected. */
export const liveTensors = { count: 0 };

function error(code: TilemulError["code"], message: string): TilemulError {
  if (code !== "OUT_OF_MEMORY" || liveTensors.count === 0) return new TilemulError(code, message);
  const advice = "Dispose of those that you no longer need, or put each step of a loop in context.scope";
  return new TilemulError(code, `${message}. ${liveTensors.count} tensors are alive. ${advice}`);
}

export const RUNTIME: object = { error, noteFallback, isPhone, nextTask, waitForSlice, passOn, endSlice, pool };
