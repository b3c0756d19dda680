//! The profile of a device, which the tuner and the self-check change while plans are made from it.

use crate::kernel::method::Method;
use crate::kernel::profile::{Limits, Profile};
use js_sys::Function;
use std::cell::{Cell, Ref, RefCell, RefMut};
use wasm_bindgen::JsValue;

pub struct SharedProfile {
    profile: RefCell<Profile>,
    version: Cell<u32>,
    /// This is called with the name of a kernel that has failed, and the reason.
    on_fallback: Function,
}

impl SharedProfile {
    pub fn new(profile: Profile, on_fallback: Function) -> Self {
        Self { profile: RefCell::new(profile), version: Cell::new(0), on_fallback }
    }

    pub fn get(&self) -> Ref<'_, Profile> {
        self.profile.borrow()
    }

    pub fn limits(&self) -> Limits {
        self.get().limits
    }

    pub fn edit(&self) -> RefMut<'_, Profile> {
        self.version.set(self.version.get().wrapping_add(1));
        self.profile.borrow_mut()
    }

    /// A plan is good for as long as this stays the same.
    pub fn version(&self) -> u32 {
        self.version.get()
    }

    /// Makes another kernel take over from this one.
    pub fn retire(&self, method: Method, reason: &str) {
        if !self.get().broken.contains(&method) {
            self.edit().broken.push(method);
            self.report(&method.name(), reason);
        }
    }

    pub fn report(&self, kernel: &str, reason: &str) {
        let _ = self.on_fallback.call2(&JsValue::UNDEFINED, &kernel.into(), &reason.into());
    }
}
