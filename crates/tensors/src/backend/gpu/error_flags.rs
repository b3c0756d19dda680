//! Brings back the values that kernels could not take. A model's step may write to a hundred f16 caches, so the
//! operations that are queued together share one buffer of flags, and one read-back.

use crate::backend::interface::invalid_value;
use std::{cell::RefCell, rc::Rc};
use tilemul_core::dtype::{Dtype, PLANE_ALIGNMENT};
use tilemul_core::error::Result;
use tilemul_gpu::buffer::{Buffer, Usage};
use tilemul_gpu::download::Download;
use tilemul_gpu::pool::PooledBuffer;
use tilemul_gpu::submitter::Submitter;
use tilemul_host::{Completion, spawn};
use tilemul_ops::operation::Operation;
use tilemul_rules::free_list::Lifetime;

const MAX_FLAGS: usize = 128;
/// Each flag starts where a binding may.
const FLAG_WORDS: usize = PLANE_ALIGNMENT / 4;

pub struct Flag {
    pub buffer: Rc<Buffer>,
    pub offset: usize,
    /// This fails if a kernel sets the flag.
    pub verdict: Completion,
}

/// The operation that may set a flag.
pub struct Writer {
    pub operation: Rc<dyn Operation>,
    pub dtype: Dtype,
    /// Whether the places that its kernel reports are those of elements in the result's storage.
    pub knows_places: bool,
}

impl Writer {
    /// Takes the words of `shaders/common/error_flag.wgsl`.
    fn verdict(&self, words: [f32; 3]) -> Result {
        let [value, first, last] = words.map(|word| word.to_bits() as usize);
        let elements = self.knows_places.then_some(!first..last.saturating_add(1));
        if value == 0 { Ok(()) } else { Err(invalid_value(&*self.operation, self.dtype, words[0], elements)) }
    }
}

struct Open {
    buffer: PooledBuffer,
    cleared: Completion,
    flags: Vec<(Writer, Completion)>,
}

pub struct ErrorFlags {
    submitter: Rc<Submitter>,
    open: RefCell<Option<Open>>,
}

impl ErrorFlags {
    pub fn new(submitter: Rc<Submitter>) -> Rc<Self> {
        Rc::new(Self { submitter, open: RefCell::default() })
    }

    pub fn next(self: &Rc<Self>, writer: Writer) -> Flag {
        let most = MAX_FLAGS.min(self.submitter.profile.limits().max_tensor_bytes() / PLANE_ALIGNMENT);
        if self.open.borrow().as_ref().is_some_and(|open| open.flags.len() == most || open.cleared.has_failed()) {
            self.fetch();
        }
        let mut open = self.open.borrow_mut();
        let Open { buffer, flags, .. } = open.get_or_insert_with(|| {
            let (own, buffer) =
                (self.clone(), self.submitter.pool.acquire(Usage::Storage, most * PLANE_ALIGNMENT, Lifetime::Long));
            spawn(Box::pin(async move { own.fetch() }));
            Open { cleared: self.submitter.clear(&buffer), buffer, flags: Vec::new() }
        });
        let (offset, verdict) = (flags.len() * PLANE_ALIGNMENT, Completion::default());
        flags.push((writer, verdict.clone()));
        Flag { buffer: Rc::clone(buffer), offset, verdict }
    }

    /// Queues the read-back of the flags that have been given out.
    pub fn fetch(&self) {
        let Some(Open { buffer, cleared, flags }) = self.open.take() else { return };
        let (poller, mut download) = (self.submitter.poller.clone(), Download::new(&self.submitter));
        download.append(&buffer, 0..flags.len() * FLAG_WORDS);
        spawn(Box::pin(async move {
            let mut values = vec![[0.0; 3]; flags.len()];
            let received = download
                .receive(&mut |_, memory| {
                    let places = values.iter_mut().enumerate();
                    places.for_each(|(index, value)| memory.get(index * FLAG_WORDS, value));
                    Ok(())
                })
                .await;
            let sound = poller.wait(&cleared).await.and(received);
            for ((writer, verdict), words) in flags.iter().zip(values) {
                verdict.settle(sound.clone().and_then(|()| writer.verdict(words)));
            }
        }));
    }
}
