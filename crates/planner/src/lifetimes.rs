//! When each storage's memory can serve another.

use crate::step::Step;

/// Gives for each storage the number of the last step that uses it, or `None` if fusion has left it unused.
pub fn last_uses<Action>(steps: &[Step<Action>], storages: usize) -> Vec<Option<usize>> {
    let mut last = vec![None; storages];
    for (index, step) in steps.iter().enumerate() {
        step.storages().for_each(|storage| last[storage] = Some(index));
    }
    last
}
