//! What a model of events gets beside its training: counts, the weights of its ranking, and vectors for the newest items.

use std::sync::Arc;

use super::Job;
use crate::analysis::eval::{Benchmark, NextItems};
use crate::basics::error::{Error, Result};
use crate::config::{Shape, Side};
use crate::embeddings::model::Contents;
use crate::engine::backend::Backend;
use crate::reading::corpus::{Corpus, LINE_START};
use crate::reading::sequences::{EventLog, ItemCounts};

/// A table with a smaller share of the events that a model was trained on is not that table with some more.
const SHARE_OF_EARLIER_EVENTS: f64 = 0.9;

impl Job<'_> {
    pub(super) fn held_out_events(&self) -> Option<&NextItems> {
        self.sets.iter().find_map(Benchmark::held_out_events)
    }
}

/// Training on only the latest events moves their items away from all others, and recommends worse than no training.
pub(super) fn check_none_is_forgotten(earlier: Option<u64>, events: u64) -> Result<()> {
    let Some(earlier) = earlier.filter(|&earlier| (events as f64) < SHARE_OF_EARLIER_EVENTS * earlier as f64) else {
        return Ok(());
    };
    Err(Error::Data(format!(
        "the table has {events} events, but the model was trained on {earlier}, and would forget those; give it the earlier \
         events too, or --forget. `recommend` needs no training to use new events and new items"
    )))
}

/// Of all events, also those that are held out.
pub(super) fn count(job: Job, corpus: &Corpus, earlier: Option<Arc<ItemCounts>>) -> Option<Arc<ItemCounts>> {
    if job.config.input.group_by.is_none() || !job.ranks.is_first() {
        return None;
    }
    let of_corpus;
    let log = match job.held_out_events().and_then(NextItems::whole_table) {
        Some(whole) => whole,
        None => {
            let mut log = EventLog::default();
            for line in corpus.tokens().chunk_by(|_, &next| next < LINE_START) {
                let items = line.iter().map(|token| token & !LINE_START);
                log.sequences.push(items.filter(|&item| (item as usize) < corpus.words.len()));
            }
            of_corpus = log.finish((*corpus.words).clone());
            &of_corpus
        }
    };
    Some(Arc::new(match earlier {
        Some(earlier) if !earlier.are_replaced_by(log) => earlier.with(log),
        _ => ItemCounts::of(log),
    }))
}

/// An item that only the held-out events have gets the mean of the rows of the items near it.
pub(super) fn place_new_items(
    held_out: &NextItems,
    backend: &mut dyn Backend,
    shape: &Shape,
    contents: &Contents,
) -> Result<()> {
    let Contents { words, item_counts: Some(counts), settings, .. } = contents else { return Ok(()) };
    let mut new_items: Vec<Option<usize>> = vec![None; words.len()];
    for name in held_out.new_items() {
        // One that an earlier model has trained has a higher count.
        if let Some(row) = words.find(name).filter(|&row| contents.counts[row] == 1) {
            new_items[row] = counts.items.find(name);
        }
    }
    let Some(first) = new_items.iter().position(Option::is_some) else { return Ok(()) };
    for side in Side::BOTH.into_iter().filter(|&side| side == Side::Input || settings.has_contexts()) {
        let mut rows = backend.read(side, 0..words.len())?;
        for (row, item) in new_items.iter().enumerate().filter_map(|(row, item)| Some((row, (*item)?))) {
            let mean = counts.mean_of_followers(item, shape.dim, |other| {
                let row = words.find(counts.items.get(other)).filter(|&row| new_items[row].is_none())?;
                Some(rows[row * shape.dim..][..shape.dim].to_vec())
            });
            if mean.iter().any(|&value| value != 0.0) {
                rows[row * shape.dim..][..shape.dim].copy_from_slice(&mean);
            }
        }
        backend.write(side, first, &rows[first * shape.dim..])?;
    }
    Ok(())
}
