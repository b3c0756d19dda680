//! What has been measured on a device.

use crate::tile::Tile;

/// The oldest winners make room for new ones past this.
const MAX_WINNERS: usize = 1024;

#[derive(Clone, Debug, Default)]
pub struct Tuning {
    /// The device does at least this many multiply-adds in a millisecond.
    pub speed: Option<f64>,
    /// This many workgroups run side by side. It decides how sums are split, so only `tune` sets it.
    pub cores: Option<usize>,
    /// This is how long a tile takes, over what its count of operations suggests. Only the ratios matter.
    factors: Vec<(Tile, f64)>,
    winners: Vec<(u32, Tile)>,
}

impl Tuning {
    pub fn factor(&self, tile: Tile) -> Option<f64> {
        self.factors.iter().find(|(other, _)| *other == tile).map(|&(_, factor)| factor)
    }

    pub fn set_factor(&mut self, tile: Tile, factor: f64) {
        self.factors.retain(|(other, _)| *other != tile);
        self.factors.push((tile, factor));
    }

    /// Takes each tile's time over its estimate, on one product. The tiles that are already known set the scale.
    pub fn learn_factors(&mut self, ratios: &[(Tile, f64)]) {
        let any_known = ratios.iter().any(|&(tile, _)| self.factor(tile).is_some());
        let (mut scale, mut count) = (0.0, 0.0);
        for &(tile, ratio) in ratios {
            if let Some(factor) = self.factor(tile).or((!any_known).then_some(1.0)) {
                (scale, count) = (scale + factor / ratio, count + 1.0);
            }
        }
        for &(tile, ratio) in ratios {
            let measured = ratio * scale / count;
            self.set_factor(tile, self.factor(tile).map_or(measured, |known| (3.0 * known + measured) / 4.0));
        }
    }

    pub fn winner(&self, key: u32) -> Option<Tile> {
        self.winners.iter().rfind(|(other, _)| *other == key).map(|&(_, tile)| tile)
    }

    pub fn winners(&self) -> &[(u32, Tile)] {
        &self.winners
    }

    pub fn set_winner(&mut self, key: u32, tile: Tile) {
        self.winners.retain(|&(other, _)| other != key);
        if self.winners.len() == MAX_WINNERS {
            self.winners.remove(0);
        }
        self.winners.push((key, tile));
    }
}
