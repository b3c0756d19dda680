// Words for the value that came in place of a good argument.

/** "Float32Array", "Array" and so on, also for objects from another frame. */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

function nameOf(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 40));
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `an array of length ${value.length}`;
  const kind = kindOf(value) === "Object" ? Object.getPrototypeOf(value)?.constructor?.name : kindOf(value);
  if (kind && kind !== "Object") return `${/^[AEIO]/.test(kind) ? "an" : "a"} ${kind}`;
  const keys = Object.keys(value);
  return keys.length === 0 ? "an empty object" : `an object { ${keys.slice(0, 4).join(", ")}${keys[4] ? ", …" : ""} }`;
}

/** `advice` is a sentence that says what to do. A promise needs only to be awaited, whatever was expected. */
export function describe(value: unknown, advice?: string | false): string {
  const next = kindOf(value) === "Promise" ? "Await it first" : advice;
  return next ? `${nameOf(value)}. ${next}` : nameOf(value);
}

/** Describes what should have been a number. It is often text from a form or a file. */
export function describeNumber(value: unknown): string {
  const isText = typeof value === "string" && value.trim() !== "" && Number.isFinite(Number(value));
  return describe(value, (isText || typeof value === "bigint") && "Convert it with Number()");
}

/** Describes what should have been a flat array of floats, with the conversion that would make it one. */
export function describeValues(name: string, value: unknown): string {
  const kind = kindOf(value);
  const advise = (advice: string | false) => describe(value, advice);
  if (kind === "Tensor") return advise(`Use its own methods, or pass await ${name}.read()`);
  if (kind === "ImageData") return advise(`Pass ${name}.data`);
  if (kind.endsWith("ArrayBuffer")) return advise(`If it holds f32 values, pass new Float32Array(${name})`);
  if (/^(Big)?(Ui|I)nt\d+Array$/.test(kind)) {
    const bytes = `, or new Float32Array(Uint8Array.from(${name}).buffer) if it holds the bytes of f32 values`;
    return advise(`Pass Float32Array.from(${name}, Number)${kind === "Uint8Array" ? bytes : ""}`);
  }
  return advise(kind === "Object" && "A matrix with a shape of its own goes to tilemul/linalg, or to context.tensor");
}
