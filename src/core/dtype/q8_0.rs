//! An f16 scale, then 32 signed bytes.

use super::codes::{Codes, Unpacked, format};
use super::{Format, Planes, f16};
use crate::shaders;

pub static FORMAT: Format = format(
    "q8_0",
    32,
    &[32, 2],
    Some(("8.32e6", 65520.0 * 127.0)),
    Codes {
        module: &shaders::BLOCKS_Q8_0,
        unpack,
        scales_runs: false,
        has_mins: false,
        scale_is_first: true,
        rounded_bits: Some(8),
    },
);

fn unpack([_, scales]: Planes, out: &mut Unpacked) {
    f16::decode(scales, 0, 1, &mut out.scales[..scales.len() / 2]);
}
