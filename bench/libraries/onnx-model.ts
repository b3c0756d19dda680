// Just enough of the ONNX protobuf encoding for a graph of a few nodes.

type Bytes = Uint8Array;

const [FLOAT, UINT8, INT64] = [1, 2, 7];

function join(...parts: ArrayLike<number>[]): Bytes {
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

const varint = (value: number): number[] =>
  value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
const integer = (field: number, value: number): Bytes => join(varint(field * 8), varint(value));
const message = (field: number, ...parts: Bytes[]): Bytes =>
  join(varint(field * 8 + 2), varint(join(...parts).length), ...parts);
const text = (field: number, value: string): Bytes => message(field, new TextEncoder().encode(value));

/** `op` may start with a domain, as in "com.microsoft:MatMulNBits". */
export function node(op: string, inputs: string[], outputs: string[], attributes: Record<string, number> = {}): Bytes {
  const [name = "", domain = ""] = op.split(":").reverse();
  const encoded = Object.entries(attributes).map(([name, value]) =>
    message(5, text(1, name), integer(3, value), integer(20, 2)),
  );
  return message(
    1,
    ...inputs.map((name) => text(1, name)),
    ...outputs.map((name) => text(2, name)),
    text(4, name),
    ...encoded,
    text(7, domain),
  );
}

export function constant(name: string, shape: number[], values: Float32Array | Uint8Array | BigInt64Array): Bytes {
  const type = values instanceof Float32Array ? FLOAT : values instanceof Uint8Array ? UINT8 : INT64;
  return message(
    5,
    ...shape.map((size) => integer(1, size)),
    integer(2, type),
    text(8, name),
    message(9, new Uint8Array(values.buffer)),
  );
}

/** The inputs are "a" and "b", and the output is "c". */
export function model(parts: Bytes[], shapes: number[][], output: "floats" | "indices"): Uint8Array {
  const inputs = shapes.map((shape, index) => {
    const dimensions = message(2, ...shape.map((size) => message(1, integer(1, size))));
    return message(11, text(1, index === 0 ? "a" : "b"), message(2, message(1, integer(1, FLOAT), dimensions)));
  });
  const result = message(12, text(1, "c"), message(2, message(1, integer(1, output === "floats" ? FLOAT : INT64))));
  const versions = [message(8, integer(2, 17)), message(8, text(1, "com.microsoft"), integer(2, 1))];
  return join(integer(1, 8), message(7, ...parts, text(2, "bench"), ...inputs, result), ...versions);
}
