//! Filling tiles from chunks of the corpus.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::family::{self, Scratch};
use super::{Bag, Batch, Plan, TILE, Tile, Window};
use crate::corpus::LINE_START;
use crate::random::{Key, Purpose};
use crate::settings::{Method, Objective, WindowKind};
use crate::simd::LINE;
use crate::{Error, Result};

/// One thread's scratch space for building batches.
#[derive(Default)]
pub struct Filler {
    kept: Vec<u32>,
    scratch: Scratch,
}

impl Filler {
    /// Replaces `batch` with a whole step.
    pub fn step(&mut self, plan: &Plan, step: u64, batch: &mut Batch) -> Result<()> {
        self.visits(plan, step, plan.visits(step), batch)
    }

    /// Replaces `batch` with a part of a step.
    pub fn visits(&mut self, plan: &Plan, step: u64, visits: Range<u64>, batch: &mut Batch) -> Result<()> {
        batch.tiles.clear();
        batch.inputs.clear();
        batch.windows.clear();
        batch.outputs.clear();
        batch.bags.clear();
        let settings = plan.settings;
        (batch.noise_len, batch.noise_weight) = plan.noise_rows();
        batch.softmax = settings.objective == Objective::Softmax;
        if batch.softmax {
            batch.outputs.extend(0..batch.noise_len as u32);
        }
        batch.shared_gradient = settings.model == Method::Sent2vec;
        batch.damped = settings.damping;
        // PV-DBOW trains no word rows, only the documents' after them.
        batch.mean_starts = [if settings.model == Method::PvDbow { plan.rows()[1] } else { 0 }, 0];
        batch.frozen.clone_from(&plan.frozen);
        batch.rate = plan.rate(step);
        batch.rounding = plan.key(Purpose::Rounding).with(visits.start);
        (batch.pairs, batch.words) = (0, 0);
        dispatch!(plan.level, simd => {
            for visit in visits {
                self.add_chunk(simd, plan, visit, batch)?;
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn add_chunk<S: Simd>(&mut self, simd: S, plan: &Plan, visit: u64, batch: &mut Batch) -> Result<()> {
        let chunk = plan.chunk(visit);
        batch.words += chunk.tokens.len() as u64;
        let thinning = plan.key(Purpose::Subsample).with(chunk.epoch);
        let key = plan.key(Purpose::Chunk).with(visit);
        let settings = plan.settings;
        // Plain skip-gram has a path of its own, since it must keep a large card fed.
        if settings.model != Method::Skipgram
            || settings.has_bags()
            || settings.objective != Objective::NegativeSampling
        {
            family::add(simd, plan, chunk.tokens, [thinning, key.with(0)], &mut self.scratch, batch);
            return close_tiles(plan, key.with(1), batch);
        }
        let own = plan.subsampler.keep(simd, plan.tokens, thinning, chunk.tokens, plan.reach(), &mut self.kept);
        if own.is_empty() {
            return Ok(());
        }
        let (first_input, first_output) = (batch.inputs.len(), batch.outputs.len());
        batch.outputs.extend(self.kept.iter().map(|token| token & !LINE_START));
        batch.inputs.extend_from_slice(&batch.outputs[first_output..][own.clone()]);
        batch.windows.resize(batch.inputs.len(), Window::default());
        draw_windows(&self.kept, own, first_output as u32, plan, key.with(0), &mut batch.windows[first_input..]);
        batch.pairs += u64::from(batch.windows[first_input..].iter().map(|window| window.len()).sum::<u32>());
        close_tiles(plan, key.with(1), batch)
    }
}

/// Gives each token of `own` a window within its line. `base` is the place of `kept` in the outputs.
#[inline(always)]
pub fn draw_windows(kept: &[u32], own: Range<usize>, base: u32, plan: &Plan, key: Key, windows: &mut [Window]) {
    let least = if plan.settings.window_kind() == WindowKind::Dynamic {
        plan.reach().min(1) as u32
    } else {
        plan.reach() as u32
    };
    let choices = plan.reach() as u32 + 1 - least;
    let mut start = 0;
    while start < own.end {
        let rest = &kept[start + 1..];
        let skipped = LINE
            * rest
                .as_chunks::<LINE>()
                .0
                .iter()
                .take_while(|run| run.iter().fold(0, |all, token| all | token) < LINE_START)
                .count();
        let end = start + 1 + skipped + rest[skipped..].iter().take_while(|&&token| token < LINE_START).count();
        let line = start.max(own.start)..end.clamp(own.start, own.end);
        for (offset, window) in windows[line.start - own.start..line.end - own.start].iter_mut().enumerate() {
            let at = (line.start + offset) as u32;
            let radius = least + (((key.at(at) >> 12) * choices) >> 20);
            *window = Window::new(base + at, radius.min(at - start as u32), 1, radius.min(end as u32 - 1 - at));
        }
        start = end;
    }
}

/// Fills up the newest tile with inputs that predict nothing.
#[inline(always)]
pub fn pad(batch: &mut Batch) {
    let Some(last) = batch.windows.last() else { return };
    let padded = batch.windows.len().next_multiple_of(TILE);
    batch.windows.resize(padded, Window::new(last.centre(), 0, 0, 0));
    if let Some(&Bag { start, .. }) = batch.bags.last() {
        batch.bags.resize(padded, Bag { start, hole: start, resume: start, end: start, document: Bag::NO_DOCUMENT });
    } else {
        batch.inputs.resize(padded, batch.inputs[batch.inputs.len() - 1]);
    }
}

/// Makes whole tiles of the newest inputs, and gives each its noise.
#[inline(always)]
fn close_tiles(plan: &Plan, key: Key, batch: &mut Batch) -> Result<()> {
    check_places(batch.inputs.len(), batch.outputs.len())?;
    pad(batch);
    let first_noise = batch.outputs.len();
    // With the softmax, all tiles share the list of every word that the outputs start with.
    let (mut noise, spacing) = if batch.softmax { (0, 0) } else { (first_noise, batch.noise_len) };
    for windows in batch.windows[batch.tiles.len() * TILE..].as_chunks::<TILE>().0 {
        let band = Window::span(windows);
        batch.tiles.push(Tile { noise: noise as u32, band: band.start, band_len: band.end - band.start });
        noise += spacing;
    }
    batch.outputs.resize(noise.max(first_noise), 0);
    plan.noise.draw(key, &mut batch.outputs[first_noise..]);
    Ok(())
}

/// Checks that a batch's places fit the fields of its windows and bags. The batch size is only an
/// average, and a stretch of rare words, of which none is thinned out, can be far above it.
pub(super) fn check_places(inputs: usize, outputs: usize) -> Result<()> {
    const MOST_OUTPUTS: usize = 1 << Window::CENTRE_BITS;
    const MOST_INPUTS: usize = 1 << 31;
    if outputs < MOST_OUTPUTS && inputs < MOST_INPUTS {
        return Ok(());
    }
    Err(Error::Data(format!(
        "one step has {inputs} inputs and {outputs} outputs, but they must stay below {MOST_INPUTS} and {MOST_OUTPUTS}; \
         lower batch-size, or raise sample"
    )))
}
