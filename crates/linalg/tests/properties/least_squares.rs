//! Least squares finds the same rank and fit whatever the units, and the solution of least norm.

use crate::matrices::{Case, build, cases, in_units, one_hot, uniform, units};
use crate::ratios::{assert_near, minus, norm, sizes, times};
use fastrand::Rng;
use tilemul_linalg::least_squares::{LeastSquares, least_squares};
use tilemul_linalg::matrix::Matrix;
use tilemul_linalg::svd::{Vectors, svd};

fn lstsq(a: &Matrix, b: &Matrix) -> LeastSquares {
    least_squares(a.clone(), Some(b.clone()), None).expect("it has a solution")
}

fn is_coarse(a: &Matrix) -> bool {
    a.values.iter().all(|it| *it == 0.0 || it.abs() > 0.1)
}

/// Gives the cases whose rank is beyond doubt, with that rank.
fn of_clear_rank() -> impl Iterator<Item = (Case, usize)> {
    cases(false).filter_map(|case| {
        let s = svd(case.a.clone(), Vectors::None).expect("it has values").s;
        let [clear, possible] = [1e-4, 4e-15].map(|share| s.iter().filter(|&&value| value > share * s[0]).count());
        // In other units, small entries could give the matrix more rank.
        (clear == s.len() || (clear == possible && is_coarse(&case.a))).then_some((case, clear))
    })
}

#[test]
fn rank_and_fit_do_not_depend_on_the_units_of_columns() {
    for (Case { a, mut random, label }, rank) in of_clear_rank() {
        let b = uniform(&mut random, a.rows, 2);
        let plain = least_squares(a.clone(), Some(b.clone()), Some(1e-9)).expect(&label);
        let fit = times(&a, &plain.x);
        let assert_fit = |a: &Matrix, x: &Matrix, label: &str| {
            let error = norm(&minus(&times(a, x), &fit));
            let terms = norm(&times(&sizes(a), &sizes(x)));
            assert!(error <= 1e-8 * norm(&b) + 1e-11 * terms && error < 1e-3, "{label}: the fit is out by {error:e}");
        };
        // With tiny entries in vast units, the solution of least norm is itself a sum that cancels.
        for reach in [0, 6, if is_coarse(&a) { 200 } else { 12 }] {
            let label = format!("{label}, in units of up to 2^{reach}");
            let scaled = in_units(&a, &vec![1.0; a.rows], &units(&mut random, a.cols, reach));
            let found = lstsq(&scaled, &b);
            assert_eq!(found.rank, rank, "{label}");
            assert_fit(&scaled, &found.x, &label);
            if reach <= 6 {
                let least = least_squares(scaled.clone(), Some(b.clone()), Some(1e-12)).expect(&label).x;
                assert!(norm(&minus(&found.x, &least)) <= 1e-6 * (norm(&least) + norm(&b)), "least norm of {label}");
            }
            let pseudo_inverse = least_squares(scaled.clone(), None, None).expect(&label).x;
            assert_fit(&scaled, &times(&pseudo_inverse, &b), &format!("pinv of {label}"));
        }
    }
}

#[test]
fn a_consistent_system_is_solved_whatever_the_units_of_its_rows() {
    for (Case { a, mut random, label }, _) in
        of_clear_rank().filter(|(case, rank)| *rank == case.a.rows.min(case.a.cols))
    {
        let b = times(&a, &uniform(&mut random, a.cols, 1));
        let expected = lstsq(&a, &b);
        for reach in [6, if is_coarse(&a) { 30 } else { 12 }] {
            let label = format!("{label}, in units of up to 2^{reach}");
            let rows = units(&mut random, a.rows, reach);
            let found = lstsq(&in_units(&a, &rows, &vec![1.0; a.cols]), &in_units(&b, &rows, &[1.0]));
            assert_eq!(found.rank, expected.rank, "{label}");
            assert_near(&found.x, &expected.x, 1e-6, &label);
        }
    }
}

#[test]
fn a_line_over_unix_times_has_its_slope() {
    for (count, step) in [(100, 60.0), (1_000_000, 1.0 / 1_048_576.0)] {
        let a = build(count, 2, |row, col| if col == 0 { 1.0 } else { 1.76e9 + step * row as f64 });
        let found = lstsq(&a, &build(count, 1, |row, _| 20.0 + row as f64 / 2.0));
        assert_eq!(found.rank, 2);
        assert!((found.x[(1, 0)] * 2.0 * step - 1.0).abs() < if count == 100 { 1e-9 } else { 1e-5 });
    }
}

#[test]
fn a_repeated_column_of_times_shares_its_slope() {
    let time = |row: usize| 1.76e9 + 60.0 * row as f64;
    let a = build(100, 3, |row, col| [1.0, time(row), 1000.0 * time(row)][col]);
    let found = lstsq(&a, &build(100, 1, |row, _| 20.0 + row as f64 / 2.0));
    let share = 1.0 / 120.0 / (1.0 + 1e6);
    assert_eq!(found.rank, 2);
    for (found, expected) in found.x.values.iter().zip([20.0 - 1.76e9 / 120.0, share, 1000.0 * share]) {
        assert!((found / expected - 1.0).abs() < 1e-8, "{found} is not {expected}");
    }
}

#[test]
fn rounding_over_many_rows_adds_no_rank() {
    let a = one_hot(&mut Rng::with_seed(1), 500_000, 7);
    let rank = least_squares(a.resized(500, 7), None, Some(1e-9)).expect("it has one").rank;
    assert!(rank < 7);
    assert_eq!(lstsq(&a, &Matrix::zeros(a.rows, 1)).rank, rank);
}

#[test]
fn a_sample_at_the_mean_adds_no_rank() {
    let data = build(101, 2, |row, col| (0.3 + row as f64 / 7.0) * [1.0, 0.1][col]);
    let centred = build(101, 2, |row, col| data[(row, col)] - data.col(col).iter().sum::<f64>() / 101.0);
    assert_eq!(lstsq(&centred, &Matrix::zeros(101, 1)).rank, 1);
}

#[test]
fn a_given_rcond_goes_by_the_singular_values_as_they_are() {
    let a = build(3, 3, |row, col| f64::from(row == col) * [1.0, 1e-3, 1e-30][row]);
    let ranks = [None, Some(1e-2), Some(1e-9)].map(|rcond| least_squares(a.clone(), None, rcond).unwrap().rank);
    assert_eq!(ranks, [3, 1, 2]);
}
