//! What each model takes as its inputs, and each objective as its outputs.
//!
//! | model | input | predicts |
//! | --- | --- | --- |
//! | skip-gram | a word | its contexts |
//! | CBOW | the contexts | the word |
//! | PV-DBOW | the document | the word |
//! | PV-DM | the document and the contexts | the word |
//! | Sent2Vec | the rest of the line, not subsampled | the word |

use std::ops::Range;

use fearless_simd::Simd;

use super::fill::{draw_windows, pad};
use super::{Bag, Batch, Plan, Window};
use crate::corpus::LINE_START;
use crate::lists::Lists;
use crate::random::Key;
use crate::settings::{Method, Objective};

#[derive(Default)]
pub struct Scratch {
    kept: Vec<u32>,
    /// Windows over `kept`.
    spans: Vec<Window>,
    /// Where each kept token's rows start in the batch's inputs, and in its outputs.
    members: Vec<u32>,
    targets: Vec<u32>,
}

/// Appends the inputs, windows and outputs of some tokens. The keys are for thinning and for radii.
#[inline(always)]
pub fn add<S: Simd>(
    simd: S,
    plan: &Plan,
    tokens: Range<usize>,
    [thinning, radii]: [Key; 2],
    scratch: &mut Scratch,
    batch: &mut Batch,
) {
    let Scratch { kept, spans, members, targets } = scratch;
    let (model, has_bags) = (plan.settings.model, plan.settings.has_bags());
    let lenient = (model == Method::Sent2vec).then(|| plan.subsampler.lenient());
    for (piece, document) in plan.pieces(tokens) {
        let subsampler = lenient.as_ref().unwrap_or(&plan.subsampler);
        let own = subsampler.keep(simd, plan.tokens, thinning, piece.clone(), plan.reach(), kept);
        if own.is_empty() {
            continue;
        }
        let key = radii.with(piece.start as u64);
        spans.resize(own.len(), Window::default());
        draw_windows(kept, own.clone(), 0, plan, key, spans);
        let mut lead = Bag::NO_DOCUMENT;
        if has_bags {
            if let Some(row) = document {
                lead = batch.inputs.len() as u32;
                batch.inputs.push(row);
            }
            expand(kept, plan.spellings.as_ref(), &mut batch.inputs, members);
        }
        if model == Method::Skipgram {
            expand(kept, plan.paths.as_ref(), &mut batch.outputs, targets);
        }

        for (at, span) in own.zip(spans.iter()) {
            let around = |starts: &[u32]| {
                [span.before().start as usize, at, at + 1, span.after().end as usize].map(|token| starts[token])
            };
            let bag = has_bags.then(|| match around(members) {
                [_, start, end, _] if model == Method::Skipgram => {
                    Bag { start, hole: end, resume: end, end, document: lead }
                }
                [start, hole, resume, end] => Bag { start, hole, resume, end, document: lead },
            });
            let (window, pairs) = if model == Method::Skipgram {
                let [start, centre, resume, end] = around(targets);
                (Window::new(centre, centre - start, resume - centre, end - resume), span.len())
            } else if bag.is_some_and(|bag| bag.len() == 0)
                || lenient.is_some() && !plan.subsampler.keeps(kept, key, at)
            {
                continue;
            } else {
                expand(&kept[at..=at], plan.paths.as_ref(), &mut batch.outputs, targets);
                (Window::new(targets[0], 0, 0, targets[1] - targets[0]), 1)
            };
            batch.pairs += u64::from(pairs);
            let push = |batch: &mut Batch, window| {
                batch.windows.push(window);
                match bag {
                    Some(bag) => batch.bags.push(bag),
                    None => batch.inputs.push(document.unwrap_or(kept[at] & !LINE_START)),
                }
            };
            if plan.settings.objective == Objective::Textbook {
                // A tile for each pair gives it noise words of its own.
                for place in window.before().chain(window.after()) {
                    push(batch, Window::new(place, 0, 0, 1));
                    pad(batch);
                }
            } else if pairs > 0 {
                push(batch, window);
            }
        }
    }
}

/// Appends each token's list of rows, or its id. `starts` says where each begins, and where the last ends.
#[inline(always)]
fn expand(tokens: &[u32], lists: Option<&Lists>, rows: &mut Vec<u32>, starts: &mut Vec<u32>) {
    starts.clear();
    starts.push(rows.len() as u32);
    for token in tokens {
        match lists {
            Some(lists) => rows.extend_from_slice(lists.get(token & !LINE_START)),
            None => rows.push(token & !LINE_START),
        }
        starts.push(rows.len() as u32);
    }
}
