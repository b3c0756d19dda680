//! Matrices with structure: zeros, repeats, lost rank and mixed units, which random dense ones never have.

use fastrand::Rng;
use tilemul_linalg::matrix::Matrix;
use tilemul_linalg::product::product;
use tilemul_linalg::{eigh, svd};

/// A method changes past each of these: ours, and faer's for Schur and Hessenberg.
const THRESHOLDS: [usize; 11] = [2, 7, 12, 16, 24, svd::MOST_ITERATED, eigh::MOST_ITERATED, 75, 128, 192, 256];

pub fn build(rows: usize, cols: usize, mut at: impl FnMut(usize, usize) -> f64) -> Matrix {
    let values = (0..cols).flat_map(|col| (0..rows).map(move |row| (row, col))).map(|(row, col)| at(row, col));
    Matrix { values: values.collect(), rows, cols }
}

pub fn of_rows<const COLS: usize>(rows: &[[f64; COLS]]) -> Matrix {
    build(rows.len(), COLS, |row, col| rows[row][col])
}

pub fn signed(random: &mut Rng) -> f64 {
    2.0 * random.f64() - 1.0
}

pub fn uniform(random: &mut Rng, rows: usize, cols: usize) -> Matrix {
    build(rows, cols, |_, _| signed(random))
}

pub fn graph(size: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Matrix {
    let mut a = Matrix::zeros(size, size);
    for (one, other) in edges.into_iter().filter(|(one, other)| one != other) {
        a[(one, other)] = 1.0;
        a[(other, one)] = 1.0;
    }
    a
}

fn sparse_graph(random: &mut Rng, size: usize) -> Matrix {
    let edges = random.usize(size / 3..=2 * size);
    graph(size, (0..edges).map(|_| (random.usize(..size), random.usize(..size))))
}

fn laplacian(a: &Matrix) -> Matrix {
    build(a.rows, a.cols, |row, col| if row == col { a.col(col).iter().sum() } else { 0.0 - a[(row, col)] })
}

/// An intercept, and then groups of columns that each have one 1 in a row.
pub fn one_hot(random: &mut Rng, rows: usize, cols: usize) -> Matrix {
    let mut a = build(rows, cols, |_, col| f64::from(col == 0));
    let mut first = 1;
    while first < cols {
        let end = cols.min(first + random.usize(2..=2 + cols / 2));
        (0..rows).for_each(|row| a[(row, random.usize(first..end))] = 1.0);
        first = end;
    }
    a
}

pub fn small_integers(random: &mut Rng, rows: usize, cols: usize) -> Matrix {
    build(rows, cols, |_, _| f64::from(random.i8(-2..=2)))
}

/// Gives Q diag(values) Qᵀ for a random orthogonal Q.
pub fn with_eigenvalues(random: &mut Rng, values: &[f64]) -> Matrix {
    let n = values.len();
    let q = tilemul_linalg::qr::qr(uniform(random, n, n), n).expect("it has a QR").q;
    let a = product(build(n, n, |row, col| q[(row, col)] * values[col]).view(), q.view().transpose());
    build(n, n, |row, col| a[(row.min(col), row.max(col))])
}

type Kind = (&'static str, fn(&mut Rng, usize, usize) -> Matrix);

/// Each takes a size that is at least that of both sides, and may be cut down.
pub const KINDS: &[Kind] = &[
    ("uniform", uniform),
    ("a sparse graph", |random, m, n| sparse_graph(random, m.max(n))),
    ("a Laplacian", |random, m, n| laplacian(&sparse_graph(random, m.max(n)))),
    ("a tree", |random, m, n| {
        let children = random.usize(1..=5);
        graph(m.max(n), (1..m.max(n)).map(|node| (node, (node - 1) / children)))
    }),
    ("a grid's Laplacian", |random, m, n| {
        let (size, width) = (m.max(n), random.usize(2..=12));
        let across = (1..size).filter(|node| node % width != 0).map(|node| (node, node - 1));
        laplacian(&graph(size, across.chain((width..size).map(|node| (node, node - width)))))
    }),
    ("a directed graph", |random, m, n| {
        let share = (0.5 + 2.0 * random.f64()) / n as f64;
        build(m, n, |_, _| f64::from(random.f64() < share))
    }),
    ("a Markov chain", |random, m, n| {
        let mut a = Matrix::zeros(m, n);
        for row in 0..m {
            let is_absorbing = row < n && random.u8(..5) == 0;
            (0..4).for_each(|_| a[(row, if is_absorbing { row } else { random.usize(..n) })] += 0.25);
        }
        a
    }),
    ("a permutation", |random, m, n| {
        let mut order: Vec<usize> = (0..m.max(n)).collect();
        random.shuffle(&mut order);
        build(m, n, |row, col| f64::from(order[row] == col))
    }),
    ("one-hot columns", one_hot),
    ("small integers", small_integers),
    ("integers of low rank", |random, m, n| {
        let rank = random.usize(1..=m.min(n));
        product(small_integers(random, m, rank).view(), small_integers(random, rank, n).view())
    }),
    ("constant blocks", |random, m, n| {
        let (count, shift) = (random.usize(1..=4), f64::from(random.bool()));
        let blocks = uniform(random, count, count);
        build(m, n, |row, col| blocks[(row * count / m, col * count / n)] + shift * f64::from(row == col))
    }),
    ("repeated values", |random, m, n| {
        let spread = [0.0, 1e-15, 1e-12][random.usize(..3)];
        let values: Vec<f64> = (0..m.max(n)).map(|_| f64::from(random.i8(-1..=2)) + spread * signed(random)).collect();
        with_eigenvalues(random, &values)
    }),
    ("a triangle", |random, m, n| {
        let is_upper = random.bool();
        build(m, n, |row, col| if (row < col) == is_upper || row == col { random.i8(-1..=2).into() } else { 0.0 })
    }),
    ("a band", |random, m, n| {
        let beside = 10f64.powi(-random.i32(0..=14));
        let is_symmetric = random.bool();
        build(m, n, |row, col| match col as isize - row as isize {
            0 => f64::from(random.u8(..20) > 0),
            1 => beside,
            -1 if is_symmetric => beside,
            _ => 0.0,
        })
    }),
    ("glued Wilkinson matrices", |random, m, n| {
        let glue = 10f64.powi(-random.i32(0..=15));
        build(m, n, |row, col| match row.abs_diff(col) {
            0 => (row % 21).abs_diff(10) as f64,
            1 if row.max(col) % 21 == 0 => glue,
            1 => 1.0,
            _ => 0.0,
        })
    }),
    ("graded columns", |random, m, n| {
        let digits = [8.0, 30.0, 300.0][random.usize(..3)];
        build(m, n, |_, col| signed(random) * 10f64.powf(-digits * col as f64 / n as f64))
    }),
    ("nearly dependent columns", |random, m, n| {
        let (common, noise) = (uniform(random, m, 3), 10f64.powi(-random.i32(6..=15)));
        build(m, n, |row, col| common[(row, col % 3)] + noise * signed(random))
    }),
    ("a Gaussian kernel", |random, m, n| {
        let reach = [1.0, 30.0][random.usize(..2)];
        let points: Vec<f64> = (0..m.max(n)).map(|_| reach * signed(random)).collect();
        build(m, n, |row, col| (-(points[row] - points[col]).powi(2)).exp())
    }),
];

/// Gives powers of two, by which scaling is exact.
pub fn units(random: &mut Rng, count: usize, most_exponent: i32) -> Vec<f64> {
    (0..count).map(|_| 2f64.powi(random.i32(-most_exponent..=most_exponent))).collect()
}

pub fn in_units(a: &Matrix, rows: &[f64], cols: &[f64]) -> Matrix {
    build(a.rows, a.cols, |row, col| a[(row, col)] * rows[row] * cols[col])
}

pub struct Case {
    pub a: Matrix,
    pub random: Rng,
    pub label: String,
}

impl Case {
    /// Puts the rows, the columns, both or neither in other units.
    pub fn mix_units(&mut self) {
        let reaches = [(); 2].map(|()| [0, 0, 10, 60][self.random.usize(..4)]);
        let rows = units(&mut self.random, self.a.rows, reaches[0]);
        self.a = in_units(&self.a, &rows, &units(&mut self.random, self.a.cols, reaches[1]));
        self.label += &format!(", in units of up to 2^{reaches:?}");
    }

    /// Takes the upper triangle for the lower too.
    pub fn mirror(&mut self) {
        self.a = build(self.a.rows, self.a.cols, |row, col| self.a[(row.min(col), row.max(col))]);
    }
}

pub fn rounds() -> u64 {
    std::env::var("ROUNDS").map_or(1, |text| text.parse().expect("ROUNDS is a whole number"))
}

/// Gives each kind at some sizes. Between them, the kinds have the sizes on both sides of each threshold.
pub fn cases(is_square: bool) -> impl Iterator<Item = Case> {
    const SIZES_FOR_EACH: usize = 8;
    let sizes: Vec<usize> = THRESHOLDS.iter().flat_map(|&size| [size - 1, size, size + 1]).collect();
    (0..rounds() as usize * KINDS.len() * SIZES_FOR_EACH).map(move |seed| {
        let mut random = Rng::with_seed(seed as u64);
        let (name, make) = KINDS[seed % KINDS.len()];
        // Half are small, since those are quick and have the most ties.
        let size = if seed % 2 == 0 { sizes[seed / 2 % sizes.len()] } else { random.usize(1..=24) };
        let other = if is_square { size } else { [size, size + 1, size * 3 / 2, size * 2 + 1][random.usize(..4)] };
        let [m, n] = if random.bool() { [other, size] } else { [size, other] };
        Case { a: make(&mut random, m, n).resized(m, n), random, label: format!("{name}, {m} × {n}, seed {seed}") }
    })
}
