//! Reads back the winners of each piece, and ranks those of a row that spans several.

use super::Tensor;
use crate::backend::Pending;
use crate::core::dtype::Dtype;
use crate::core::error::Result;
use crate::core::memory::LINE;
use crate::core::ranges::CopyRanges;
use crate::core::shape::Shape;
use crate::host::{HostArray, TimeSlice};
use crate::ops::topk::ranking::{Entry, Ranking, value_of};
use crate::ops::topk::{ENTRY_WORDS, TopK};
use std::rc::Rc;

/// `indices` is a `Float32Array` that holds the bits of a `Uint32Array`.
pub struct Best {
    pub values: HostArray,
    pub indices: HostArray,
}

impl Best {
    fn store(&self, start: usize, entries: &[Entry]) -> Result {
        let (place, mut line) = (CopyRanges::contiguous(start, entries.len()), [0.0; LINE]);
        let line = &mut line[..entries.len()];
        line.iter_mut().zip(entries).for_each(|(value, &[key, _])| *value = value_of(key));
        self.values.scatter(&place, line)?;
        line.iter_mut().zip(entries).for_each(|(bits, &[_, index])| *bits = f32::from_bits(index));
        self.indices.scatter(&place, line)
    }

    async fn fill(&self, pieces: &[TopK], k: usize, winners: &HostArray) -> Result {
        let (mut spare, mut next_word, mut ranking) = (vec![Entry::default(); LINE], 0, None);
        for TopK { rows, piece, k: kept } in pieces {
            let (first, count) = (piece.rows.start * k, piece.rows.len() * kept);
            if piece.cols.len() < rows.length && ranking.is_none() {
                ranking = Some(Ranking::new(k)?);
            }
            for start in (0..count).step_by(LINE) {
                let _slice = TimeSlice::start().await;
                let entries = &mut spare[..LINE.min(count - start)];
                let words = CopyRanges::contiguous(next_word, entries.len() * ENTRY_WORDS);
                winners.gather(&words, bytemuck::cast_slice_mut(entries))?;
                next_word += words.elements();
                match &mut ranking {
                    None => self.store(first + start, entries)?,
                    Some(ranking) => {
                        entries.iter().for_each(|&[key, index]| ranking.offer([key, piece.cols.start as u32 + index]))
                    }
                }
            }
            if let Some(ranking) = ranking.as_mut().filter(|_| piece.cols.end == rows.length) {
                for start in (0..k).step_by(LINE).rev() {
                    let _slice = TimeSlice::start().await;
                    let entries = &mut spare[..LINE.min(k - start)];
                    ranking.take_worst(entries);
                    self.store(first + start, entries)?;
                }
            }
        }
        Ok(())
    }
}

impl Tensor {
    pub fn topk(&self, k: u64) -> Result<Pending<Best>> {
        let pieces = TopK::pieces(&self.shape, k, &self.backend().limits())?;
        let (k, mut causes) = (k as usize, self.pending_causes()?);
        let length = pieces.first().map_or(0, |piece| piece.rows.count * k);
        let best = Best { values: HostArray::allocate(length)?, indices: HostArray::allocate(length)? };
        let mut read = self.backend().read(HostArray::allocate(pieces.iter().map(TopK::words).sum())?, false);
        for piece in &pieces {
            let winners = self.apply(
                Rc::new(piece.clone()),
                &[Some(self)],
                Shape::from_sizes("the result", &[piece.words()])?,
                Dtype::F32,
            )?;
            winners.append_to(&mut *read, &mut causes)?;
        }
        let winners = read.finish(causes);
        Ok(Box::pin(async move {
            best.fill(&pieces, k, &winners.await?).await?;
            Ok(best)
        }))
    }
}
