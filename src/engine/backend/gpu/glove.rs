//! Feeding GloVe's steps to the device, a few in each submission, while those before them run.

use std::ops::Range;

use super::Gpu;
use super::shaders::{CellPass, Shader};
use crate::basics::error::Result;
use crate::engine::backend::Outcome;
use crate::engine::batch::cells::{Cells, Pair};

/// A submission takes steps until it has this many, or this many words of pairs.
const STEPS: usize = 32;
const WORDS: usize = 2 << 20;

/// Room for a submission's pairs, for an estimate of memory.
pub fn bytes(cells: &Cells) -> usize {
    (4 * WORDS + 2 * size_of::<Pair>() * cells.len() / cells.blocks).min(STEPS * size_of::<Pair>() * cells.len())
}

pub fn run(gpu: &Gpu, cells: &Cells, mut steps: Range<u64>) -> Result<Vec<Outcome>> {
    let (context, blocks) = (&gpu.context, cells.blocks);
    let losses = context.storage("losses", 4 * (STEPS * blocks) as u64);
    let mut batch = context.storage("pairs", 0);
    let (mut words, mut waiting, mut finished) = (Vec::<u32>::new(), None, Vec::new());
    loop {
        words.clear();
        let (mut starts, mut outcomes) = (Vec::new(), Vec::new());
        while outcomes.len() < STEPS
            && words.len() < WORDS
            && let Some(step) = steps.next()
        {
            let diagonal = cells.step(step);
            starts.push(words.len());
            let mut at = words.len() + blocks + 1;
            words.push(at as u32);
            for cell in &diagonal {
                at += size_of_val(*cell) / 4;
                words.push(at as u32);
            }
            diagonal.iter().for_each(|cell| words.extend_from_slice(bytemuck::cast_slice(cell)));
            outcomes.push(Outcome::of_cells(cells, step, &diagonal, 0.0));
        }
        if batch.size() < 4 * words.len() as u64 {
            batch = context.storage("pairs", 4 * (words.len() + words.len() / 4) as u64);
        }
        context.queue.write_buffer(&batch, 0, bytemuck::cast_slice(&words));

        let mut encoder = context.encoder();
        for (index, &start) in starts.iter().enumerate() {
            for (w, c) in gpu.shards[0].iter().flat_map(|w| gpu.shards[1].iter().map(move |c| (w, c))) {
                let job = CellPass {
                    cells_at: start as u32,
                    losses_at: (index * blocks) as u32,
                    input_start: w.range.start as u32,
                    input_count: w.range.len() as u32,
                    output_start: c.range.start as u32,
                    output_count: c.range.len() as u32,
                    rate: cells.settings.rate as f32,
                    log_x_max: cells.log_x_max(),
                };
                let pass = encoder.begin_compute_pass(&Default::default());
                gpu.dispatch(pass, Shader::Glove, &[&batch, &w.buffer, &c.buffer, &losses], &job, [blocks, 1, 1]);
            }
        }
        let readback = context.readback(losses.size());
        encoder.copy_buffer_to_buffer(&losses, 0, &readback, 0, losses.size());
        let submission = context.submit([encoder.finish()])?;
        let mapping = context.map(&readback, wgpu::MapMode::Read);

        let is_last = outcomes.is_empty();
        if let Some((submission, mapping, readback, outcomes)) =
            waiting.replace((submission, mapping, readback, outcomes))
        {
            context.wait(submission, [mapping])?;
            let losses: Vec<f32> = context.take(&readback, bytemuck::pod_collect_to_vec)?;
            for (outcome, losses) in outcomes.into_iter().zip(losses.chunks(blocks)) {
                finished.push(Outcome { loss: losses.iter().copied().map(f64::from).sum(), ..outcome });
            }
        }
        if is_last {
            return Ok(finished);
        }
    }
}
