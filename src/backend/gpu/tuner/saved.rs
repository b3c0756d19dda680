//! What has been measured, as numbers: the speed, the cores, a factor or 0 for each tile, then each key with the
//! index of its winner. `src/js/profile.ts` makes sure that they are of this device and release.

use crate::backend::gpu::Gpu;
use crate::ops::matmul::tiles::TILES;

impl Gpu {
    pub fn measurements(&self) -> Vec<f64> {
        let tuning = &self.profile.borrow().tuning;
        let mut numbers = vec![tuning.speed.unwrap_or(0.0), tuning.cores.unwrap_or(0) as f64];
        numbers.extend(TILES.iter().map(|&tile| tuning.factor(tile).unwrap_or(0.0)));
        for &(key, winner) in tuning.winners() {
            numbers.extend([f64::from(key), TILES.iter().take_while(|&&tile| tile != winner).count() as f64]);
        }
        numbers
    }

    pub fn restore(&self, numbers: &[f64]) {
        let Some((&[speed, cores], rest)) = numbers.split_first_chunk() else { return };
        let (factors, winners) = rest.split_at(TILES.len().min(rest.len()));
        let mut profile = self.profile.borrow_mut();
        profile.note_speed(speed);
        profile.tuning.cores = Some((cores as usize).clamp(1, 1024));
        for (&tile, &factor) in TILES.iter().zip(factors).filter(|(_, factor)| **factor > 0.0) {
            profile.tuning.set_factor(tile, factor);
        }
        for &[key, index] in winners.as_chunks().0 {
            if let Some(&tile) = TILES.get(index as usize).filter(|&&tile| profile.fits(tile)) {
                profile.tuning.set_winner(key as u32, tile);
            }
        }
    }
}
