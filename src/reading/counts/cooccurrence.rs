//! Counting whole rows at a time, within a memory budget.
//!
//! A task takes as many words as its share of the budget allows, lists where each occurs, and sums
//! each word's row in a dense array. Finished rows go straight to disk, so there is nothing to
//! sort or merge, and the matrix depends on neither the budget nor the threads.

use std::ops::Range;

use rayon::prelude::*;

use super::sparse::{Builder, Rows, Sparse};
use crate::basics::error::{Error, Result};
use crate::basics::files::Spill;
use crate::basics::random::{Key, Purpose};
use crate::basics::simd::prefetch;
use crate::config::{Config, DistanceWeight, LONGEST_LINE, Size, WindowKind};
use crate::reading::corpus::{Corpus, LINE_START};
use crate::reading::sampling::Subsampler;

/// Occurrences ahead to prefetch.
const AHEAD: usize = 8;
/// Below this, a task would take so few words that scanning the corpus for them would never end.
const SMALLEST_SHARE: u64 = 4 << 20;

/// Words against the words near them. Dropped tokens leave before windows form.
pub fn in_windows(corpus: &Corpus, config: &Config) -> Result<Sparse> {
    let settings = config.settings.resolve();
    let (keeps, mut kept) = (keeper(corpus, config), Spill::new(&config.run.temp_folder())?);
    let (mut counts, mut starts_line) = (vec![0; corpus.counts.len()], 0);
    for (at, &token) in corpus.tokens().iter().enumerate() {
        starts_line |= token & LINE_START;
        if keeps(at) {
            counts[(token & !LINE_START) as usize] += 1;
            kept.write(&[token | std::mem::take(&mut starts_line)])?;
        }
    }
    // Ends the last line.
    kept.write(&[u32::MAX])?;
    corpus.release();
    let kept = kept.finish()?;
    let tokens: &[u32] = bytemuck::cast_slice(&kept);

    let is_long = |line: &[u32]| line.len() > LONGEST_LINE;
    if settings.window_kind == WindowKind::Line && tokens.chunk_by(|_, &next| next < LINE_START).any(is_long) {
        return Err(Error::Data(format!(
            "a whole line as the window allows {LONGEST_LINE} tokens; split the longer lines"
        )));
    }
    let reach = settings.reach;
    let weight = |distance: usize| match settings.distance_weight {
        DistanceWeight::Flat => 1.0,
        DistanceWeight::Harmonic => 1.0 / distance as f64,
        DistanceWeight::Linear => (reach + 1 - distance) as f64 / reach as f64,
    };
    let weights: Vec<f64> = (1..=reach).map(weight).collect();
    count(tokens, &counts, [counts.len(), 2 * reach], config, |at, row| {
        for (&token, &weight) in tokens[at + 1..].iter().take_while(|&&token| token < LINE_START).zip(&weights) {
            row.add(token, weight);
        }
        for (pair, &weight) in tokens[..=at].windows(2).rev().take_while(|pair| pair[1] < LINE_START).zip(&weights) {
            row.add(pair[0] & !LINE_START, weight);
        }
    })
}

/// Words against the documents that they occur in.
pub fn in_documents(corpus: &Corpus, config: &Config) -> Result<Sparse> {
    let keeps = keeper(corpus, config);
    count(corpus.tokens(), &corpus.counts, [corpus.documents.ids.len(), 1], config, |at, row| {
        if keeps(at) {
            row.add(corpus.documents.at(at).0, 1.0);
        }
    })
}

fn keeper<'a>(corpus: &'a Corpus, config: &Config) -> impl Fn(usize) -> bool + use<'a> {
    let subsampler =
        Subsampler::new(&corpus.counts, config.settings_for(corpus.token_count(), corpus.words.len()).resolve().sample);
    let (key, tokens) = (Key::new(config.settings.seed, Purpose::Subsample), corpus.tokens());
    move |at| subsampler.keeps(tokens, key, at)
}

/// One row, dense while it is being summed.
struct RowCounts {
    sums: Vec<f64>,
    /// The columns that are not zero, and room for one more.
    touched: Vec<u32>,
    len: usize,
}

impl RowCounts {
    #[inline(always)]
    fn add(&mut self, column: u32, weight: f64) {
        let sum = &mut self.sums[column as usize];
        self.touched[self.len] = column;
        self.len += usize::from(*sum == 0.0);
        *sum += weight;
    }

    fn flush(&mut self, rows: &mut Rows) {
        let touched = &mut self.touched[..std::mem::take(&mut self.len)];
        touched.sort_unstable();
        touched.iter().for_each(|&column| rows.push(column, std::mem::take(&mut self.sums[column as usize])));
        rows.end_row();
    }
}

/// `visit` adds the occurrence at a position to its word's row, in at most `spread` of `width` columns.
fn count(
    tokens: &[u32],
    counts: &[u64],
    [width, spread]: [usize; 2],
    config: &Config,
    visit: impl Fn(usize, &mut RowCounts) + Sync,
) -> Result<Sparse> {
    let entries = |word: usize| (counts[word] * spread as u64).min(width as u64);
    let bytes = |word: usize| 8 * (counts[word] + entries(word));
    // Half is left for the vocabulary and for the pages of the corpus.
    let (budget, fixed) = (config.run.memory.0 / 2, 20 * width as u64);
    let threads = (budget / (fixed + SMALLEST_SHARE)).min(rayon::current_num_threads() as u64);
    if threads == 0 {
        let least = Size::rounded(2 * (fixed + SMALLEST_SHARE));
        return Err(Error::Setting(format!(
            "memory is {}, but counting {width} columns needs at least {least}",
            config.run.memory
        )));
    }
    let share = (budget / threads - fixed).min((0..counts.len()).map(bytes).sum::<u64>() / (4 * threads));
    let (mut tasks, mut held): (Vec<Range<usize>>, u64) = (Vec::new(), 0);
    for word in 0..counts.len() {
        held += bytes(word);
        match tasks.last_mut() {
            Some(task) if held <= share => task.end += 1,
            _ => {
                tasks.push(word..word + 1);
                held = bytes(word);
            }
        }
    }

    let work = |words: &Range<usize>| {
        let mut row = RowCounts { sums: vec![0.0; width], touched: vec![0; width + 1], len: 0 };
        let mut rows = Rows::with_capacity(words.clone().map(entries).sum::<u64>() as usize);
        let own = tokens.iter().map(|token| ((token & !LINE_START) as usize).wrapping_sub(words.start));
        let own = own.enumerate().filter(|&(_, word)| word < words.len());
        // A word by itself needs no list, which is how one that outgrows the budget is counted.
        if words.len() == 1 {
            own.for_each(|(at, _)| visit(at, &mut row));
            row.flush(&mut rows);
            return rows;
        }
        let mut total = 0;
        let mut next: Vec<usize> = counts[words.clone()]
            .iter()
            .map(|&count| {
                total += count as usize;
                total - count as usize
            })
            .collect();
        let mut places = vec![0; total + AHEAD];
        for (at, word) in own {
            places[next[word]] = at;
            next[word] += 1;
        }
        let mut start = 0;
        for end in next {
            for index in std::mem::replace(&mut start, end)..end {
                let ahead = tokens.as_ptr().wrapping_add(places[index + AHEAD]);
                [ahead.wrapping_sub(8), ahead.wrapping_add(8)].into_iter().for_each(|near| prefetch(near.cast()));
                visit(places[index], &mut row);
            }
            row.flush(&mut rows);
        }
        rows
    };
    let mut builder = Builder::new(width, &config.run.temp_folder())?;
    for round in tasks.chunks(threads as usize) {
        config.run.stop.check()?;
        round.par_iter().map(work).collect::<Vec<_>>().iter().try_for_each(|rows| builder.add(rows))?;
    }
    builder.finish()
}
