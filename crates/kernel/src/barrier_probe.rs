//! A kernel whose barriers do nothing races, and often wins on a small case. So its check ends with a dispatch that
//! loses such a race for certain, and then spoils the check's result.

use crate::dispatch::{Dispatch, Mode, Resource};
use crate::shader::Shader;
use crate::shaders;
use crate::uniform::uniform;
use crate::wgsl::cut;

/// These take some microseconds, which is far longer than a write to workgroup memory.
const STEPS: u32 = 1000;

uniform! {
    struct Params { steps: u32 }
}

/// Gives nothing for a shader that has no barrier.
pub fn barrier_probe(shader: &Shader) -> Option<Dispatch> {
    shader.modules().iter().find_map(|(module, _)| cut(module.text, "workgroupBarrier")).map(|_| dispatch())
}

pub fn dispatch() -> Dispatch {
    let mut probe = Dispatch::new(&shaders::BARRIER_PROBE, 2, 0);
    probe.bind("result", Resource::Output, Mode::Write, 4);
    probe.set_params(&Params { steps: STEPS });
    probe
}
