//! What the workers keep of tensors that are used again and again, such as a model's weights.

use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use tilemul_arithmetic::job::Source;
use tilemul_core::dtype::Dtype;
use tilemul_cpu::store::Seat;
use tilemul_host::{Worker, now, runtime};

/// The workers keep up to this many words for each of them.
const WORDS_PER_WORKER: usize = 16 << 20;
const WORDS_PER_PHONE_WORKER: usize = 4 << 20;
/// Only what has not been used for this many milliseconds makes way. Otherwise a model that does not fit would push
/// each of its weights out just before their turn.
const STALE_MILLISECONDS: f64 = 5000.0;
/// This many inputs that are not kept are remembered, in case they come again.
const MAX_CANDIDATES: usize = 4096;
/// A job has room for the numbers of this many copies to drop.
const MAX_FORGOTTEN: usize = 1024;

/// The numbers of one worker's copies.
struct Shelf {
    worker: Worker,
    count: Cell<u32>,
    /// The worker has yet to hear that it may drop the first of these, and has dropped the second.
    forgotten: RefCell<Vec<u32>>,
    free: RefCell<Vec<u32>>,
}

struct Copy {
    shelf: Rc<Shelf>,
    number: u32,
}

impl Drop for Copy {
    fn drop(&mut self) {
        self.shelf.forgotten.borrow_mut().push(self.number);
    }
}

/// An input, cut in one way.
pub struct Input {
    /// This is gone once the tensor has been written or freed.
    contents: Weak<()>,
    last_used: Cell<f64>,
    /// This is 0 until the input is kept.
    words: Cell<usize>,
    /// These are by the numbers of the parts.
    copies: RefCell<Vec<Option<Copy>>>,
}

#[derive(Default)]
pub struct Kept {
    inputs: RefCell<FxHashMap<Box<[u32]>, Rc<Input>>>,
    shelves: RefCell<Vec<Option<Rc<Shelf>>>>,
    words: Cell<usize>,
}

impl Kept {
    /// Gives the input with this key, if it has been used before and the workers have room for its `words`.
    pub fn find(&self, key: &[u32], contents: &Rc<()>, words: usize, workers: usize) -> Option<Rc<Input>> {
        let known = self.inputs.borrow().get(key).cloned();
        let Some(input) = known else {
            if self.inputs.borrow().len() >= MAX_CANDIDATES && self.inputs.borrow().len().is_power_of_two() {
                self.retain(&|input| input.words.get() > 0);
            }
            let (words, copies) = Default::default();
            let input = Input { contents: Rc::downgrade(contents), last_used: now().into(), words, copies };
            self.inputs.borrow_mut().insert(key.into(), Rc::new(input));
            return None;
        };
        input.last_used.set(now());
        if input.words.get() == 0 {
            let each = if runtime().is_phone() { WORDS_PER_PHONE_WORKER } else { WORDS_PER_WORKER };
            let has_room = || self.words.get() + words <= workers * each;
            let earliest = if has_room() { f64::MIN } else { now() - STALE_MILLISECONDS };
            self.retain(&|other| other.last_used.get() > earliest);
            has_room().then_some(())?;
            input.words.set(words);
            self.words.set(self.words.get() + words);
        }
        Some(input)
    }

    /// Drops the inputs whose tensors have changed, and those that are not wanted.
    fn retain(&self, is_wanted: &dyn Fn(&Input) -> bool) {
        let mut inputs = self.inputs.borrow_mut();
        inputs.retain(|_, input| input.contents.strong_count() > 0 && is_wanted(input));
        self.words.set(inputs.values().map(|input| input.words.get()).sum());
    }

    fn shelf(&self, seat: &Seat) -> Rc<Shelf> {
        let mut shelves = self.shelves.borrow_mut();
        let seats = shelves.len().max(seat.number + 1);
        shelves.resize(seats, None);
        let known = shelves[seat.number].take().filter(|shelf| shelf.worker == seat.worker);
        let (count, forgotten, free) = Default::default();
        let shelf = known.unwrap_or_else(|| Rc::new(Shelf { worker: seat.worker.clone(), count, forgotten, free }));
        shelves[seat.number].insert(shelf).clone()
    }

    /// Says where a worker finds its copy for a part. If it has none, it is taken to get one now.
    pub fn source(&self, input: &Input, seat: &Seat, part: usize, dtype: Dtype) -> Source {
        let (shelf, mut copies) = (self.shelf(seat), input.copies.borrow_mut());
        let parts = copies.len().max(part + 1);
        copies.resize_with(parts, || None);
        let known = copies[part].take().filter(|copy| Rc::ptr_eq(&copy.shelf, &shelf));
        let is_sent = known.is_none();
        let copy = copies[part].insert(known.unwrap_or_else(|| {
            let free = shelf.free.borrow_mut().pop();
            Copy { number: free.unwrap_or_else(|| shelf.count.replace(shelf.count.get() + 1)), shelf }
        }));
        Source { dtype, is_sent, kept_as: Some(copy.number) }
    }

    pub fn take_forgotten(&self, seat: &Seat) -> Vec<u32> {
        let shelf = self.shelf(seat);
        let mut forgotten = shelf.forgotten.borrow_mut();
        let left = forgotten.len().saturating_sub(MAX_FORGOTTEN);
        let taken = forgotten.split_off(left);
        shelf.free.borrow_mut().extend(&taken);
        taken
    }
}
