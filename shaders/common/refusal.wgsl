// Tells the host of a value that the operation cannot take. It is never 0, which stands for none.

@group(0) @binding(refused_binding) var<storage, read_write> refused: atomic<u32>;

fn refuse(value: f32) {
    atomicMax(&refused, bitcast<u32>(value));
}
