//! A result that has been damaged fails its check, and the next method's is taken.

use crate::eigh;
use crate::matrices::{build, uniform};
use fastrand::Rng;
use tilemul_linalg::Precision::Double;
use tilemul_linalg::check::first_sound;
use tilemul_linalg::eig::eig;
use tilemul_linalg::failure::Failure;
use tilemul_linalg::qr::qr;
use tilemul_linalg::svd::{Vectors, svd};

const SIZE: usize = 70;

/// Damages each list of a result in turn, at many places, by one part in ten billion or with NaN.
fn assert_caught<T: Clone>(sound: T, lists: &[fn(&mut T) -> &mut Vec<f64>], is_sound: &dyn Fn(&T) -> bool) {
    assert!(is_sound(&sound));
    let mut random = Rng::with_seed(1);
    for list in lists {
        for error in [1e-10; 20].into_iter().chain([f64::NAN]) {
            let mut damaged = sound.clone();
            let place = random.usize(..list(&mut damaged).len());
            list(&mut damaged)[place] += error;
            let faulty = || Some(damaged.clone());
            let mut taken = first_sound(&[&faulty, &|| None, &|| Some(sound.clone())], is_sound).expect("one is sound");
            assert_eq!(list(&mut taken), list(&mut sound.clone()));
            assert_eq!(first_sound(&[&faulty], is_sound).err(), Some(Failure::NoConvergence));
        }
    }
}

#[test]
fn a_damaged_svd_is_caught() {
    let a = uniform(&mut Rng::with_seed(2), SIZE + 9, SIZE);
    let sound = svd(a.clone(), Vectors::Full).expect("it has an SVD");
    assert_caught(sound, &[|it| &mut it.u.values, |it| &mut it.s, |it| &mut it.v.values], &|it| it.is_sound(&a));
}

#[test]
fn a_damaged_eigh_is_caught() {
    let half = uniform(&mut Rng::with_seed(3), SIZE, SIZE);
    let a = build(SIZE, SIZE, |row, col| half[(row, col)] + half[(col, row)]);
    let sound = eigh(a.clone(), Double).expect("it has eigenvalues");
    assert_caught(sound, &[|it| &mut it.values, |it| &mut it.vectors.values], &|it| it.is_sound(&a));
}

#[test]
fn a_damaged_eig_is_caught() {
    let a = uniform(&mut Rng::with_seed(4), SIZE, SIZE);
    let sound = eig(a.clone()).expect("it has eigenvalues");
    assert_caught(sound, &[|it| &mut it.re, |it| &mut it.vectors.values], &|it| it.is_sound(&a));
}

#[test]
fn a_damaged_qr_is_caught() {
    let a = uniform(&mut Rng::with_seed(5), SIZE + 9, SIZE);
    let sound = qr(a.clone(), SIZE).expect("it has a QR");
    assert_caught(sound, &[|it| &mut it.q.values, |it| &mut it.r.values], &|it| it.is_sound(&a));
}
