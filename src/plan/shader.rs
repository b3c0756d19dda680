//! The closed list of shader variants, and which files and constants make each.

use super::choice::{GEMV_ROWS, TEAMS, TILES};
use super::wgsl;
use crate::problem::{Activation, C, Dtype, Elementwise, RowOp};

/// The text of a file in `shaders/`, as `build.rs` left it.
macro_rules! file {
    ($name:literal) => {
        include_str!(concat!(env!("OUT_DIR"), "/", $name, ".wgsl"))
    };
}

pub const REDUCE_TEAMS: [usize; 2] = [1, 16];
pub const ROW_TEAMS: [usize; 3] = [4, 32, 128];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Whole,
    Summarise,
    Apply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Simple,
    Tiled { tile: usize, a_along_k: bool, b_along_k: bool },
    Gemv { dot: bool, rows: usize, team: usize },
    Reduce { team: usize },
    MmaPack { parts: usize },
    Mma { parts: usize },
    Elementwise { op: Elementwise, scalar: bool },
    Rows { op: RowOp, phase: Phase, team: usize },
    TopkSelect,
    TopkSort,
    TopkMerge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub dtype: Dtype,
    /// Four elements in one aligned load or store.
    pub quads: bool,
}

/// Everything that a pipeline depends on. Sizes are not in it, so a new shape compiles nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shader {
    pub kernel: Kernel,
    /// `None` for an operand that the kernel declares itself, or lacks.
    pub access: [Option<Access>; 4],
    /// `None` when a product's epilogue only scales.
    pub fused: Option<Activation>,
}

type Constants = Vec<(&'static str, usize)>;

impl Kernel {
    pub fn all() -> Vec<Self> {
        let mut all = vec![Self::Simple, Self::TopkSelect, Self::TopkSort, Self::TopkMerge];
        for flag in [false, true] {
            for tile in 0..TILES.len() {
                all.extend([false, true].map(|b_along_k| Self::Tiled { tile, a_along_k: flag, b_along_k }));
            }
            for rows in [1, GEMV_ROWS] {
                all.extend(TEAMS.map(|team| Self::Gemv { dot: flag, rows, team }));
            }
            all.extend(
                [Elementwise::Copy, Elementwise::Add, Elementwise::Mul]
                    .map(|op| Self::Elementwise { op, scalar: flag }),
            );
        }
        for op in [RowOp::Normalize, RowOp::Softmax] {
            for phase in [Phase::Whole, Phase::Summarise, Phase::Apply] {
                all.extend(ROW_TEAMS.map(|team| Self::Rows { op, phase, team }));
            }
        }
        all.extend(REDUCE_TEAMS.map(|team| Self::Reduce { team }));
        all.extend([0, 1, 2].map(|parts| Self::MmaPack { parts }));
        all.extend([1, 2].map(|parts| Self::Mma { parts }));
        all
    }

    pub fn has_epilogue(self) -> bool {
        matches!(self, Self::Simple | Self::Tiled { .. } | Self::Gemv { .. } | Self::Reduce { .. } | Self::Mma { .. })
    }

    /// The kernel's own file, a file of helpers that it needs, and its constants.
    fn parts(self) -> (&'static str, &'static str, Constants) {
        let (team_file, scale_file, entry_file) = (file!("team"), file!("tensor_scale"), file!("topk_entry"));
        match self {
            Self::Simple => (file!("matmul_simple"), "", vec![]),
            Self::Tiled { tile, a_along_k, b_along_k } => {
                let mut constants = vec![("A_ALONG_K", a_along_k.into()), ("B_ALONG_K", b_along_k.into())];
                constants
                    .extend(["TILE_M", "TILE_N", "TILE_K", "THREAD_M", "THREAD_N"].into_iter().zip(TILES[tile].sizes));
                constants.push(("UNROLLED_K", if TILES[tile].sizes[2] > 16 { 4 } else { 16 }));
                (file!("matmul_tiled"), "", constants)
            }
            Self::Gemv { dot, rows, team } => {
                let kernel = if dot { file!("matmul_dot") } else { file!("matmul_axpy") };
                (kernel, team_file, vec![("ROWS", rows), ("TEAM", team)])
            }
            Self::Reduce { team } => (file!("matmul_reduce"), team_file, vec![("TEAM", team)]),
            Self::MmaPack { parts } => (file!("tensor_pack"), scale_file, vec![("PARTS", parts)]),
            Self::Mma { parts } => (file!("tensor_matmul"), scale_file, vec![("PARTS", parts)]),
            Self::Elementwise { op, scalar } => {
                (file!("elementwise"), "", vec![("OPERATION", op as usize), ("SCALAR", scalar.into())])
            }
            Self::Rows { op, phase, team } => {
                (file!("rows"), "", vec![("SOFTMAX", op as usize), ("PHASE", phase as usize), ("TEAM", team)])
            }
            Self::TopkSelect => (file!("topk_select"), entry_file, vec![]),
            Self::TopkSort => (file!("topk_sort"), entry_file, vec![]),
            Self::TopkMerge => (file!("topk_merge"), entry_file, vec![]),
        }
    }
}

impl Access {
    fn reader(self) -> [&'static str; 2] {
        match (self.dtype, self.quads) {
            (Dtype::F32, true) => [file!("access/read_f32_quads"), ""],
            (Dtype::F16, true) => [file!("access/read_f16_quads"), ""],
            (Dtype::F32, false) => [file!("access/read_f32"), file!("access/read_strided")],
            (Dtype::F16, false) => [file!("access/read_f16"), file!("access/read_strided")],
        }
    }

    fn writer(self) -> &'static str {
        match (self.dtype, self.quads) {
            (Dtype::F32, true) => file!("access/write_f32_quads"),
            (Dtype::F32, false) => file!("access/write_f32"),
            (Dtype::F16, _) => file!("access/write_f16"),
        }
    }
}

impl Shader {
    /// `None` if a file and its list of constants disagree, which the native tests rule out.
    pub fn source(&self) -> Option<String> {
        let (kernel, helpers, mut constants) = self.kernel.parts();
        let mut source = String::new();
        if let Kernel::Mma { .. } = self.kernel {
            source += file!("tensor_enable");
        }
        source += file!("params");
        for (name, access) in ["a", "b", "bias"].into_iter().zip(self.access) {
            for text in access.map_or([""; 2], Access::reader) {
                source += &wgsl::rename(text, "OPERAND", name);
            }
        }
        source += self.access[C].map_or("", Access::writer);
        if self.kernel.has_epilogue() {
            source += file!("epilogue");
            let activation = self.fused.unwrap_or(Activation::None);
            constants.extend([("FUSED", self.fused.is_some().into()), ("ACTIVATION", activation as usize)]);
        }
        source += helpers;
        source += kernel;
        wgsl::specialise(&source, &constants)
    }
}
