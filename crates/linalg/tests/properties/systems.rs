//! Square systems are solved or refused whatever their units, and so is symmetry judged.

use crate::eigh;
use crate::matrices::{Case, build, cases, in_units, of_rows, uniform, units, with_eigenvalues};
use crate::ratios::{assert_near, assert_small, minus, norm, sizes, stretched, times};
use fastrand::Rng;
use tilemul_linalg::Precision::{Double, Single};
use tilemul_linalg::cholesky::cholesky;
use tilemul_linalg::failure::Failure;
use tilemul_linalg::matrix::Matrix;
use tilemul_linalg::solve::{Determinant, Factors, inverse, solve};
use tilemul_linalg::svd::{Vectors, svd};

fn condition(a: &Matrix) -> f64 {
    let s = svd(a.clone(), Vectors::None).expect("it has values").s;
    s[0] / s[s.len() - 1]
}

fn reciprocals(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value.recip()).collect()
}

#[test]
fn a_regular_system_has_the_same_solution_in_any_units() {
    for Case { a, mut random, label } in cases(true) {
        let n = a.rows;
        let shift = if condition(&a) < 1e6 { 0.0 } else { 0.37 };
        let a = build(n, n, |row, col| a[(row, col)] + shift * f64::from(row == col));
        let tolerance = 1e-14 * n as f64 * condition(&a);
        if tolerance > 1e-5 {
            continue;
        }
        let count = random.usize(1..=3);
        let x = uniform(&mut random, n, count);
        let b = times(&a, &x);
        let expected = (inverse(a.clone()).expect(&label), Determinant::of(a.clone()).expect(&label));
        assert_near(&times(&a, &expected.0), &Matrix::identity(n, n), tolerance, &label);
        for reach in [0, 8, 40, 200] {
            let label = format!("{label}, in units of up to 2^{reach}");
            let [rows, cols] = [(); 2].map(|()| units(&mut random, n, reach));
            let scaled = in_units(&a, &rows, &cols);
            let found = solve(scaled.clone(), in_units(&b, &rows, &vec![1.0; count])).expect(&label);
            assert_near(&in_units(&found, &cols, &vec![1.0; count]), &x, tolerance, &label);
            let found = in_units(&inverse(scaled.clone()).expect(&label), &cols, &rows);
            // Past this, the entries that matter in the first units can be under eps of their rows in all others.
            if reach <= 8 || (reach <= 40 && n <= 128) {
                assert_near(&found, &expected.0, tolerance, &format!("the inverse of {label}"));
            }
            let found = Determinant::of(scaled).expect(&label);
            let log = found.log() - rows.iter().chain(&cols).map(|unit| unit.ln()).sum::<f64>();
            let is_same = found.sign() == expected.1.sign() && (log - expected.1.log()).abs() < tolerance + 1e-9;
            assert!(is_same, "the determinant of {label}: {log} is not {}", expected.1.log());
        }
    }
}

#[test]
fn a_singular_system_is_refused_in_any_units() {
    for Case { mut a, mut random, label } in cases(true).filter(|case| case.a.rows > 2) {
        let n = a.rows;
        // Few enough digits are kept for the sum to be exact.
        a = build(n, n, |row, col| (a[(row, col)] * 1024.0).round());
        let [target, one, other] = [0, 1, 2].map(|step| (step + n / 2) % n);
        (0..n).for_each(|col| a[(target, col)] = a[(one, col)] - 3.0 * a[(other, col)]);
        for reach in [0, 8, 60] {
            let [rows, cols] = [(); 2].map(|()| units(&mut random, n, reach));
            let outcome = solve(in_units(&a, &rows, &cols), uniform(&mut random, n, 1));
            assert!(matches!(outcome, Err(Failure::Singular { .. })), "{label}, in units of up to 2^{reach}");
        }
    }
}

#[test]
fn a_definite_system_has_the_same_solution_in_any_units() {
    for Case { a, mut random, label } in cases(true) {
        let n = a.rows;
        let gram = times(&a.transposed(), &a);
        let ridge = 1e-3 * norm(&gram) + 1e-9;
        let a = build(n, n, |row, col| gram[(row, col)] + ridge * f64::from(row == col));
        let (x, scales) = (uniform(&mut random, n, 1), units(&mut random, n, 200));
        let scaled = in_units(&a, &scales, &scales);
        let found = Factors::positive_definite(scaled.clone(), Double)
            .and_then(|it| it.solve(in_units(&times(&a, &x), &scales, &[1.0])));
        assert_near(&in_units(&found.expect(&label), &scales, &[1.0]), &x, 1e-11, &label);
        let factor =
            in_units(&cholesky(scaled, Double).expect(&label).transposed(), &reciprocals(&scales), &vec![1.0; n]);
        assert_near(&times(&factor, &factor.transposed()), &a, 1e-14, &label);
    }
}

#[test]
fn each_equation_holds_to_its_own_rounding() {
    let a = of_rows(&[[1.0, 0.0, 1e-30], [2.0, 1.0, 0.0], [0.0, 1.0, 3.0]]);
    let b = times(&a, &Matrix::column(vec![1e-20, 1.0, 2.0]));
    let x = solve(a.clone(), b.clone()).expect("it is regular");
    let terms = times(&sizes(&a), &sizes(&x));
    let residuals = minus(&times(&a, &x), &b);
    assert!((0..3).all(|row| residuals[(row, 0)].abs() <= 8.0 * f64::EPSILON * terms[(row, 0)]), "{x:?}");
}

#[test]
fn a_matrix_that_is_not_symmetric_is_refused_in_any_units() {
    let mut random = Rng::with_seed(1);
    for coupling in [0.0, 0.25] {
        let a = of_rows(&[[1.0, coupling, coupling], [coupling, 2.0, 1.0], [coupling, -1.0, 2.0]]);
        for precision in [Single, Double] {
            for _ in 0..50 {
                let scales = units(&mut random, 3, 100);
                let scaled = in_units(&a, &scales, &scales);
                let failures =
                    [cholesky(scaled.clone(), precision).err(), Factors::positive_definite(scaled, precision).err()];
                assert!(failures.iter().all(|it| matches!(it, Some(Failure::NotSymmetric { .. }))), "{scales:?}");
            }
        }
    }
    for large in [1e11, 1e30] {
        assert!(eigh(of_rows(&[[large, 0.0, 0.0], [0.0, 2.0, 1.0], [0.0, -1.0, 2.0]]), Double).is_err());
    }
    assert!(cholesky(of_rows(&[[1e6, 1.0], [2.0, 1e6]]), Double).is_err());
}

#[test]
fn rounding_errors_do_not_count_against_symmetry() {
    for mut case in cases(true).filter(|case| case.a.rows < 100) {
        case.mirror();
        let found = eigh(case.a.clone(), Double).expect(&case.label);
        let rebuilt = times(&stretched(&found.vectors, &found.values), &found.vectors.transposed());
        eigh(rebuilt, Double).expect(&case.label);
    }
    // One of these points is the mean of all, so centring their distances leaves its row nothing but rounding errors.
    let squares = build(9, 9, |row, col| (0.1 * row as f64 - 0.1 * col as f64).powi(2));
    let centring = build(9, 9, |row, col| f64::from(row == col) - 1.0 / 9.0);
    eigh(times(&times(&centring, &squares), &centring), Double).expect("it is symmetric");

    let mut random = Rng::with_seed(2);
    let definite = with_eigenvalues(&mut random, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let rounded =
        |row, col| f64::from((definite[(row, col)] + 2e-7 * random.f64()) as f32) + 0.1 * f64::from(row == col);
    cholesky(build(6, 6, rounded), Double).expect("it was f32 once");
}

#[test]
fn the_inverse_of_a_definite_matrix_is_definite() {
    let mut random = Rng::with_seed(3);
    let hilbert = (2..=10).map(|n| build(n, n, |row, col| 1.0 / (row + col + 1) as f64));
    let graded = |n: usize| (0..n).map(|at| 1e-12f64.powf(at as f64 / (n - 1) as f64)).collect::<Vec<_>>();
    for a in hilbert.chain([5, 30, 130].map(|n| with_eigenvalues(&mut random, &graded(n)))) {
        let x = inverse(a.clone()).expect("it is regular");
        assert_eq!(x.values, x.transposed().values);
        let residual = minus(&times(&a, &x), &Matrix::identity(a.rows, a.rows));
        assert_small(&residual, norm(&a) * norm(&x), a.rows, "the inverse");
        cholesky(x, Double).expect("it is definite");
    }
}
