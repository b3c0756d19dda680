//! Factors, the exponential, the generalised eigenproblem, ranks and residuals.

use crate::eigh;
use crate::matrices::{Case, build, cases, in_units, of_rows, uniform, units};
use crate::ratios::{assert_near, assert_small, minus, norm, sizes, stretched, times};
use fastrand::Rng;
use tilemul_linalg::Precision::Double;
use tilemul_linalg::eigh::{Eigh, Mass, Wanted};
use tilemul_linalg::expm::expm;
use tilemul_linalg::failure::Failure;
use tilemul_linalg::least_squares::{least_squares, rank, residual_norms};
use tilemul_linalg::matrix::Matrix;
use tilemul_linalg::solve::{Determinant, Factors, inverse, solve};

fn stored(factors: Factors) -> Factors {
    Factors::from_lists(factors.into_lists())
}

fn definite(a: &Matrix) -> Matrix {
    let gram = times(&a.transposed(), a);
    let shift = 1e-3 * norm(&gram).max(1.0);
    build(a.cols, a.cols, |row, col| gram[(row.min(col), row.max(col))] + shift * f64::from(row == col))
}

#[test]
fn stored_factors_give_what_the_matrix_does() {
    for mut case in cases(true) {
        case.mix_units();
        let Case { a, mut random, label } = case;
        let b = uniform(&mut random, a.rows, 2);
        let factors = Factors::general(a.clone()).map(stored);
        let from_factors = factors.as_ref().map_err(|&it| it).and_then(|it| it.solve(b.clone()));
        assert_eq!(from_factors.map(|x| x.values), solve(a.clone(), b).map(|x| x.values), "{label}");
        let Ok(factors) = factors else { continue };
        assert_eq!(factors.inverse().map(|x| x.values), inverse(a.clone()).map(|x| x.values), "{label}");
        let [own, expected] = [factors.determinant(), Determinant::of(a)].map(|it| it.expect(&label));
        assert!(own.sign() == expected.sign() && (own.log() - expected.log()).abs() < 1e-9, "{label}");
    }
}

#[test]
fn cholesky_factors_solve_invert_and_give_the_determinant() {
    for Case { a, mut random, label } in cases(true).step_by(3) {
        let a = definite(&a);
        let n = a.rows;
        let factors = stored(Factors::positive_definite(a.clone(), Double).expect(&label));
        let x = uniform(&mut random, n, 2);
        assert_near(&factors.solve(times(&a, &x)).expect(&label), &x, 1e-11, &label);
        assert_near(&times(&a, &factors.inverse().expect(&label)), &Matrix::identity(n, n), 1e-10, &label);
        let [own, expected] = [factors.determinant(), Determinant::of(a)].map(|it| it.expect(&label).log());
        assert!((own - expected).abs() < 1e-9, "{label}");
    }
}

#[test]
fn the_exponential_of_a_symmetric_matrix_is_that_of_its_values() {
    for mut case in cases(true) {
        case.mirror();
        let Case { a, mut random, label } = case;
        let size = [1e-9, 0.3, 5.0, 300.0][random.usize(..4)];
        let a = stretched(&a, &vec![size / norm(&a).max(1e-9); a.cols]);
        let Eigh { values, vectors } = eigh(a.clone(), Double).expect(&label);
        let grown: Vec<f64> = values.iter().map(|value| value.exp()).collect();
        let expected = times(&stretched(&vectors, &grown), &vectors.transposed());
        assert_near(&expm(a).expect(&label), &expected, 1e-13 * (10.0 + size), &label);
    }
}

#[test]
fn the_exponential_of_any_kind_is_the_same_in_any_units_and_has_an_inverse() {
    for Case { a, mut random, label } in cases(true) {
        let n = a.rows;
        let a = stretched(&a, &vec![6.0 / norm(&a).max(1e-9); n]);
        let [forward, back] = [1.0, -1.0].map(|sign| expm(stretched(&a, &vec![sign; n])).expect(&label));
        let scale = norm(&forward) * norm(&back);
        assert_small(&minus(&times(&forward, &back), &Matrix::identity(n, n)), scale, 10 * n, &label);
        let scales = units(&mut random, n, 10);
        let undone: Vec<f64> = scales.iter().map(|scale| scale.recip()).collect();
        let scaled = expm(in_units(&a, &scales, &undone)).expect(&label);
        assert_near(&in_units(&scaled, &undone, &scales), &forward, 1e-10, &label);
    }
}

#[test]
fn the_exponential_takes_stiff_triangles_large_corners_and_overflow() {
    let stiff = expm(of_rows(&[[-1e12, 1e12], [0.0, 1.0]])).expect("it has one");
    assert_near(&stiff, &of_rows(&[[0.0, 1f64.exp() / (1.0 + 1e-12)], [0.0, 1f64.exp()]]), 1e-14, "stiff");
    let corner = expm(of_rows(&[[1.0, 1e200], [0.0, -1.0]])).expect("it has one");
    assert!((corner[(0, 1)] / 1e200 / 1f64.sinh() - 1.0).abs() < 1e-13);
    assert_eq!(expm(of_rows(&[[-1e308, 1e300], [1e300, -1e308]])).map(|it| it.values), Ok(vec![0.0; 4]));
    assert_eq!(expm(of_rows(&[[400.0, 400.0], [400.0, 400.0]])).err(), Some(Failure::Overflow));
}

#[test]
fn the_generalised_problem_holds_in_any_units() {
    for mut case in cases(true) {
        case.mirror();
        let Case { a, mut random, label } = case;
        let n = a.rows;
        let b = definite(&uniform(&mut random, n, n));
        let reach = [0, 40][random.usize(..2)];
        let scales = units(&mut random, n, reach);
        let count = [n, random.usize(1..=n.min(5))][random.usize(..2)];
        let wanted = Wanted { count, is_largest: random.bool(), report: &|_| {} };
        let mass = Mass::of(in_units(&b, &scales, &scales), Double).expect(&label);
        let Eigh { values, vectors } = mass.eigh(in_units(&a, &scales, &scales), Double, wanted).expect(&label);
        let v = in_units(&vectors, &scales, &vec![1.0; count]);
        let weighted = times(&b, &v);
        assert!(values.is_sorted(), "{label}");
        assert_near(&times(&v.transposed(), &weighted), &Matrix::identity(count, count), 1e-11, &label);
        assert_small(&minus(&times(&a, &v), &stretched(&weighted, &values)), 1e3 * norm(&a) * norm(&v), n, &label);
    }
    assert_eq!(
        Mass::of(of_rows(&[[1.0, 2.0], [2.0, 1.0]]), Double).err(),
        Some(Failure::NotPositiveDefinite { row: 1 })
    );
}

#[test]
fn the_rank_and_the_residuals_are_those_of_the_fit() {
    for mut case in cases(false) {
        case.mix_units();
        let Case { a, mut random, label } = case;
        let b = uniform(&mut random, a.rows, 2);
        let Ok(fit) = least_squares(a.clone(), Some(b.clone()), None) else { continue };
        assert_eq!(rank(a.clone(), None), Ok(fit.rank), "{label}");
        let residuals = minus(&times(&a, &fit.x), &b);
        let found = residual_norms(a.clone(), &fit.x, b.clone()).expect(&label);
        let gaps =
            build(1, 2, |_, col| found[col] - residuals.col(col).iter().fold(0.0, |sum: f64, it| sum.hypot(*it)));
        assert_small(&gaps, norm(&times(&sizes(&a), &sizes(&fit.x))) + norm(&b), a.rows, &label);
    }
    for scale in [1e-300, 1e300] {
        let b = uniform(&mut Rng::with_seed(1), 2, 1);
        let found = residual_norms(Matrix::zeros(2, 1), &Matrix::zeros(1, 1), stretched(&b, &[scale]));
        assert!((found.expect("it has one")[0] / scale / b.values[0].hypot(b.values[1]) - 1.0).abs() < 1e-15);
    }
}
