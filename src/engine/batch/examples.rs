//! Turning any model's examples into inputs, windows and outputs.
//!
//! A token stands for rows: its own, or with subwords its n-grams' too, or with hierarchical softmax
//! the nodes on its path. All kept tokens' rows are laid end to end, so that neighbouring tokens are a range of places.

use std::ops::Range;

use fearless_simd::Simd;

use super::windows::{Keys, draw_windows, pad};
use super::{Bag, Batch, Plan, Window};
use crate::basics::lists::Lists;
use crate::basics::simd::prefetch;
use crate::config::Objective;
use crate::config::models::examples::{Reach, Tokens};
use crate::config::models::{InputKind, Prediction, Subsampled};
use crate::reading::corpus::LINE_START;

#[derive(Default)]
pub struct Scratch {
    kept: Vec<u32>,
    /// Windows over `kept`.
    windows: Vec<Window>,
    /// Where each kept token's rows start in the batch's inputs, and where the last ends. Empty unless bags share them.
    input_starts: Vec<u32>,
    /// The same for its outputs. Empty until an example predicts a token's neighbours.
    output_starts: Vec<u32>,
}

/// An example's input.
#[derive(Clone, Copy)]
enum InputRows {
    One(u32),
    Mean(Bag),
}

impl Scratch {
    /// Appends the examples of some tokens of the corpus.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        plan: &Plan,
        prediction: Prediction,
        tokens: Range<usize>,
        keys: Keys,
        batch: &mut Batch,
    ) {
        let keeps_all;
        let subsampler = match prediction.subsampled {
            Subsampled::AllTokens => &plan.subsampler,
            Subsampled::PredictedWords => {
                keeps_all = plan.subsampler.keeping_all();
                &keeps_all
            }
        };
        for (piece, document_rows) in plan.pieces(tokens) {
            let reach = plan.settings.reach;
            let centres = subsampler.keep(simd, plan.tokens, keys.subsampling, piece.clone(), reach, &mut self.kept);
            if centres.is_empty() {
                continue;
            }
            let key = keys.radii.with(piece.start as u64);
            self.windows.resize(centres.len(), Window::default());
            draw_windows(&self.kept, centres.clone(), 0, plan, key, &mut self.windows);
            let document_place = self.lay_out_inputs(plan, document_rows, batch);
            self.output_starts.clear();

            // Each of a document's rows predicts its words by itself.
            let turns = if prediction.input == InputKind::Document { document_rows.len() } else { 1 };
            for (turn, at) in (0..turns).flat_map(|turn| centres.clone().map(move |at| (turn, at))) {
                let window = self.windows[at - centres.start];
                let reach = Reach { before: window.before().len(), after: window.after().len() };
                let example = (prediction.example)(reach);
                let input = match prediction.input {
                    _ if !self.input_starts.is_empty() => {
                        InputRows::Mean(self.bag(at, example.input, reach, document_place))
                    }
                    InputKind::Mean | InputKind::Text => {
                        InputRows::Mean(self.lay_out_bag(at, example.input, reach, document_rows, batch))
                    }
                    InputKind::Document => InputRows::One(document_rows[turn]),
                    InputKind::Word => InputRows::One(self.kept[at] & !LINE_START),
                };
                let is_empty = matches!(input, InputRows::Mean(bag) if bag.len() == 0);
                let is_dropped =
                    prediction.subsampled == Subsampled::PredictedWords && !plan.subsampler.keeps(&self.kept, key, at);
                if !is_empty && !is_dropped {
                    let (outputs, pairs) = self.outputs(plan, at, example.predicts, reach, batch);
                    push_example(plan, input, outputs, pairs, batch);
                }
            }
        }
    }

    /// With bags, appends the document's row and all kept tokens' rows to the inputs. Returns the document's place.
    #[inline(always)]
    fn lay_out_inputs(&mut self, plan: &Plan, document_rows: &[u32], batch: &mut Batch) -> u32 {
        self.input_starts.clear();
        let mut document_place = Bag::NO_DOCUMENT;
        if plan.settings.has_bags() && document_rows.len() <= 1 {
            if let Some(&row) = document_rows.first() {
                document_place = batch.inputs.len() as u32;
                batch.inputs.push(row);
            }
            lay_out(&self.kept, plan.spellings.as_ref(), &mut batch.inputs, &mut self.input_starts);
            if batch.bags_are_windows && plan.spellings.is_some() {
                batch.token_starts.pop();
                batch.token_starts.extend_from_slice(&self.input_starts);
            }
        }
        document_place
    }

    /// A bag has only one place for a document. So with several rows of one, each bag's members are appended afresh.
    fn lay_out_bag(&self, at: usize, tokens: Tokens, window: Reach, document_rows: &[u32], batch: &mut Batch) -> Bag {
        batch.windows_are_short = false;
        let start = batch.inputs.len() as u32;
        batch.inputs.extend_from_slice(document_rows);
        batch.inputs.extend(tokens.places(at, window).map(|place| self.kept[place] & !LINE_START));
        let end = batch.inputs.len() as u32;
        Bag { start, hole: end, resume: end, end, document: Bag::NO_DOCUMENT }
    }

    /// The bag of some tokens, as seen from the kept token `at` with this window.
    #[inline(always)]
    fn bag(&self, at: usize, tokens: Tokens, window: Reach, document: u32) -> Bag {
        let [start, hole, resume, end] = tokens.bounds(at, window).map(|token| self.input_starts[token]);
        Bag { start, hole, resume, end, document }
    }

    /// The outputs of some tokens, as seen from the kept token `at` with this window, and the number of those tokens.
    #[inline(always)]
    fn outputs(&mut self, plan: &Plan, at: usize, tokens: Tokens, window: Reach, batch: &mut Batch) -> (Window, usize) {
        match tokens {
            Tokens::None => (Window::default(), 0),
            Tokens::Own => {
                let first = batch.outputs.len() as u32;
                push_rows(self.kept[at], plan.paths.as_ref(), &mut batch.outputs);
                (Window::new(first, 0, 0, batch.outputs.len() as u32 - first), 1)
            }
            Tokens::Around(_) => {
                if self.output_starts.is_empty() {
                    lay_out(&self.kept, plan.paths.as_ref(), &mut batch.outputs, &mut self.output_starts);
                }
                let bounds = tokens.bounds(at, window);
                let [start, centre, resume, end] = bounds.map(|token| self.output_starts[token]);
                (Window::new(centre, centre - start, resume - centre, end - resume), bounds[3] - bounds[0] - 1)
            }
        }
    }
}

#[inline(always)]
fn push_example(plan: &Plan, input: InputRows, outputs: Window, pairs: usize, batch: &mut Batch) {
    let push = |batch: &mut Batch, window: Window| {
        batch.windows.push(window);
        match input {
            InputRows::One(row) => batch.inputs.push(row),
            InputRows::Mean(bag) => batch.bags.push(bag),
        }
    };
    batch.pairs += pairs as u64;
    if plan.settings.objective == Objective::Textbook {
        // A tile for each pair gives it negative samples of its own.
        for place in outputs.before().chain(outputs.after()) {
            push(batch, Window::new(place, 0, 0, 1));
            pad(batch);
        }
    } else if pairs > 0 {
        push(batch, outputs);
    }
}

/// Appends each token's rows. `starts` then says where each token's begin, and where the last end.
#[inline(always)]
fn lay_out(tokens: &[u32], lists: Option<&Lists>, rows: &mut Vec<u32>, starts: &mut Vec<u32>) {
    if let Some(lists) = lists {
        // Each list is a miss in the cache, and so they are all under way at once.
        tokens.iter().for_each(|token| prefetch(lists.get(token & !LINE_START).as_ptr().cast()));
    }
    starts.push(rows.len() as u32);
    for &token in tokens {
        push_rows(token, lists, rows);
        starts.push(rows.len() as u32);
    }
}

/// Appends a token's list of rows, or its id if there are no lists.
#[inline(always)]
fn push_rows(token: u32, lists: Option<&Lists>, rows: &mut Vec<u32>) {
    match lists {
        Some(lists) => rows.extend_from_slice(lists.get(token & !LINE_START)),
        None => rows.push(token & !LINE_START),
    }
}
