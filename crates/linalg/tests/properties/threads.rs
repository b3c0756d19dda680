//! A team gives the bits of one thread, whatever its size and whenever its helpers come and go.

use crate::matrices::{KINDS, rounds, uniform};
use fastrand::Rng;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use tilemul_linalg::Precision::Double;
use tilemul_linalg::least_squares::least_squares;
use tilemul_linalg::matrix::Matrix;
use tilemul_linalg::product::product;
use tilemul_linalg::svd::{Vectors, largest_of, svd};
use tilemul_linalg::{cholesky, lu, pca, qr, solve};
use tilemul_team::Team;

/// The last helper keeps leaving and coming back.
fn on_team<T: Send>(size: usize, job: impl FnOnce() -> T + Send) -> T {
    let team: &'static Team = Box::leak(Box::default());
    let has_ended = &AtomicBool::new(false);
    team.begin(size);
    thread::scope(|scope| {
        for member in 1..size {
            scope.spawn(move || {
                while !has_ended.load(SeqCst) {
                    team.want(member, true);
                    team.help(member);
                }
            });
        }
        scope.spawn(move || {
            while !has_ended.load(SeqCst) {
                team.want(size - 1, false);
                thread::sleep(std::time::Duration::from_millis(2));
            }
        });
        // A new thread has not yet found the cores crowded, and so shares even its small loops.
        let leader = scope.spawn(|| {
            team.lead(0);
            job()
        });
        let result = leader.join();
        has_ended.store(true, SeqCst);
        team.end();
        result.expect("the job does not panic")
    })
}

fn gram(a: &Matrix) -> Matrix {
    let mut gram = product(a.view().transpose(), a.view());
    (0..gram.cols).for_each(|at| gram[(at, at)] += 1.0);
    gram
}

type Routine = (&'static str, fn(Matrix) -> Option<Vec<Matrix>>);

const ROUTINES: &[Routine] = &[
    ("lu", |a| lu::lu(a).ok().map(|it| vec![it.l, it.u])),
    ("inverse", |a| solve::inverse(a.resized(a.cols, a.cols)).ok().map(|it| vec![it])),
    ("cholesky", |a| cholesky::cholesky(gram(&a), Double).ok().map(|it| vec![it])),
    ("qr", |a| qr::qr(a.clone(), a.cols).ok().map(|it| vec![it.q, it.r])),
    ("svd", |a| svd(a, Vectors::Thin).ok().map(|it| vec![it.u, Matrix::column(it.s), it.v])),
    ("a few of svd", |a| largest_of(a, 3, Vectors::Thin, &|_| {}).ok().map(|it| vec![it.u, it.v])),
    ("eigh", |a| crate::eigh(gram(&a), Double).ok().map(|it| vec![it.vectors, Matrix::column(it.values)])),
    ("lstsq", |a| least_squares(a.clone(), Some(a.resized(a.rows, 30)), None).ok().map(|it| vec![it.x])),
    ("pca", |a| pca::pca(a, 30, &|_| {}).ok().map(|it| vec![it.scores])),
];

#[test]
fn every_routine_gives_the_same_bits_on_any_team() {
    for seed in 0..3 * rounds() as usize * ROUTINES.len() {
        let mut random = Rng::with_seed(seed as u64);
        let (name, routine) = ROUTINES[seed % ROUTINES.len()];
        let (kind, make) = KINDS[random.usize(..KINDS.len())];
        let n = random.usize(260..340);
        let a = match seed / ROUTINES.len() % 3 {
            0 => uniform(&mut random, n, n),
            1 => uniform(&mut random, 1100 + n, n - 200 * (seed % 2)),
            _ => make(&mut random, n, n).resized(n, n),
        };
        let bits = |result: Option<Vec<Matrix>>| -> Option<Vec<u64>> {
            Some(result?.iter().flat_map(|matrix| &matrix.values).map(|value| value.to_bits()).collect())
        };
        let size = [2, 3, 8, 16][random.usize(..4)];
        let shared = bits(on_team(size, || routine(a.clone())));
        assert!(shared == bits(routine(a)), "{name} on {size} threads, seed {seed}, {kind}");
    }
}

#[test]
fn a_loop_runs_each_task_once_and_on_several_threads() {
    let counts: Vec<_> = (0..200).map(|_| AtomicUsize::new(0)).collect();
    let waiting = AtomicUsize::new(0);
    on_team(3, || {
        // Neither of these ends until the other has begun.
        tilemul_team::each(1 << 40, 2, &|_| {
            waiting.fetch_add(1, SeqCst);
            while waiting.load(SeqCst) < 2 {
                thread::yield_now();
            }
        });
        (1..=200).for_each(|count| tilemul_team::each(1 << 40, count, &|at| _ = counts[at].fetch_add(1, SeqCst)));
    });
    assert!(counts.iter().map(|count| count.load(SeqCst)).eq((1..=200).rev()));
}
