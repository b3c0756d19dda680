// Tells the host of a value that the operation cannot take. Such a value is never 0, which stands for no error.

// The flag starts as zeros, so the first place is kept inverted.
struct ErrorFlag { value: atomic<u32>, first_place: atomic<u32>, last_place: atomic<u32> }

@group(0) @binding(error_flag_binding) var<storage, read_write> error_flag: ErrorFlag;

// `place` is the element of the result that the value was meant for.
fn report_invalid(value: f32, place: u32) {
    atomicMax(&error_flag.value, bitcast<u32>(value));
    atomicMax(&error_flag.first_place, ~place);
    atomicMax(&error_flag.last_place, place);
}
