//! Filling tiles from chunks of the corpus.

use std::ops::Range;

use fearless_simd::Simd;

use super::examples::Scratch;
use super::plan::Chunk;
use super::windows::{Keys, draw_windows, pad};
use super::{Bag, Batch, Plan, Positions, TILE, Tile, Window, labelled};
use crate::basics::error::{Error, Result};
use crate::basics::random::{Key, Purpose};
use crate::basics::simd::{LINE, dispatch, prefetch};
use crate::config::models::{Gradient, InputKind};
use crate::config::{Objective, SHORT_REACH, WindowKind};
use crate::reading::corpus::LINE_START;

/// The cache lines of the next chunk that are asked for early.
const LINES_AHEAD: usize = 32;

/// One thread's scratch space for building batches.
#[derive(Default)]
pub struct Filler {
    kept: Vec<u32>,
    windows: Vec<Window>,
    hashes: Vec<u32>,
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
        batch.token_starts.clear();
        let settings = plan.settings;
        (batch.negative_count, batch.negative_weight) = plan.negative_rows();
        batch.scores_all = settings.objective.scores_all();
        batch.one_vs_all = settings.objective == Objective::OneVsAll;
        if batch.scores_all {
            batch.outputs.extend(0..batch.negative_count as u32);
        }
        batch.bags_are_texts = plan.texts.is_some();
        batch.text_rule.clone_from(&plan.text_rule);
        batch.bags_are_windows = plan.prediction.input == InputKind::Mean;
        let takes_whole = plan.prediction.gradient == Gradient::Whole;
        batch.windows_are_short =
            batch.bags_are_windows && settings.hashing.is_none() && settings.reach <= SHORT_REACH && takes_whole;
        // Wider windows, or a tile for each pair, would keep a token through many tiles, and its change with it.
        batch.tiles_share_tokens = 2 * settings.reach <= TILE && settings.objective != Objective::Textbook;
        batch.positions =
            settings.one_sided_dims().map(|one_sided_dims| Positions { reach: settings.reach, one_sided_dims });
        let has_plain_windows =
            settings.is_plain_skipgram() && plan.also.is_none() && settings.window_kind != WindowKind::Line;
        batch.plain_reach = has_plain_windows.then_some(settings.reach);
        batch.gradient = plan.prediction.gradient;
        batch.damped = settings.damping;
        batch.mean_starts = plan.mean_starts();
        batch.frozen.clone_from(&plan.frozen);
        batch.row_rates.clone_from(&plan.row_rates);
        batch.offsets.clone_from(&plan.offsets);
        let is_weighted = settings.window_kind == WindowKind::Weighted;
        batch.taper = if is_weighted { 1.0 / settings.reach as f32 } else { 0.0 };
        batch.rate = plan.rate(step);
        batch.rounding = plan.key(Purpose::Rounding).with(visits.start);
        batch.pairs = 0;
        batch.words = 0;
        dispatch!(plan.level, simd => {
            let mut chunks = visits.map(|visit| (visit, plan.chunk(visit))).peekable();
            while let Some((visit, chunk)) = chunks.next() {
                // Chunks lie all over the corpus, so each would start by waiting for memory.
                if let Some((_, next)) = chunks.peek() && plan.texts.is_none() {
                    for line in plan.tokens[next.places.clone()].chunks(LINE).take(LINES_AHEAD) {
                        prefetch(line.as_ptr().cast());
                    }
                }
                self.add_chunk(simd, plan, visit, &chunk, batch)?;
            }
            if is_weighted {
                let in_tile = |tile: usize| f64::from(batch.pairs_in_tile(tile));
                batch.pairs = (0..batch.tiles.len()).map(in_tile).sum::<f64>().round() as u64;
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn add_chunk<S: Simd>(&mut self, simd: S, plan: &Plan, visit: u64, chunk: &Chunk, batch: &mut Batch) -> Result<()> {
        let chunk_key = plan.key(Purpose::Chunk).with(visit);
        if let Some(texts) = &plan.texts {
            labelled::add(plan, texts, chunk.epoch, chunk.places.clone(), &mut self.hashes, batch);
            return close_tiles(simd, plan, chunk_key.with(1), batch);
        }
        batch.words += chunk.places.len() as u64;
        let keys = Keys { subsampling: plan.key(Purpose::Subsample).with(chunk.epoch), radii: chunk_key.with(0) };
        for (turn, prediction) in (0..).zip([plan.prediction].into_iter().chain(plan.also)) {
            if plan.settings.is_plain_skipgram() && turn == 0 {
                self.add_skipgram(simd, plan, chunk.places.clone(), keys, batch);
            } else if plan.settings.is_plain_cbow() && turn == 0 {
                self.add_cbow(simd, plan, chunk.places.clone(), keys, batch);
            } else {
                self.scratch.add(simd, plan, prediction, chunk.places.clone(), keys, batch);
            }
            close_tiles(simd, plan, chunk_key.with(1 + turn), batch)?;
        }
        Ok(())
    }

    /// Plain skip-gram copies whole runs of tokens at once, since it must keep a large card fed.
    #[inline(always)]
    fn add_skipgram<S: Simd>(&mut self, simd: S, plan: &Plan, tokens: Range<usize>, keys: Keys, batch: &mut Batch) {
        let centres =
            plan.subsampler.keep(simd, plan.tokens, keys.subsampling, tokens, plan.settings.reach, &mut self.kept);
        if centres.is_empty() {
            return;
        }
        let first_input = batch.inputs.len();
        let first_output = batch.outputs.len();
        batch.outputs.extend(self.kept.iter().map(|token| token & !LINE_START));
        batch.inputs.extend_from_slice(&batch.outputs[first_output..][centres.clone()]);
        batch.windows.resize(batch.inputs.len(), Window::default());
        let windows = &mut batch.windows[first_input..];
        draw_windows(&self.kept, centres, first_output as u32, plan, keys.radii, windows);
        batch.pairs += u64::from(windows.iter().map(|window| window.len()).sum::<u32>());
    }

    /// So does plain CBOW, whose bags are skip-gram's windows.
    #[inline(always)]
    fn add_cbow<S: Simd>(&mut self, simd: S, plan: &Plan, tokens: Range<usize>, keys: Keys, batch: &mut Batch) {
        let radii = keys.radii.with(tokens.start as u64);
        let centres =
            plan.subsampler.keep(simd, plan.tokens, keys.subsampling, tokens, plan.settings.reach, &mut self.kept);
        if centres.is_empty() {
            return;
        }
        self.windows.resize(centres.len(), Window::default());
        draw_windows(&self.kept, centres, batch.inputs.len() as u32, plan, radii, &mut self.windows);
        self.windows.retain(|window| window.len() > 0);
        batch.inputs.extend(self.kept.iter().map(|token| token & !LINE_START));
        batch.bags.extend(self.windows.iter().map(|window| {
            let (before, after) = (window.before(), window.after());
            Bag {
                start: before.start,
                hole: before.end,
                resume: after.start,
                end: after.end,
                document: Bag::NO_DOCUMENT,
            }
        }));
        let first_output = batch.outputs.len() as u32;
        batch.outputs.extend(self.windows.iter().map(|window| batch.inputs[window.centre() as usize]));
        batch.windows.extend((first_output..batch.outputs.len() as u32).map(|place| Window::new(place, 0, 0, 1)));
        batch.pairs += self.windows.len() as u64;
    }
}

/// Makes whole tiles of the newest inputs, and gives each its negatives.
#[inline(always)]
fn close_tiles<S: Simd>(simd: S, plan: &Plan, key: Key, batch: &mut Batch) -> Result<()> {
    check_places(batch.inputs.len(), batch.outputs.len())?;
    pad(batch);
    let first_negative = batch.outputs.len();
    // With the softmax, all tiles share the list of every word that the outputs start with.
    let (mut negatives, spacing) = if batch.scores_all { (0, 0) } else { (first_negative, batch.negative_count) };
    for windows in batch.windows[batch.tiles.len() * TILE..].as_chunks::<TILE>().0 {
        let band = Window::tile_span(simd, windows);
        batch.tiles.push(Tile { negatives: negatives as u32, band: band.start, band_len: band.end - band.start });
        negatives += spacing;
    }
    batch.outputs.resize(negatives.max(first_negative), 0);
    plan.sampler.draw(key, &mut batch.outputs[first_negative..]);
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
