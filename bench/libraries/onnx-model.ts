// Just enough of the ONNX protobuf encoding for a graph of a few nodes.

type Bytes = number[];

const [FLOAT, INT64] = [1, 7];

const varint = (value: number): Bytes =>
  value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
const integer = (field: number, value: number): Bytes => [...varint(field * 8), ...varint(value)];
const message = (field: number, ...parts: Bytes[]): Bytes => [
  ...varint(field * 8 + 2),
  ...varint(parts.flat().length),
  ...parts.flat(),
];
const text = (field: number, value: string): Bytes => message(field, [...new TextEncoder().encode(value)]);

export function node(op: string, inputs: string[], outputs: string[], attributes: Record<string, number> = {}): Bytes {
  const encoded = Object.entries(attributes).map(([name, value]) =>
    message(5, text(1, name), integer(3, value), integer(20, 2)),
  );
  return message(
    1,
    ...inputs.map((name) => text(1, name)),
    ...outputs.map((name) => text(2, name)),
    text(4, op),
    ...encoded,
  );
}

export function integers(name: string, values: number[]): Bytes {
  return message(
    5,
    integer(1, values.length),
    integer(2, INT64),
    ...values.map((value) => integer(7, value)),
    text(8, name),
  );
}

/** The inputs are "a" and "b", and the output is "c". */
export function model(parts: Bytes[], shapes: number[][], output: "floats" | "indices"): Uint8Array {
  const inputs = shapes.map((shape, index) => {
    const dimensions = message(2, ...shape.map((size) => message(1, integer(1, size))));
    return message(11, text(1, index === 0 ? "a" : "b"), message(2, message(1, integer(1, FLOAT), dimensions)));
  });
  const result = message(12, text(1, "c"), message(2, message(1, integer(1, output === "floats" ? FLOAT : INT64))));
  return Uint8Array.from(
    [integer(1, 8), message(7, ...parts, text(2, "bench"), ...inputs, result), message(8, integer(2, 17))].flat(),
  );
}
