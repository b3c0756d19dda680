//! JavaScript knows a tensor by a number. An object for each would cost more than queuing its operation does.

use std::{cell::RefCell, rc::Rc};
use tilemul_bindings::convert::Exported;
use tilemul_core::error::error;
use tilemul_tensors::Tensor;

/// Handles count from 1, and 0 stands for a tensor that is not given.
pub type Handle = usize;

enum Slot {
    Held(Rc<Tensor>),
    /// This has the next free handle, or 0.
    Free(Handle),
}

thread_local! {
    /// These are the slots, and the first free handle.
    static TABLE: RefCell<(Vec<Slot>, Handle)> = const { RefCell::new((Vec::new(), 0)) };
}

pub fn hold(tensor: Tensor) -> Exported<Handle> {
    TABLE.with_borrow_mut(|(slots, first_free)| {
        if *first_free == 0 {
            slots.try_reserve(1).map_err(|_| error!(OutOfMemory, "wasm memory has no room for another tensor"))?;
            slots.push(Slot::Free(0));
            *first_free = slots.len();
        }
        let handle = *first_free;
        if let Slot::Free(next) = std::mem::replace(&mut slots[handle - 1], Slot::Held(Rc::new(tensor))) {
            *first_free = next;
        }
        Ok(handle)
    })
}

pub fn optional(handle: Handle) -> Option<Rc<Tensor>> {
    TABLE.with_borrow(|(slots, _)| match slots.get(handle.wrapping_sub(1))? {
        Slot::Held(tensor) => Some(tensor.clone()),
        Slot::Free(_) => None,
    })
}

pub fn get(handle: Handle) -> Rc<Tensor> {
    optional(handle).expect("JavaScript passes only handles that it holds")
}

pub fn release(handle: Handle) {
    let _tensor = TABLE.with_borrow_mut(|(slots, first_free)| {
        std::mem::replace(&mut slots[handle - 1], Slot::Free(std::mem::replace(first_free, handle)))
    });
}
