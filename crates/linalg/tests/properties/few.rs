//! A few values and vectors are those of the full decomposition, with every copy of a repeated one.

use crate::matrices::{KINDS, build, rounds, signed, uniform, with_eigenvalues};
use crate::ratios::{assert_orthonormal, assert_small, minus, norm, stretched, times};
use fastrand::Rng;
use std::cell::Cell;
use tilemul_linalg::Precision::Double;
use tilemul_linalg::eigh::{Eigh, Wanted, eigh};
use tilemul_linalg::matrix::Matrix;
use tilemul_linalg::qr::qr;
use tilemul_linalg::svd::{Svd, Vectors, largest_of, svd};

fn assert_same_values(found: &[f64], expected: &[f64], a: &Matrix, label: &str) {
    assert_eq!(found.len(), expected.len(), "{label}");
    assert_small(&build(1, found.len(), |_, at| found[at] - expected[at]), norm(a), a.rows, label);
}

fn assert_few_eigenvalues(a: &Matrix, count: usize, is_largest: bool, label: &str) {
    let n = a.rows;
    let all = eigh(a.clone(), Double, Wanted::all(n)).expect(label).values;
    let Eigh { values, vectors } = eigh(a.clone(), Double, Wanted { count, is_largest, report: &|_| {} }).expect(label);
    assert_same_values(&values, if is_largest { &all[n - count..] } else { &all[..count] }, a, label);
    assert_orthonormal(&vectors, label);
    assert_small(&minus(&times(a, &vectors), &stretched(&vectors, &values)), norm(a), n, label);
}

fn assert_few_singular_values(a: &Matrix, count: usize, label: &str) {
    let size = a.rows.max(a.cols);
    let all = svd(a.clone(), Vectors::None).expect(label).s;
    let Svd { u, s, v } = largest_of(a.clone(), count, Vectors::Thin, &|_| {}).expect(label);
    assert_same_values(&s, &all[..count], a, label);
    assert_same_values(&largest_of(a.clone(), count, Vectors::None, &|_| {}).expect(label).s, &s, a, label);
    assert_orthonormal(&u, label);
    assert_orthonormal(&v, label);
    let scale = norm(a).max(norm(&a.transposed()));
    assert_small(&minus(&times(a, &v), &stretched(&u, &s)), scale, size, label);
    assert_small(&minus(&times(&a.transposed(), &u), &stretched(&v, &s)), scale, size, label);
}

#[test]
fn a_few_of_each_kind() {
    for seed in 0..rounds() as usize * 2 * KINDS.len() {
        let mut random = Rng::with_seed(seed as u64);
        let (name, make) = KINDS[seed % KINDS.len()];
        let n = if seed % 5 == 0 { random.usize(1..60) } else { random.usize(150..330) };
        let m = [n, n + 7, 2 * n][random.usize(..3)];
        let count = random.usize(1..=n.min(16));
        let label = format!("{count} of {name}, {m} × {n}, seed {seed}");
        let a = make(&mut random, m, n).resized(m, n);
        assert_few_singular_values(&if random.bool() { a.transposed() } else { a.clone() }, count, &label);
        let symmetric = build(n, n, |row, col| a[(row.min(col), row.max(col))]);
        assert_few_eigenvalues(&symmetric, count, random.bool(), &label);
    }
}

/// The iteration converges on these, since the leading values are far from the rest.
#[test]
fn no_copy_of_a_repeated_or_clustered_value_is_missed() {
    const SIZE: usize = 420;
    let mut random = Rng::with_seed(1);
    for (copies, width) in
        [(2, 0.0), (5, 0.0), (6, 0.0), (7, 0.0), (13, 0.0), (9, 1e-15), (9, 1e-13), (9, 1e-11), (9, 1e-8), (9, 1e-4)]
    {
        let value = |at: usize| match at {
            _ if at < copies => 2.0 + width * signed(&mut random),
            _ if at < 24 => 1.0 + 1.0 / at as f64,
            _ => 1e-3 * signed(&mut random),
        };
        let values: Vec<f64> = (0..SIZE).map(value).collect();
        let a = with_eigenvalues(&mut random, &values);
        let label = format!("{copies} copies within {width}");
        for count in [copies - 1, copies + 3] {
            assert_few_eigenvalues(&a, count, true, &label);
            assert_few_singular_values(&a, count, &label);
        }
    }
}

#[test]
fn singular_values_far_below_the_largest_keep_their_digits() {
    let mut random = Rng::with_seed(2);
    let [u, v] = [400, 300].map(|rows| qr(uniform(&mut random, rows, 300), 300).expect("it has a QR").q);
    for (ratio, rank) in [(0.8f64, 300), (0.5, 300), (0.2, 300), (0.01, 300), (0.9, 4), (0.9, 0)] {
        let values: Vec<f64> = (0..300).map(|at| if at < rank { ratio.powi(at) } else { 0.0 }).collect();
        let a = times(&stretched(&u, &values), &v.transposed());
        assert_few_singular_values(&a, 18, &format!("rank {rank}, falling by {ratio}"));
    }
}

#[test]
fn an_iteration_reports_its_progress_and_a_damaged_result_fails_its_check() {
    let mut random = Rng::with_seed(3);
    let a = build(600, 400, |_, col| signed(&mut random) / (1 + col) as f64);
    let (reports, last) = (Cell::new(0), Cell::new(0.0));
    let report = |done| {
        reports.update(|count| count + 1);
        last.set(done);
    };
    let sound = largest_of(a.clone(), 5, Vectors::Thin, &report).expect("it has an SVD");
    assert!(reports.get() > 2 && last.get() > 0.5 && last.get() <= 1.0);
    assert!(sound.is_sound_part(a.view()));
    for list in
        [|it: &mut Svd| it.u.values[7] += 1e-9, |it: &mut Svd| it.s[4] += 1e-9, |it: &mut Svd| it.v.values[900] += 1e-9]
    {
        let mut damaged = sound.clone();
        list(&mut damaged);
        assert!(!damaged.is_sound_part(a.view()));
    }
}
