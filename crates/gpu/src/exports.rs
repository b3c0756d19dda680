//! What JavaScript calls to open a GPU, and to run a call on arrays there.

use crate::executor::{Features, Gpu};
use js_sys::{Function, Promise};
use std::rc::Rc;
use tilemul_bindings::convert::{Exported, promise};
use tilemul_bindings::probes::{probe, time_probes};
use tilemul_bindings::{Backend, Call, Work};
use tilemul_host::array_call::{ArrayCall, Attempt};
use tilemul_host::{Completion, Pending};
use tilemul_kernel::profile::Kind;
use tilemul_ops::matmul::{Matmul, mma};
use tilemul_ops::operation::Divisible;
use tilemul_rules::routing::GPU_PROBES;
use wasm_bindgen::prelude::*;

fn operation_of(work: &Work) -> Box<dyn Divisible> {
    match work {
        Work::Product(product) => Box::new(Matmul::from(product.clone())),
        Work::Sum(sum) => Box::new(sum.clone()),
    }
}

impl Backend for Gpu {
    fn stream<'a>(&'a self, work: &'a Work, call: &'a ArrayCall, attempt: &'a Attempt) -> Pending<'a> {
        Box::pin(async move { self.stream_parts(&*operation_of(work), call, attempt).await })
    }
}

/// A GPU as JavaScript holds it.
#[wasm_bindgen]
pub struct Engine {
    #[wasm_bindgen(skip)]
    pub gpu: Rc<Gpu>,
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(unchecked_return_type = "Promise<Engine>")]
    pub fn adopt(device: JsValue, kind: Kind, tensor_cores: bool, integer_dot: bool) -> Promise {
        promise(Box::pin(async move {
            let features = Features { kind, tensor_cores: tensor_cores.then(mma::sample), integer_dot };
            Ok(Self { gpu: Gpu::adopt(device, features, Matmul::benchmark).await? }.into())
        }))
    }

    pub fn run(&self, call: &Call, out: JsValue, checkpoint: Function, is_first: bool) -> Promise {
        call.run(self.gpu.clone(), 1, out, checkpoint, is_first)
    }

    /// Names the kernel for the first part.
    pub fn kernel(&self, call: &Call) -> String {
        self.gpu.kernel_name(&*operation_of(&call.work))
    }

    /// Starts to compile a call's shaders. It gives nothing if the call would not have to wait for any.
    pub fn compile(&self, call: &Call) -> Option<Promise> {
        let compiled = self.compiled(&call.work);
        compiled
            .is_pending()
            .then(|| promise(Box::pin(async move { compiled.wait().await.map(|()| JsValue::UNDEFINED) })))
    }

    /// Starts to compile the shaders that `time` needs, and says whether they are ready.
    #[wasm_bindgen(js_name = canBeTimed)]
    pub fn can_be_timed(&self) -> Exported<bool> {
        self.gpu.profile.edit().is_routed = true;
        let mut is_ready = true;
        for sizes in GPU_PROBES {
            is_ready &= !self.compiled(&probe(sizes)?).is_pending();
        }
        Ok(is_ready)
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<Float64Array>")]
    pub fn time(&self) -> Promise {
        time_probes(self.gpu.clone(), GPU_PROBES)
    }

    fn compiled(&self, work: &Work) -> Completion {
        self.gpu.compile_first_part(&*operation_of(work))
    }
}
