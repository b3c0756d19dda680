//! Each factorisation rebuilds its matrix.

use crate::eigh;
use crate::matrices::{Case, build, cases, graph, in_units, of_rows, signed, uniform, units};
use crate::ratios::{assert_near, assert_orthonormal, assert_small, minus, norm, stretched, times};
use fastrand::Rng;
use tilemul_linalg::Precision::Double;
use tilemul_linalg::eig::eig;
use tilemul_linalg::eigh::Eigh;
use tilemul_linalg::lu::lu;
use tilemul_linalg::matrix::Matrix;
use tilemul_linalg::pca::pca;
use tilemul_linalg::qr::{Qr, qr};
use tilemul_linalg::svd::{Svd, Vectors, svd};

fn assert_svd(a: &Matrix, vectors: Vectors, label: &str) -> Vec<f64> {
    let size = a.rows.max(a.cols);
    let Svd { u, s, v } = svd(a.clone(), vectors).expect(label);
    assert!(s.is_sorted_by(|one, next| one >= next && *next >= 0.0), "{label}");
    assert_orthonormal(&u, label);
    assert_orthonormal(&v, label);
    assert_small(&minus(&times(&stretched(&u, &s), &v.resized(a.cols, s.len()).transposed()), a), norm(a), size, label);
    let alone = svd(a.clone(), Vectors::None).expect(label).s;
    assert_small(&build(1, s.len(), |_, at| s[at] - alone[at]), s[0], size, label);
    s
}

#[test]
fn svd_rebuilds_each_kind() {
    for mut case in cases(false) {
        case.mix_units();
        assert_svd(&case.a, if case.random.bool() { Vectors::Thin } else { Vectors::Full }, &case.label);
    }
}

#[test]
fn svd_invents_no_value() {
    let tree = graph(131, (1..131).map(|node| (node, (node - 1) / 3)));
    assert!(assert_svd(&tree, Vectors::Thin, "a tree")[68] < 1e-14);
    let band = build(128, 128, |row, col| if col == row + 1 { 1e-6 } else { f64::from(row == col && row != 64) });
    assert!(assert_svd(&band, Vectors::Thin, "a band")[127] < 1e-14);
}

#[test]
fn svd_converges_with_a_zero_at_the_end_of_its_band() {
    let edges = [(3, 0), (3, 2), (4, 0), (4, 1), (4, 2), (5, 3), (5, 4), (6, 5), (7, 0), (8, 7), (9, 2), (10, 1)];
    assert_svd(&graph(11, edges), Vectors::Thin, "a graph");
}

#[test]
fn eigh_rebuilds_each_kind() {
    for mut case in cases(true) {
        case.mirror();
        let Case { a, mut random, label } = case;
        let reach = [0, 0, 10, 60][random.usize(..4)];
        let scales = units(&mut random, a.rows, reach);
        let a = in_units(&a, &scales, &scales);
        let Eigh { values, vectors } = eigh(a.clone(), Double).expect(&label);
        assert!(values.is_sorted(), "{label}");
        assert_orthonormal(&vectors, &label);
        assert_small(&minus(&times(&a, &vectors), &stretched(&vectors, &values)), norm(&a), a.rows, &label);
    }
}

/// Gives the real parts of the values, and the vectors' parts.
fn assert_eig(a: &Matrix, label: &str) -> (Vec<f64>, [Matrix; 2]) {
    let found = eig(a.clone()).expect(label);
    let (re, im) = (found.re.clone(), found.im.clone());
    let [real, imaginary] = found.into_complex_vectors();
    let scale = norm(a) * (norm(&real) + norm(&imaginary));
    assert_small(
        &minus(&times(a, &real), &minus(&stretched(&real, &re), &stretched(&imaginary, &im))),
        scale,
        a.rows,
        label,
    );
    let rest = minus(&times(a, &imaginary), &stretched(&imaginary, &re));
    assert_small(&minus(&rest, &stretched(&real, &im)), scale, a.rows, label);
    let squares = |col: usize| real.col(col).iter().chain(imaginary.col(col)).map(|it| it * it).sum::<f64>();
    assert_small(&build(1, a.cols, |_, col| squares(col) - 1.0), 1.0, a.rows, label);
    (re, [real, imaginary])
}

#[test]
fn eig_rebuilds_each_kind() {
    for mut case in cases(true) {
        case.mix_units();
        assert_eig(&case.a, &case.label);
    }
}

#[test]
fn eig_finds_the_diagonal_of_a_shuffled_triangle() {
    assert_eq!(assert_eig(&of_rows(&[[2.0, 0.0, 0.0], [1.0, 2.0, 0.0], [3.0, 1.0, 2.0]]), "3 × 3").0, [2.0; 3]);
    let mut random = Rng::with_seed(1);
    for n in [5, 40, 90, 260] {
        let triangle = build(n, n, |row, col| if row == col { (row % 3) as f64 } else { f64::from(row < col) });
        let mut order: Vec<usize> = (0..n).collect();
        random.shuffle(&mut order);
        let mut values = assert_eig(&triangle.pick_rows(&order).pick_cols(&order), "a triangle").0;
        let mut expected = triangle.diagonal(0, 0);
        [&mut values, &mut expected].into_iter().for_each(|list| list.sort_by(f64::total_cmp));
        assert_eq!(values, expected);
    }
}

#[test]
fn eig_takes_the_many_parallel_vectors_of_a_map_onto_itself() {
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let n = random.usize(20..70);
        let targets: Vec<usize> = (0..n).map(|_| random.usize(..n)).collect();
        assert_eig(&build(n, n, |row, col| f64::from(row == targets[col])), &format!("seed {seed}"));
    }
}

#[test]
fn eig_gives_each_absorbing_state_its_own_vector() {
    let mut random = Rng::with_seed(2);
    for n in [5, 12, 60, 140] {
        let is_absorbing = |state: usize| state.is_multiple_of(4);
        let mut a = build(n, n, |row, col| if is_absorbing(row) { f64::from(row == col) } else { random.f64() });
        let sums: Vec<f64> = a.transposed().columns().map(|row| row.iter().sum()).collect();
        a = build(n, n, |row, col| a[(row, col)] / sums[row]);
        for a in [a.transposed(), a] {
            let (values, [vectors, _]) = assert_eig(&a, "a chain");
            let ones: Vec<usize> = (0..n).filter(|&col| values[col] == 1.0).collect();
            assert_eq!(ones.len(), n.div_ceil(4));
            assert!(svd(vectors.pick_cols(&ones), Vectors::None).expect("it has values").s[ones.len() - 1] > 0.1);
        }
    }
}

fn assert_qr(a: &Matrix, cols: usize, label: &str) {
    let Qr { q, r } = qr(a.clone(), cols).expect(label);
    assert!((0..r.cols.min(r.rows)).all(|col| r.col(col)[col + 1..].iter().all(|&it| it == 0.0)), "{label}");
    assert_orthonormal(&q, label);
    let residual = minus(&times(&q, &r), a);
    // Each column is held to its own size.
    for col in 0..a.cols {
        assert_small(&residual.pick_cols(&[col]), norm(&a.pick_cols(&[col])), a.rows, label);
    }
}

#[test]
fn qr_rebuilds_each_kind() {
    for mut case in cases(false) {
        case.mix_units();
        let Case { a, mut random, label } = case;
        // Subnormal columns have too few digits to be held to their own size.
        let a = build(a.rows, a.cols, |row, col| if a[(row, col)].abs() < 1e-290 { 0.0 } else { a[(row, col)] });
        assert_qr(&a, if random.bool() { a.rows } else { a.rows.min(a.cols) }, &label);
    }
}

#[test]
fn qr_keeps_a_column_that_is_nearly_dependent() {
    let a = build(1_000_000, 2, |row, col| if col == 0 { 1.0 } else { 1.76e9 + row as f64 / 1e5 });
    let Qr { q, r } = qr(a.clone(), 2).expect("it has a QR");
    assert_near(&times(&q, &r), &a, 1e-14, "a million times");
    assert!((r[(1, 1)].abs() / 2886.7513459 - 1.0).abs() < 1e-5);
}

#[test]
fn lu_rebuilds_each_kind() {
    for mut case in cases(false) {
        case.mix_units();
        let Case { a, label, .. } = case;
        let found = lu(a.clone()).expect(&label);
        assert!(found.l.values.iter().all(|it| it.abs() <= 1.0 + 2.0 * f64::EPSILON), "{label}");
        let residual = minus(&times(&found.l, &found.u), &a.pick_rows(&found.permutation));
        assert_small(&residual, norm(&a), a.rows.max(a.cols), &label);
    }
}

#[test]
fn pca_gives_uncorrelated_scores_of_each_kind() {
    for mut case in cases(false).filter(|case| case.a.rows > 1) {
        case.mix_units();
        let Case { a, mut random, label } = case;
        let count = random.usize(1..=a.rows.min(a.cols));
        let found = pca(a.clone(), count, &|_| {}).expect(&label);
        assert_orthonormal(&found.components.directions, &label);
        let variances = &found.components.variances;
        let products = times(&found.scores.transposed(), &found.scores);
        let expected = stretched(&Matrix::identity(count, count), variances);
        let residual =
            build(count, count, |row, col| products[(row, col)] / (a.rows - 1) as f64 - expected[(row, col)]);
        assert_small(&residual, variances[0].max(f64::MIN_POSITIVE), a.rows.max(a.cols), &label);
    }
}

#[test]
fn pca_keeps_small_variances_beside_timestamps() {
    let mut random = Rng::with_seed(3);
    let parts = uniform(&mut random, 2000, 3);
    let start = |row: usize| (1.76e12 + 1.5e10 * parts[(row, 0)]).round();
    let duration = |row: usize| (100.0 + 50.0 * parts[(row, 1)]).round();
    let data = build(2000, 3, |row, col| [start(row), start(row) + duration(row), parts[(row, 2)]][col]);
    // The same points, turned by 45°, have no large part in their second column.
    let turned = |row: usize| [2.0 * start(row) + duration(row), duration(row), parts[(row, 2)] * 2f64.sqrt()];
    let expected =
        pca(build(2000, 3, |row, col| turned(row)[col] / 2f64.sqrt()), 3, &|_| {}).expect("it has components");
    let found = pca(data, 3, &|_| {}).expect("it has components");
    for (found, expected) in found.components.variances.iter().zip(&expected.components.variances) {
        assert!((found / expected - 1.0).abs() < 1e-6, "{found} is not {expected}");
    }
    assert!((400.0..450.0).contains(&found.components.variances[1]));
}

#[test]
fn pca_keeps_the_digits_of_each_variance_in_mixed_units() {
    let mut random = Rng::with_seed(4);
    for (m, n) in [(300, 8), (100, 70)] {
        let data = build(m, n, |row, _| signed(&mut random) + (row % 3) as f64);
        let scales = units(&mut random, n, 60);
        let log_of_product =
            |data| pca(data, n, &|_| {}).unwrap().components.variances.iter().map(|it| it.ln()).sum::<f64>();
        // The variances multiply to the covariance's determinant, and so one that is wrong shows.
        let expected = log_of_product(data.clone()) + scales.iter().map(|it| 2.0 * it.ln()).sum::<f64>();
        assert!((log_of_product(in_units(&data, &vec![1.0; m], &scales)) - expected).abs() < 1e-10);
    }
}
