//! Which free buffer serves a request, how large a new one is, and which ones leave a full pool.

const MAX_BUFFERS: usize = 512;
/// Waste below this size does not matter.
const SMALL_BYTES: u64 = 16 << 10;
/// Past this size, rounding up to a power of two would waste too much.
const MOST_DOUBLED_BYTES: u64 = 32 << 20;

/// How closely a buffer must fit. The sooner it comes back, the more of it may go to waste.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// The buffer holds a tensor for as long as the user likes.
    Long,
    /// The buffer is mapped once. Some browsers copy all of it then.
    Transfer,
    /// The buffer is free again as soon as its last reader is queued.
    Temporary,
}

impl Lifetime {
    /// Gives the capacity of a new buffer. Sizes are rounded up to classes, so that near sizes share buffers.
    pub fn capacity(self, bytes: u64) -> u64 {
        let (bytes, doubled) = (bytes.max(256), bytes.max(256).next_power_of_two());
        match self {
            Self::Temporary if doubled <= MOST_DOUBLED_BYTES => doubled.max(SMALL_BYTES),
            _ if doubled <= SMALL_BYTES => doubled,
            // With eight classes for each doubling, at most an eighth is wasted.
            _ => bytes.next_multiple_of(doubled / 16),
        }
    }

    /// Gives the capacity of the largest free buffer that may be taken.
    fn most_capacity(self, bytes: u64) -> u64 {
        self.capacity(bytes) * [1, 2, 16][self as usize]
    }
}

/// A buffer's place in the list. Buffers of one usage stand together, smallest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub usage: u8,
    pub capacity: u64,
    /// This breaks ties, whatever the order in which buffers were freed, so that a loop gets the same ones each time.
    pub id: u32,
}

pub struct FreeList<Buffer> {
    /// Each has the time at which it was freed.
    entries: Vec<(Slot, u64, Buffer)>,
    bytes: u64,
    clock: u64,
}

impl<Buffer> Default for FreeList<Buffer> {
    fn default() -> Self {
        Self { entries: Vec::new(), bytes: 0, clock: 0 }
    }
}

impl<Buffer> FreeList<Buffer> {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Takes the smallest buffer that fits and that `is_usable`.
    pub fn take(
        &mut self,
        usage: u8,
        bytes: u64,
        lifetime: Lifetime,
        is_usable: &dyn Fn(&Buffer) -> bool,
    ) -> Option<Buffer> {
        let first = self.entries.partition_point(|(slot, ..)| (slot.usage, slot.capacity) < (usage, bytes));
        let most = (usage, lifetime.most_capacity(bytes));
        let mut fitting = self.entries[first..].iter().take_while(|(slot, ..)| (slot.usage, slot.capacity) <= most);
        let index = fitting.position(|(.., buffer)| is_usable(buffer))?;
        Some(self.remove(first + index))
    }

    /// Adds a buffer, and drops those that have been free longest until no more than `most_bytes` are left.
    pub fn put(&mut self, slot: Slot, buffer: Buffer, most_bytes: u64) {
        if slot.capacity > most_bytes {
            return;
        }
        (self.bytes, self.clock) = (self.bytes + slot.capacity, self.clock + 1);
        self.entries.insert(self.entries.partition_point(|(other, ..)| *other < slot), (slot, self.clock, buffer));
        while (self.bytes > most_bytes || self.entries.len() > MAX_BUFFERS)
            && let Some(oldest) = (0..self.entries.len()).min_by_key(|&index| self.entries[index].1)
        {
            self.remove(oldest);
        }
    }

    fn remove(&mut self, index: usize) -> Buffer {
        let (slot, _, buffer) = self.entries.remove(index);
        self.bytes -= slot.capacity;
        buffer
    }
}
