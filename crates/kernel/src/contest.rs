//! Finds the fastest of some kernels from wall-clock samples, which are coarse, and which drift as a GPU wakes or
//! does other work. So entrants take turns, each is compared only within its round, and the median round counts.

const ROUNDS: usize = 5;
/// An entrant leaves after three rounds of this many times the best.
const HOPELESS: f64 = 1.3;
/// Ratios count as near if they differ by two ticks in a sample of eight.
const NEAR: f64 = 0.26;
/// A later entrant must win by this much. The first is the favourite.
const MARGIN: f64 = 0.99;

pub struct Contest {
    /// Each entrant has its time over the best, for each of its rounds.
    ratios: Vec<Vec<f64>>,
    rounds: usize,
}

impl Contest {
    pub fn new(entrants: usize) -> Self {
        Self { ratios: vec![Vec::new(); entrants], rounds: 0 }
    }

    /// Lists who takes the next round, in order. Nobody does once the contest is over.
    pub fn next_round(&self) -> Vec<usize> {
        let hopeless = |ratios: &[f64]| ratios.len() >= 3 && ratios.iter().all(|&ratio| ratio > HOPELESS);
        let is_in = |&entrant: &usize| self.ratios[entrant].len() == self.rounds && !hopeless(&self.ratios[entrant]);
        let mut entrants: Vec<usize> = (0..self.ratios.len()).filter(is_in).collect();
        if self.rounds == ROUNDS || entrants.len() < 2 {
            entrants.clear();
        }
        // A drift within a round then favours each end in turn.
        if self.rounds % 2 == 1 {
            entrants.reverse();
        }
        entrants
    }

    pub fn record(&mut self, times: &[(usize, f64)]) {
        let best = times.iter().fold(f64::INFINITY, |best, &(_, time)| best.min(time));
        times.iter().for_each(|&(entrant, time)| self.ratios[entrant].push(time / best));
        self.rounds += 1;
    }

    /// Gives an entrant's typical time over the best: the mean of the rounds near the median, which is finer than the
    /// clock.
    pub fn score(&self, entrant: usize) -> f64 {
        let ratios = &self.ratios[entrant];
        let is_median = |ratio: &&f64| 2 * ratios.iter().filter(|other| other <= ratio).count() >= ratios.len();
        let median = ratios.iter().filter(is_median).fold(f64::INFINITY, |least, &ratio| least.min(ratio));
        let near = ratios.iter().filter(|&&ratio| (ratio / median - 1.0).abs() < NEAR);
        let (sum, count) = near.fold((0.0, 0.0), |(sum, count), ratio| (sum + ratio, count + 1.0));
        if ratios.is_empty() { 1.0 } else { sum / count }
    }

    pub fn winner(&self) -> usize {
        let beats = |entrant, best| self.score(entrant) < self.score(best) * if best == 0 { MARGIN } else { 1.0 };
        (1..self.ratios.len()).fold(0, |best, entrant| if beats(entrant, best) { entrant } else { best })
    }
}
