//! Keeps the programs of operations on tensors. A model runs the same few in each layer, and again at each step.

use crate::backend::interface::View;
use std::{hash::Hash, rc::Rc};
use tilemul_core::cache::Cache;
use tilemul_core::key::Key;
use tilemul_gpu::Gpu;
use tilemul_gpu::launcher::Program;
use tilemul_ops::operation::{Operands, Operation};

const CAPACITY: usize = 1024;

pub struct Planned {
    pub program: Program,
    pub operands: Operands,
}

pub struct Plans {
    kept: Cache<Rc<Planned>>,
    version: u32,
    key: Key,
}

impl Default for Plans {
    fn default() -> Self {
        Self { kept: Cache::new(CAPACITY), version: 0, key: Key::default() }
    }
}

impl Plans {
    pub fn get(&mut self, gpu: &Gpu, operation: &dyn Operation, inputs: &[Option<View>], output: View) -> Rc<Planned> {
        if std::mem::replace(&mut self.version, gpu.profile.version()) != self.version {
            self.kept.clear();
        }
        let inputs = inputs.iter().map(|input| input.map(|view| view.operand));
        self.key.0.clear();
        operation.write_key(&mut self.key);
        inputs.clone().chain([Some(output.operand)]).for_each(|operand| operand.hash(&mut self.key));
        // A pipeline that has failed may be due another try.
        self.kept.get(&self.key.0).filter(|planned| planned.program.failure().is_none()).unwrap_or_else(|| {
            let operands = Operands {
                inputs: inputs.collect(),
                output: output.operand,
                whole_bytes: gpu.profile.limits().window_bytes(),
            };
            let planned = Rc::new(Planned { program: gpu.prepare(operation, &operands), operands });
            self.kept.insert(&self.key.0, planned.clone());
            planned
        })
    }
}
