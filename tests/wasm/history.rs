use tilemul::core::error::{Code, Error};
use tilemul::host::Completion;
use tilemul::runtime::tensor::History;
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
                history.overwrite(range, vec![write.clone()]);
                writes.push((write, fails));
            } else {
                let (range, mut causes) = (start / 50 * 50..random.usize(start..=200), Vec::new());
                history.collect(range.clone(), &mut causes);
                reads.push((Completion::all(causes), model[range].contains(&true)));
            }
        }
        for (write, fails) in writes {
            write.settle(if fails { Err(Error { code: Code::GpuError, message: String::new() }) } else { Ok(()) });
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
        history.overwrite(2 * row..2 * row + 1, vec![Completion::default()]);
        let mut causes = Vec::new();
        history.collect(0..600_000, &mut causes);
        assert!((1..=8).contains(&causes.len()));
    }
}
