//! What has been measured, as numbers: the speed, the cores, a factor or 0 for each tile, then each key with the
//! index of its winner. `src/js/devices/profile.ts` makes sure that they are of this device and release.

use crate::profile::Profile;
use crate::tiles::TILES;

impl Profile {
    pub fn measurements(&self) -> Vec<f64> {
        let tuning = &self.tuning;
        let mut numbers = vec![tuning.speed.unwrap_or(0.0), tuning.cores.unwrap_or(0) as f64];
        numbers.extend(TILES.iter().map(|&tile| tuning.factor(tile).unwrap_or(0.0)));
        for &(key, winner) in tuning.winners() {
            numbers.extend([f64::from(key), TILES.iter().take_while(|&&tile| tile != winner).count() as f64]);
        }
        numbers
    }

    pub fn restore(&mut self, numbers: &[f64]) {
        let Some((&[speed, cores], rest)) = numbers.split_first_chunk() else { return };
        let (factors, winners) = rest.split_at(TILES.len().min(rest.len()));
        self.note_speed(speed);
        self.tuning.cores = Some((cores as usize).clamp(1, 1024));
        for (&tile, &factor) in TILES.iter().zip(factors).filter(|(_, factor)| **factor > 0.0) {
            self.tuning.set_factor(tile, factor);
        }
        for &[key, index] in winners.as_chunks().0 {
            if let Some(&tile) = TILES.get(index as usize).filter(|&&tile| self.fits(tile)) {
                self.tuning.set_winner(key as u32, tile);
            }
        }
    }
}
