//! Words that training cannot reach, since no line has them beside another word of the vocabulary.

use foldhash::HashMap;

use crate::basics::error::quote;
use crate::basics::words::Words;
use crate::reading::corpus::{Corpus, LINE_START};
use crate::reading::counts::Counts;

/// Words that a warning names.
const SHOWN: usize = 5;

/// The ids of the words that occur, but only ever alone on their lines, most frequent first.
pub fn find(corpus: &Corpus) -> Vec<usize> {
    let mut times_alone = HashMap::<usize, u64>::default();
    for line in corpus.tokens().chunk_by(|_, &next| next < LINE_START) {
        let mut known = line.iter().map(|token| (token & !LINE_START) as usize).filter(|&id| id < corpus.words.len());
        if let (Some(id), None) = (known.next(), known.next()) {
            *times_alone.entry(id).or_default() += 1;
        }
    }
    let mut lone: Vec<usize> =
        times_alone.into_iter().filter(|&(id, times)| times == corpus.counts[id]).map(|(id, _)| id).collect();
    lone.sort_unstable();
    lone
}

pub fn warn(words: &Words, lone: &[usize]) {
    if lone.is_empty() {
        return;
    }
    let examples: Vec<String> = lone.iter().take(SHOWN).map(|&id| quote(words.get(id))).collect();
    tracing::warn!(
        "{} of the {} words are never beside another on a line, so their vectors learn nothing: {}{}",
        lone.len(),
        words.len(),
        examples.join(", "),
        if lone.len() > SHOWN { ", ..." } else { "" }
    );
}

/// For words against the words near them.
pub fn warn_of_empty_rows(counts: &Counts) {
    let is_lone = |&id: &usize| counts.totals[id] > 0 && counts.matrix.row(id).len() == 0;
    warn(&counts.words, &(0..counts.words.len()).filter(is_lone).collect::<Vec<_>>());
}
