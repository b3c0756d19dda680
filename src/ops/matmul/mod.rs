//! c = activation(alpha · a · b + beta · bias), with NumPy's shape rules.

pub mod arrays;
pub mod cpu;
mod epilogue;
mod gpu;
mod integer;
pub mod known_answer;
pub mod mma;
mod product;
mod rule;
pub mod schedule;
pub mod selection;
pub mod tiles;

pub use product::{A, B, BIAS, C, Epilogue, Matmul, Order, Precision, Schedule, Term, is_gemv};
pub use rule::Gemm;

use super::operation::{Operands, Operation, Streamable};
use crate::core::blocks::{Block, Blocks, Budget};
use crate::core::error::Result;
use crate::core::layout::Layout;
use crate::core::memory::{Reader, Writer};
use crate::kernel::dispatch::Plan;
use crate::kernel::profile::Profile;
use crate::kernel::tile::Tile;

impl Matmul {
    /// `tile` overrides the device's choice.
    pub fn plan_with(&self, tile: Option<Tile>, operands: &Operands, gpu: &Profile) -> Plan {
        let (blocks, schedule) = schedule::cut(self, gpu.limits.resident_budget(), gpu);
        let mut plan = Plan::default();
        let tile = tile.unwrap_or_else(|| self.tile(schedule, operands, gpu, &mut plan.untuned));
        for block in blocks.paced(gpu.limits.submit_work).iter() {
            gpu::plan(self.block(block), schedule, tile, operands, &mut plan);
        }
        plan
    }

    fn tile(&self, schedule: Schedule, operands: &Operands, gpu: &Profile, untuned: &mut Option<u32>) -> Tile {
        if schedule.order != Order::Tiled {
            return tiles::QUICK;
        }
        let key = selection::key(self, schedule, operands);
        selection::settled(key, gpu).unwrap_or_else(|| {
            *untuned = Some(key);
            selection::default(self, schedule, gpu)
        })
    }
}

impl Operation for Matmul {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        self.plan_with(None, operands, gpu)
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        cpu::compute(self, inputs, output.floats())
    }

    fn reads(&self, input: usize) -> bool {
        self.layout.offsets[input].is_some()
    }
}

impl Streamable for Matmul {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn streamed(&self, gpu: &Profile) -> (Blocks<'_>, Box<dyn Streamable>) {
        let (blocks, schedule) = schedule::cut(self, gpu.limits.streamed_budget(), gpu);
        (blocks, Box::new(Self { schedule: Some(schedule), ..self.clone() }))
    }

    fn streamed_on_cpu(&self, threads: usize) -> (Blocks<'_>, Box<dyn Streamable>) {
        if is_gemv(&self.layout) {
            return (Blocks::new(&self.layout, &Budget::cpu(&self.layout)), Box::new(self.clone()));
        }
        let (blocks, product) = cpu::blocks::cut(self, threads);
        (blocks, Box::new(product))
    }

    fn for_block(&self, block: Block) -> Box<dyn Streamable> {
        Box::new(self.block(block))
    }

    fn kernel_name(&self, gpu: Option<&Profile>) -> String {
        let Some(gpu) = gpu else { return cpu::kernel_name(self).into() };
        let (_, schedule) = schedule::cut(self, gpu.limits.resident_budget(), gpu);
        let name = match schedule.order {
            Order::Simple => "simple".into(),
            Order::Tiled => self.tile(schedule, &Operands::packed(&self.layout), gpu, &mut None).name(),
            Order::Gemv { .. } => product::gemv_name(&self.layout).into(),
            order @ (Order::Mma | Order::Runs { .. } | Order::Integer { .. }) => order.method(tiles::QUICK).name(),
        };
        match schedule.splits(self.layout.sizes()[2]) {
            1 => name,
            splits => format!("{name}, split-k {splits}"),
        }
    }
}
