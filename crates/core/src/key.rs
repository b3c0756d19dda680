//! Exact keys for caches, from anything that derives `Hash`.

use std::hash::{Hash, Hasher};

/// A hasher that keeps every word, so that equal keys mean equal values.
#[derive(Default)]
pub struct Key(pub Vec<u32>);

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        self.0.extend(words.iter().map(|&word| u32::from_le_bytes(word)));
        self.0.extend(rest.iter().map(|&byte| u32::from(byte)));
    }

    #[inline]
    fn write_u32(&mut self, word: u32) {
        self.0.push(word);
    }

    /// No size or offset of this library is over 32 bits, and `usize::MAX` stays distinct.
    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.0.push(word as u32);
    }

    fn finish(&self) -> u64 {
        unreachable!("a key is compared whole")
    }
}

/// This is `Hash` for trait objects.
pub trait Keyed {
    fn write_key(&self, key: &mut Key);
}

impl<T: Hash + 'static> Keyed for T {
    fn write_key(&self, key: &mut Key) {
        (std::any::TypeId::of::<T>(), self).hash(key);
    }
}

/// An f32 that is hashed by its bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scalar(pub f32);

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.0.to_bits());
    }
}
