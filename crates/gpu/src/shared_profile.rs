//! The profile of a device, which the tuner and the self-check change while plans are made from it.

use std::cell::{Cell, Ref, RefCell, RefMut};
use tilemul_host::runtime;
use tilemul_kernel::method::Method;
use tilemul_kernel::profile::{Limits, Profile};

pub struct SharedProfile {
    profile: RefCell<Profile>,
    version: Cell<u32>,
}

impl SharedProfile {
    pub fn new(profile: Profile) -> Self {
        Self { profile: RefCell::new(profile), version: Cell::new(0) }
    }

    pub fn get(&self) -> Ref<'_, Profile> {
        self.profile.borrow()
    }

    pub fn limits(&self) -> Limits {
        self.get().limits
    }

    pub fn edit(&self) -> RefMut<'_, Profile> {
        self.expire_plans();
        self.profile.borrow_mut()
    }

    pub fn expire_plans(&self) {
        self.version.set(self.version.get().wrapping_add(1));
    }

    /// A plan is good for as long as this stays the same.
    pub fn version(&self) -> u32 {
        self.version.get()
    }

    /// Makes another kernel take over from this one.
    pub fn retire(&self, method: Method, reason: &str) {
        if !self.get().broken.contains(&method) {
            self.edit().broken.push(method);
            runtime().note_fallback(&method.name(), reason);
        }
    }
}
