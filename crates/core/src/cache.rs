//! A map of bounded size that forgets what has not been used lately.

use rustc_hash::FxHashMap;

/// Entries live in two generations. When the recent one is full, the older one is dropped and the recent one takes
/// its place, so a loop that uses no more than `capacity` keys always finds them.
pub struct Cache<Value> {
    recent: FxHashMap<Box<[u32]>, Value>,
    older: FxHashMap<Box<[u32]>, Value>,
    capacity: usize,
}

impl<Value: Clone> Cache<Value> {
    pub fn new(capacity: usize) -> Self {
        Self { recent: FxHashMap::default(), older: FxHashMap::default(), capacity }
    }

    pub fn get(&mut self, key: &[u32]) -> Option<Value> {
        if let Some(value) = self.recent.get(key) {
            return Some(value.clone());
        }
        let value = self.older.get(key)?.clone();
        self.insert(key, value.clone());
        Some(value)
    }

    pub fn insert(&mut self, key: &[u32], value: Value) {
        if self.recent.len() > self.capacity {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(key.into(), value);
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.capacity);
    }
}
