//! Reads back the winners of each piece, and ranks those of a row that spans several.

use crate::read::Reader;
use crate::view::Tensor;
use std::rc::Rc;
use tilemul_core::dtype::Dtype;
use tilemul_core::error::Result;
use tilemul_core::memory::LINE;
use tilemul_core::shape::Shape;
use tilemul_host::{HostArray, Pending, TimeSlice};
use tilemul_ops::topk::ranking::{Entry, Ranking, value_of};
use tilemul_ops::topk::{ENTRY_WORDS, TopK};

/// The best `k` of each row of a matrix of scores.
pub struct Best {
    pub values: HostArray,
    /// This is a `Float32Array` that holds the bits of a `Uint32Array`.
    pub indices: HostArray,
    k: usize,
    cols: usize,
    /// These are for the rows of the latest `Winners` that have columns still to come.
    rankings: Vec<Option<Ranking>>,
}

/// Those of a part of the matrix, on their way back.
pub struct Winners {
    pieces: Vec<TopK>,
    /// These are the part's first row and column.
    corner: [usize; 2],
    entries: Pending<'static, HostArray>,
}

impl Best {
    pub fn new(rows: usize, cols: usize, k: usize) -> Result<Self> {
        let (values, indices) = (HostArray::allocate(rows * k)?, HostArray::allocate(rows * k)?);
        Ok(Self { values, indices, k, cols, rankings: Vec::new() })
    }

    fn store(&self, start: usize, entries: &[Entry]) {
        let line = &mut [0.0; LINE][..entries.len()];
        line.iter_mut().zip(entries).for_each(|(value, &[key, _])| *value = value_of(key));
        self.values.set(start, line);
        line.iter_mut().zip(entries).for_each(|(bits, &[_, index])| *bits = f32::from_bits(index));
        self.indices.set(start, line);
    }

    /// A row's columns must come in order.
    pub async fn take(&mut self, Winners { pieces, corner: [first_row, first_col], entries }: Winners) -> Result {
        let (words, k, mut next_word) = (entries.await?, self.k, 0);
        for TopK { piece, k: kept, .. } in &pieces {
            // Whole rows need no ranking, and so are taken as one.
            let is_whole = piece.cols.len() == self.cols;
            let (rows, count) = if is_whole { (1, piece.rows.len() * kept) } else { (piece.rows.len(), *kept) };
            for row in (piece.rows.start..).take(rows) {
                let (first, mut ranking) = ((first_row + row) * k, self.rankings.get_mut(row).and_then(Option::take));
                if !is_whole && ranking.is_none() {
                    ranking = Some(Ranking::new(k)?);
                }
                for start in (0..count).step_by(LINE) {
                    // The line is on the stack, so that a call holds no memory while it waits for its turn.
                    let _slice = TimeSlice::start().await;
                    let entries = &mut [Entry::default(); LINE][..LINE.min(count - start)];
                    words.get(next_word, bytemuck::cast_slice_mut(entries));
                    next_word += entries.len() * ENTRY_WORDS;
                    let Some(ranking) = &mut ranking else {
                        self.store(first + start, entries);
                        continue;
                    };
                    let shift = (first_col + piece.cols.start) as u32;
                    entries.iter().for_each(|&[key, index]| ranking.offer([key, index.saturating_add(shift)]));
                }
                let Some(mut ranking) = ranking else { continue };
                if first_col + piece.cols.end < self.cols {
                    self.rankings.resize_with(self.rankings.len().max(row + 1), || None);
                    self.rankings[row] = Some(ranking);
                    continue;
                }
                for start in (0..k).step_by(LINE).rev() {
                    let _slice = TimeSlice::start().await;
                    let entries = &mut [Entry::default(); LINE][..LINE.min(k - start)];
                    ranking.take_worst(entries);
                    self.store(first + start, entries);
                }
            }
        }
        Ok(())
    }
}

impl Tensor {
    pub(crate) fn winners(&self, pieces: Vec<TopK>, filter: Option<&Self>, corner: [usize; 2]) -> Result<Winners> {
        let reader = Reader::new(&self.heap, HostArray::allocate(pieces.iter().map(TopK::words).sum())?, false);
        for piece in &pieces {
            let shape = Shape::from_sizes("the result", &[piece.words()])?;
            let entries = self.apply(Rc::new(piece.clone()), &[Some(self), filter], shape, Dtype::F32)?;
            reader.append(&entries, entries.elements())?;
        }
        Ok(Winners { pieces, corner, entries: reader.finish(self)? })
    }

    pub fn topk(&self, k: u64) -> Result<Pending<'static, Best>> {
        let pieces = TopK::pieces(&self.shape, k, &self.backend().limits())?;
        let [rows, cols] = pieces.first().map_or([0; 2], |piece| [piece.rows.count, piece.rows.length]);
        let (mut best, winners) = (Best::new(rows, cols, k as usize)?, self.winners(pieces, None, [0; 2])?);
        Ok(Box::pin(async move { best.take(winners).await.map(|()| best) }))
    }
}
