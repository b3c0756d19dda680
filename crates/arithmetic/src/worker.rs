//! A worker's side of a job.

use crate::job::{Job, Source, Words};
use crate::parts::{Kernel, MAX_OUTPUTS};
use tilemul_core::dtype::Operand;
use tilemul_core::error::Result;
use tilemul_core::layout::OUTPUT;
use tilemul_core::memory::{Reader, Writer, zeroed};

/// Makes a kernel from its description. Each module has its own, which links only the kernels that it shares.
pub type ReadKernel = fn(Words) -> Box<dyn Kernel>;

#[derive(Default)]
pub struct Worker {
    /// The kernel and the results last from a tile's first part to its last.
    kernel: Option<Box<dyn Kernel>>,
    results: Vec<f32>,
    kept: Vec<Vec<f32>>,
}

impl Worker {
    fn keep(&mut self, number: usize, copy: &[f32]) -> Result {
        self.kept.resize(self.kept.len().max(number + 1), Vec::new());
        self.kept[number] = zeroed(copy.len())?;
        self.kept[number].copy_from_slice(copy);
        Ok(())
    }

    /// Gives the results of the job's tile so far, as a dense copy.
    pub fn run(&mut self, job: &[f32], kernel: ReadKernel) -> Result<&[f32]> {
        let Job { part, sources, forgotten, kernel: description, mut copies } = Job::read(job);
        let mut sent = [&[][..]; OUTPUT];
        for input in part.layout.inputs().filter(|&input| sources[input].is_sent) {
            (sent[input], copies) = copies.split_at(sources[input].words(part.layout.elements(input)));
        }
        forgotten.iter().for_each(|&number| self.kept[number as usize] = Vec::new());
        for (source, copy) in sources.iter().zip(sent).filter(|(source, _)| source.is_sent) {
            source.kept_as.map_or(Ok(()), |number| self.keep(number as usize, copy))?;
        }
        let inputs: [_; OUTPUT] = std::array::from_fn(|input| {
            let Source { dtype, kept_as, .. } = sources[input];
            let words = kept_as.map_or(sent[input], |number| &self.kept[number as usize]);
            part.layout.offsets[input].map(|_| Reader::new(Operand::whole(dtype, part.layout.elements(input)), words))
        });
        if self.results.is_empty() {
            self.results = zeroed(MAX_OUTPUTS)?;
        }
        let results = &mut self.results[..part.layout.elements(OUTPUT)];
        let earlier = self.kernel.take().filter(|_| !part.first);
        let kernel = self.kernel.insert(earlier.unwrap_or_else(|| kernel(description)));
        kernel.compute(&part, &inputs, &mut Writer::of_floats(results))?;
        Ok(results)
    }
}
