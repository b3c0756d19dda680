use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::memory::{Reader, Writer};

#[test]
fn planes_lie_apart_and_can_each_be_bound_from_one_element() {
    let format = Dtype::Q4_0.format();
    let capacity = 32 * 1001;
    assert_eq!([0, 1].map(|plane| format.bytes_in(plane, capacity, 0..capacity)), [0..16_016, 16_128..18_130]);
    assert_eq!(format.storage_bytes(capacity), 18_130);
    for element in (0..capacity).step_by(97) {
        let start = format.aligned_start(element);
        assert!(start <= element && element - start < 32 * 128);
        assert!((0..2).all(|plane| format.bytes_in(plane, capacity, start..element).start.is_multiple_of(256)));
    }
}

#[test]
fn a_dtype_reads_what_it_wrote_at_any_offset() {
    for dtype in [Dtype::F32, Dtype::F16, Dtype::Bf16] {
        let (operand, mut words) = (Operand { dtype, offset: 3, capacity: 12 }, [0.0; 12]);
        let mut writer = Writer::new(operand, &mut words);
        writer.write(1, &[1.0, -2.5, 3.0, 0.25, 1e6]);
        assert_eq!(writer.invalid.is_some(), dtype == Dtype::F16);
        assert_eq!(Reader::new(operand, &words).line(0, 2, &mut [9.0; 3]), [0.0, -2.5, 0.25]);
    }
}
