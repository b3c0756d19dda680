use crate::generate::{roomy, shape};
use crate::{known_answers::has_checks, plans::check_limits};
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::error::Code;
use tilemul_core::memory::{Reader, Writer};
use tilemul_kernel::profile::{Kind, Profile};
use tilemul_ops::lu::Lu;
use tilemul_ops::operation::{Operands, Operation};

pub fn system(size: usize, width: usize, is_factored: bool, gpu: &Profile) -> (Lu, Operands) {
    let shape = shape(&[size + 1 + width, size]);
    let whole = Operand::whole(Dtype::F32, shape.count());
    (Lu::new(&shape, is_factored, false, &gpu.limits).unwrap(), Operands::new(vec![Some(whole)], whole))
}

fn computed(operation: &dyn Operation, input: &[f32]) -> Vec<f32> {
    let mut output = vec![0.0; input.len()];
    operation.compute(&[Some(Reader::of_floats(input))], &mut Writer::of_floats(&mut output)).unwrap();
    output
}

#[test]
fn the_twin_solves_when_it_factors_and_again_from_its_factors() {
    const SIZE: usize = 96;
    const WIDTH: usize = 8;
    const SIDES: usize = SIZE * (SIZE + 1);
    let mut random = fastrand::Rng::with_seed(1);
    let given: Vec<f32> = (0..SIDES + SIZE * WIDTH).map(|_| random.f32() - 0.5).collect();
    let mut result = computed(&system(SIZE, WIDTH, false, &roomy()).0, &given);
    let solutions = result[SIDES..].to_vec();
    for (at, &expected) in given[SIDES..].iter().enumerate() {
        let term = |k: usize| f64::from(given[at / WIDTH * SIZE + k]) * f64::from(solutions[k * WIDTH + at % WIDTH]);
        let sizes: f64 = (0..SIZE).map(|k| term(k).abs()).sum();
        assert!(((0..SIZE).map(term).sum::<f64>() - f64::from(expected)).abs() < 1e-5 * sizes);
    }
    result[SIDES..].copy_from_slice(&given[SIDES..]);
    assert_eq!(computed(&system(SIZE, WIDTH, true, &roomy()).0, &result)[SIDES..], solutions);
}

#[test]
fn a_system_is_planned_within_a_phones_limits_or_refused() {
    let phone = Profile::new(Kind::Phone);
    for (size, width) in [(32, 4), (1408, 44), (5600, 176)] {
        for is_factored in [false, true] {
            let (lu, operands) = system(size, width, is_factored, &phone);
            check_limits(&lu, &operands, &phone);
            has_checks(&lu, &operands, &phone).unwrap();
        }
    }
    let code = |sizes: &[usize]| Lu::new(&shape(sizes), false, false, &phone.limits).err().map(|error| error.code);
    assert_eq!([code(&[8197, 8192]), code(&[38, 33])], [Some(Code::TooLarge), Some(Code::ShapeMismatch)]);
}

#[test]
fn another_drivers_rounding_would_pass_the_known_answer() {
    let (lu, operands) = system(32, 4, false, &roomy());
    let check = lu.known_answers(&operands, &roomy()).remove(0);
    let count = 69 * 64;
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut input = check.contents(0).unwrap();
        input.iter_mut().for_each(|value| *value *= 1.0 + 4e-6 * (random.f32() - 0.5));
        let mut result = check.contents(tilemul_core::layout::OUTPUT).unwrap();
        result[..count].copy_from_slice(&computed(&*check.operation, &input[..count]));
        assert!(check.is_right(&result).unwrap(), "seed {seed}");
    }
}
