//! The batches of a classifier. Each text is one bag, and its window holds its labels.
//!
//! Each epoch takes the texts in a new random order, so the order of the file does not matter.

use std::ops::Range;

use super::{Bag, Batch, Plan, Window};
use crate::basics::random::{self, Purpose, below};
use crate::basics::subwords::MOST_ROWS;
use crate::reading::corpus::Texts;

/// Appends the texts at some places in an epoch's order. `hashes` is scratch space.
#[inline(always)]
pub fn add(plan: &Plan, texts: &Texts, epoch: u64, places: Range<usize>, hashes: &mut Vec<u32>, batch: &mut Batch) {
    let order = plan.key(Purpose::TextOrder).with(epoch);
    let choices = plan.key(Purpose::Subsample).with(epoch);
    for place in places {
        let (tokens, labels) = texts.get(random::permute(order, texts.len() as u64, place as u64) as usize);
        batch.words += tokens.len() as u64;
        if labels.is_empty() {
            continue;
        }
        let [row_choice, label_choice] = choices.with(place as u64).draws(0);
        let start = batch.inputs.len();
        texts.rows(tokens, hashes, &mut batch.inputs);
        thin_out(&mut batch.inputs, start, row_choice);
        let (start, end) = (start as u32, batch.inputs.len() as u32);
        if start == end {
            continue;
        }
        batch.bags.push(Bag { start, hole: end, resume: end, end, document: Bag::NO_DOCUMENT });

        // All of several labels teach more than one does, but for paths, which would pull their first nodes apart.
        let one = below(label_choice, labels.len() as u32) as usize;
        let labels = if batch.scores_all { labels } else { &labels[one..=one] };
        let first = batch.outputs.len() as u32;
        match &plan.paths {
            Some(paths) => labels.iter().for_each(|&label| batch.outputs.extend_from_slice(paths.get(label))),
            None => batch.outputs.extend_from_slice(labels),
        }
        batch.windows.push(Window::new(first, 0, 0, batch.outputs.len() as u32 - first));
        batch.pairs += labels.len() as u64;
    }
}

/// Leaves at most [`MOST_ROWS`] of the rows from `start` on.
#[inline(always)]
fn thin_out(rows: &mut Vec<u32>, start: usize, choice: u32) {
    let len = rows.len() - start;
    if len <= MOST_ROWS {
        return;
    }
    let offset = choice as usize % len;
    for kept in 0..MOST_ROWS {
        rows[start + kept] = rows[start + (kept * len + offset) / MOST_ROWS];
    }
    rows.truncate(start + MOST_ROWS);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_sampled_evenly_and_any_of_its_rows_may_be_taken() {
        let len = 3 * MOST_ROWS as u32 + 5;
        let sample = |choice: u32| {
            let mut rows: Vec<u32> = [7, 7].into_iter().chain(0..len).collect();
            thin_out(&mut rows, 2, choice);
            assert_eq!((&rows[..2], rows.len()), (&[7, 7][..], 2 + MOST_ROWS));
            assert!(rows[2..].windows(2).all(|pair| (3..=4).contains(&(pair[1] - pair[0]))));
            (rows[2], rows[1 + MOST_ROWS])
        };
        assert_eq!((sample(0).0, sample(len - 1).1), (0, len - 1));
    }
}
