use tilemul_core::error::{Code, Error};
use tilemul_host::Completion;
use tilemul_tensors::History;
use wasm_bindgen_test::wasm_bindgen_test;

#[wasm_bindgen_test]
async fn a_range_rests_on_its_own_writes_and_no_others() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let (mut history, mut model, mut writes, mut reads) =
            (History::default(), [false; 200], Vec::new(), Vec::new());
        for _ in 0..300 {
            let start = random.usize(..200);
            if random.bool() {
                let (range, fails, write) =
                    (start..200.min(start + random.usize(..5)), random.u8(..60) == 0, Completion::default());
                model[range.clone()].fill(fails);
                history.overwrite(range, vec![write.clone()], None);
                writes.push((write, fails));
            } else {
                let (range, mut causes) = (start / 50 * 50..random.usize(start..=200), Vec::new());
                history.collect(range.clone(), &mut causes);
                reads.push((Completion::all(causes), model[range].contains(&true)));
            }
        }
        for (write, fails) in writes {
            write.settle(if fails { Err(Error::new(Code::GpuError, format_args!(""))) } else { Ok(()) });
        }
        for (read, fails) in reads {
            assert_eq!(read.wait().await.is_err(), fails);
        }
    }
}

/// With work that grew as the square, this would take far longer than the runner allows.
#[wasm_bindgen_test]
fn a_table_takes_many_rows_and_is_used_after_each() {
    let mut history = History::default();
    for row in 0..300_000 {
        history.overwrite(2 * row..2 * row + 1, vec![Completion::default()], None);
        let mut causes = Vec::new();
        history.collect(0..600_000, &mut causes);
        assert!((1..=8).contains(&causes.len()));
    }
}

#[wasm_bindgen_test]
fn a_table_takes_many_rows_in_falling_order() {
    let (mut history, mut causes) = (History::default(), Vec::new());
    (0..1_000_000).rev().for_each(|row| history.overwrite(row..row + 1, vec![Completion::default()], None));
    history.collect(5..8, &mut causes);
    assert_eq!(causes.len(), 3);
}
