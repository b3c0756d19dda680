//! The largest values of each row. Only the winners leave the backend.

use super::Tensor;
use crate::backend::gpu::{Download, Gpu, Operands};
use crate::core::error::{Result, error};
use crate::cpu::{self, memory::zeroed};
use crate::host::{Completion, HostArray};
use crate::plan::rows::Rows;
use crate::plan::{self, ranges::CopyRanges};
use crate::ranking::{Ranking, Winners};
use std::{pin::Pin, rc::Rc};

/// Winners gather in wasm memory up to about this many, then move to the result.
const BATCH: usize = 1 << 14;

/// The result, filled row by row. `indices` is a `Float32Array` that holds the bits of a `Uint32Array`.
pub struct Best {
    pub values: HostArray,
    pub indices: HostArray,
    filled: usize,
    winners: Winners,
}

impl Best {
    fn drain(&mut self, least: usize) -> Result {
        let length = self.winners.values.len();
        if length >= least {
            let ranges = CopyRanges::contiguous(self.filled, length);
            self.values.scatter(&ranges, &self.winners.values)?;
            self.indices.scatter(&ranges, bytemuck::cast_slice(&self.winners.indices))?;
            self.filled += length;
            self.winners = Winners::default();
        }
        Ok(())
    }
}

impl Tensor {
    pub fn topk(&self, k: u64) -> Result<Pin<Box<dyn Future<Output = Result<Best>>>>> {
        let mut rows = self.rows("topk")?;
        if k > rows.length as u64 {
            return Err(error!(InvalidArgument, "topk: k must be at most the row length {}, but is {k}", rows.length));
        }
        let k = k as usize;
        if k == 0 {
            rows.count = 0;
        }
        let causes = self.pending_causes()?;
        let (values, indices) = (HostArray::allocate(rows.count * k)?, HostArray::allocate(rows.count * k)?);
        let mut best = Best { values, indices, filled: 0, winners: Winners::default() };
        if let Some(gpu) = &self.home().gpu {
            return self.topk_on_gpu(gpu.clone(), rows, k, causes, best);
        }
        let (data, mut ranking) = (self.storage.data.borrow(), Ranking::new(k));
        for row in 0..rows.count {
            cpu::rows::topk(&rows, data.source(self.dtype), row, &mut ranking, &mut best.winners);
            best.drain(BATCH)?;
        }
        best.drain(0)?;
        Ok(Box::pin(std::future::ready(Ok(best))))
    }

    fn topk_on_gpu(
        &self,
        gpu: Rc<Gpu>,
        rows: Rows,
        k: usize,
        mut causes: Vec<Completion>,
        mut best: Best,
    ) -> Result<Pin<Box<dyn Future<Output = Result<Best>>>>> {
        let buffer = self.storage.buffer()?;
        let operands = Operands { operands: [Some(&buffer), None, None, None], overflow_flag: None };
        let mut pieces = Vec::new();
        for piece in plan::topk::plan(&rows, k, &gpu.info.get()) {
            let scratch = gpu.launch(&piece.plan, &operands, &mut causes);
            let mut download = Download::new(&gpu);
            scratch[piece.result]
                .iter()
                .for_each(|lists| download.append(lists, 0..piece.piece.rows.len() * piece.kept * 2));
            pieces.push((piece.piece, download));
        }
        gpu.flush();

        Ok(Box::pin(async move {
            gpu.hasten(&Completion::all(causes)).await?;
            let mut ranking = Ranking::new(k);
            for (piece, download) in pieces {
                // A row that is longer than a binding comes in several pieces, whose winners meet here.
                let whole_rows = piece.cols.len() == rows.length;
                let take = &mut |words: std::ops::Range<usize>, memory: &HostArray| {
                    let mut entries: Vec<f32> = zeroed(words.len())?;
                    memory.gather(&CopyRanges::contiguous(0, words.len()), &mut entries)?;
                    for [key, index] in entries.as_chunks().0.iter().map(|entry| entry.map(f32::to_bits)) {
                        match whole_rows {
                            true => best.winners.push(key, index),
                            false => ranking.offer(key, piece.cols.start as u32 + index),
                        }
                    }
                    best.drain(BATCH)
                };
                download.receive(take).await?;
                if piece.cols.end == rows.length {
                    ranking.finish_row(&mut best.winners);
                }
            }
            best.drain(0)?;
            Ok(best)
        }))
    }
}
