//! A product as the backends see it.

use super::product::{Matmul, Order, Schedule};
use super::{gpu, schedule, selection, self_check};
use crate::operation::{Divisible, KnownAnswer, Operands, Operation, Tunable};
use std::rc::Rc;
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_arithmetic::product::arrays::ArrayProduct;
use tilemul_arithmetic::product::cpu::ProductKernel;
use tilemul_arithmetic::product::{Gemm, Product, cpu, gemv_name};
use tilemul_core::dtype::Operand;
use tilemul_core::error::Result;
use tilemul_core::layout::{Layout, OUTPUT};
use tilemul_core::memory::{Reader, Writer};
use tilemul_core::partition::{Budget, Part, Partition};
use tilemul_core::ranges::packed;
use tilemul_kernel::dispatch::Plan;
use tilemul_kernel::profile::Profile;
use tilemul_kernel::tile::Tile;

impl Matmul {
    pub fn benchmark([m, k, n]: [u64; 3]) -> Result<Rc<dyn Tunable>> {
        let product = ArrayProduct { batch: 1, m, k, n, gemm: Gemm::default() }.product(None, None, None)?;
        Ok(Rc::new(Self { schedule: Some(Schedule::whole(Order::Tiled)), ..product.into() }))
    }

    fn resident_schedule(&self, gpu: &Profile) -> Schedule {
        schedule::cut(self, gpu.limits.resident_budget(), gpu).1
    }
}

impl Operation for Matmul {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let (parts, schedule) = schedule::cut(self, gpu.limits.resident_budget(), gpu);
        let (tile, untuned) = selection::tile(self, schedule, operands, gpu);
        let mut plan = Plan { untuned, ..Plan::default() };
        for part in parts.paced(gpu.limits.submit_work).iter() {
            gpu::plan(self.part(part), schedule, tile, operands, &mut plan);
        }
        plan
    }

    fn cost(&self) -> u64 {
        cpu::partition::cost(&self.layout)
    }

    fn cpu_parts(&self, threads: Threads) -> CpuParts<'_> {
        cpu::partition::cut(self, threads)
    }

    /// This spares a small product the search for a partition.
    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        let mut kernel = ProductKernel::of(self);
        // A product with a GPU's schedule is the twin of a self-check, which must not round.
        kernel.thin.take_if(|_| self.schedule.is_some());
        kernel.run(&self.layout, [true; 2], inputs, output.floats())
    }

    fn reads(&self, input: usize) -> bool {
        self.layout.offsets[input].is_some()
    }

    fn divisible(&self) -> Option<&dyn Divisible> {
        Some(self)
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        self_check::known_answers(self, operands, gpu)
    }

    fn tunable(&self) -> Option<&dyn Tunable> {
        Some(self)
    }
}

impl Divisible for Matmul {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn gpu_parts(&self, gpu: &Profile) -> (Partition<'_>, Box<dyn Divisible>) {
        let (parts, schedule) = schedule::cut(self, gpu.limits.streamed_budget(), gpu);
        (parts, Box::new(Self { schedule: Some(schedule), ..self.clone() }))
    }

    fn for_part(&self, part: Part) -> Box<dyn Divisible> {
        Box::new(Self { product: self.part(part), ..*self })
    }

    fn kernel_name(&self, gpu: &Profile) -> String {
        let schedule = self.resident_schedule(gpu);
        let name = match schedule.order {
            Order::Gemv { .. } => gemv_name(&self.layout).into(),
            order => order.method(selection::tile(self, schedule, &Operands::packed(&self.layout), gpu).0).name(),
        };
        match schedule.splits(self.layout.sizes()[2]) {
            1 => name,
            splits => format!("{name}, split-k {splits}"),
        }
    }
}

impl Tunable for Matmul {
    fn estimate(&self, tile: Tile, factor: f64, operands: &Operands, gpu: &Profile) -> f64 {
        selection::estimate(self, self.resident_schedule(gpu), tile, factor, operands, gpu)
    }

    fn default_tile(&self, operands: &Operands, gpu: &Profile) -> Tile {
        selection::default(self, self.resident_schedule(gpu), operands, gpu)
    }

    fn with_tile(&self, tile: Tile) -> Rc<dyn Tunable> {
        Rc::new(Self { tile: Some(tile), ..self.clone() })
    }

    /// A product splits k only while its result is too small to fill the GPU.
    fn as_if_larger(&self, gpu: &Profile) -> Option<Rc<dyn Tunable>> {
        let is_split = self.resident_schedule(gpu).splits(self.layout.sizes()[2]) > 1;
        is_split.then(|| Rc::new(Self { schedule: Some(Schedule::whole(Order::Tiled)), ..self.clone() }) as _)
    }

    /// The stand-in keeps the product's orientation, dtypes, alignments, epilogue and number of splits.
    fn stand_in(&self, operands: &Operands, most_work: u64, gpu: &Profile) -> (Rc<dyn Tunable>, Operands) {
        let (parts, whole) = schedule::cut(self, gpu.limits.resident_budget(), gpu);
        // This leaves room in a binding for an offset.
        let elements = gpu.limits.streamed_budget().elements.min(gpu.limits.window_bytes() / 4 - 3);
        let budget = Budget { work: most_work, elements, ..gpu.limits.streamed_budget() };
        let layout = packed(Partition::new(parts.largest(), &budget).largest());
        let split_length = layout.sizes()[2].div_ceil(whole.splits(parts.largest().sizes()[2])).next_multiple_of(4);

        let place = |index: usize, operand: Operand| {
            let offset = operand.offset % 4;
            Operand { offset, capacity: offset + layout.elements(index), ..operand }
        };
        let inputs = operands.inputs.iter().enumerate().map(|(index, input)| input.map(|input| place(index, input)));
        let operands = Operands::new(inputs.collect(), place(OUTPUT, operands.output));
        let product = Product { layout, ..self.product.clone() };
        (Rc::new(Self { product, schedule: Some(Schedule { split_length, ..whole }), ..*self }), operands)
    }
}
