//! The texts of a labelled corpus, as rows of W and labels.

use rayon::prelude::*;

use super::{Documents, LINE_START, Vocabulary};
use crate::basics::lists::Lists;
use crate::basics::simd::prefetch;
use crate::basics::subwords::{Hashing, MOST_ROWS, word_hash};
use crate::basics::words::Words;
use crate::config::Resolved;
use crate::reading::text::labels::BETWEEN_LABELS;

/// A word has a dozen subwords, which would otherwise drown it.
const WEIGHT_OF_SUBWORDS: f32 = 0.35;
/// The frequencies in a larger corpus are those of an even sample of about so many tokens.
const TOKENS_FOR_IDF: usize = 3_000_000;

/// How much each row of W tells of a text.
pub struct Idf {
    /// Their mean square over all uses is 1.
    pub weights: Vec<f32>,
    /// Of an average text.
    pub usual_rows: f32,
}

pub struct Texts<'a> {
    /// By falling count. The labels of a classifier that is continued stay.
    pub labels: Vocabulary,
    /// How often each of those occurs here.
    pub label_counts: Vec<u64>,
    /// The labels that are too rare to be learned.
    pub rare_labels: usize,
    pub tokens: &'a [u32],
    /// A stretch for each text. Texts with the same labels are one document.
    documents: &'a Documents,
    labels_of_documents: Lists,
    /// Each different token's rows of W, and its hash. One outside the vocabulary still has subwords and word n-grams.
    spellings: Lists,
    hashes: Vec<u32>,
    hashing: Hashing,
    word_ngrams: usize,
    words: usize,
}

impl<'a> Texts<'a> {
    /// `tokens` are ids of `all_words`. Only those in `vocabulary` have rows of their own.
    pub fn new(
        settings: &Resolved,
        tokens: &'a [u32],
        documents: &'a Documents,
        all_words: &Words,
        vocabulary: &Words,
        earlier_labels: &Vocabulary,
    ) -> Self {
        let labels_of = |document: usize| documents.ids.get(document).split(|&byte| byte == BETWEEN_LABELS);
        let mut counts = foldhash::HashMap::<&[u8], u64>::default();
        for (document, _) in documents.each_stretch(tokens.len()) {
            labels_of(document as usize).for_each(|label| *counts.entry(label).or_default() += 1);
        }
        let is_new = |label: &[u8]| earlier_labels.words.find(label).is_none();
        let (new, rare): (Vec<_>, Vec<_>) = counts
            .iter()
            .map(|(&label, &count)| (label, count))
            .filter(|&(label, _)| is_new(label))
            .partition(|&(_, count)| count >= settings.min_label_count);
        // Without new labels the counts stay too, and with them the tree.
        let labels = match new.is_empty() {
            true => earlier_labels.clone(),
            false => Vocabulary::sorted(earlier_labels.entries().chain(new).collect()),
        };
        let labels_of_documents = Lists::build(documents.ids.len(), |document, ids| {
            ids.extend(labels_of(document).filter_map(|label| labels.words.find(label)).map(|id| id as u32));
        });

        let hashing = settings.hashing.unwrap_or(Hashing::NONE);
        let spellings = Lists::build_in_parallel(all_words.len(), |id, rows| {
            let word = all_words.get(id);
            let is_in_place = id < vocabulary.len() && vocabulary.get(id) == word;
            hashing.rows(word, if is_in_place { Some(id) } else { vocabulary.find(word) }, vocabulary.len(), rows);
        });
        Self {
            rare_labels: rare.len(),
            label_counts: labels.words.iter().map(|label| counts.get(label).copied().unwrap_or(0)).collect(),
            labels,
            tokens,
            documents,
            labels_of_documents,
            spellings,
            hashes: (0..all_words.len()).into_par_iter().map(|id| word_hash(all_words.get(id))).collect(),
            hashing,
            word_ngrams: settings.word_ngrams,
            words: vocabulary.len(),
        }
    }

    pub fn len(&self) -> usize {
        self.documents.stretch_count()
    }

    /// The rows of W.
    pub fn input_rows(&self) -> usize {
        self.words + self.hashing.buckets as usize
    }

    /// A text's tokens and labels.
    #[inline]
    pub fn get(&self, text: usize) -> (&[u32], &[u32]) {
        let (document, tokens) = self.documents.stretch(text, self.tokens.len());
        (&self.tokens[tokens], self.labels_of_documents.get(document))
    }

    /// Appends the rows of a text's tokens. `hashes` is scratch space.
    #[inline]
    pub fn rows(&self, tokens: &[u32], hashes: &mut Vec<u32>, rows: &mut Vec<u32>) {
        let ids = || tokens.iter().map(|token| token & !LINE_START).filter(|&id| (id as usize) < self.hashes.len());
        // Each list is a miss in the cache, and so they are all under way at once.
        for id in ids() {
            let list = self.spellings.get(id).as_ptr_range();
            prefetch(list.start.cast());
            prefetch(list.end.wrapping_sub(1).cast());
        }
        ids().for_each(|id| rows.extend_from_slice(self.spellings.get(id)));
        if self.word_ngrams > 1 {
            hashes.clear();
            hashes.extend(ids().map(|id| self.hashes[id as usize]));
            self.hashing.word_ngram_rows(hashes, self.word_ngrams, self.words, rows);
        }
    }

    /// scikit-learn's smoothed inverse document frequency, less for a bucket as far as it holds subwords.
    pub fn idf(&self) -> Idf {
        #[derive(Clone, Copy, Default)]
        struct Tally {
            last_text: u32,
            texts: u32,
            uses: u32,
            uses_as_word_ngram: u32,
        }
        let mut tallies = vec![Tally::default(); self.input_rows()];
        let (mut hashes, mut rows) = (Vec::new(), Vec::new());
        let (mut texts, mut all_rows) = (0, 0);
        for text in (0..self.len()).step_by(self.tokens.len().div_ceil(TOKENS_FOR_IDF).max(1)) {
            texts += 1;
            rows.clear();
            self.rows(self.get(text).0, &mut hashes, &mut rows);
            all_rows += rows.len().min(MOST_ROWS);
            let word_ngrams: usize = (1..self.word_ngrams).map(|rest| hashes.len().saturating_sub(rest)).sum();
            for (at, &row) in rows.iter().enumerate() {
                let tally = &mut tallies[row as usize];
                tally.texts += u32::from(tally.last_text != texts);
                tally.last_text = texts;
                tally.uses += 1;
                tally.uses_as_word_ngram += u32::from(at + word_ngrams >= rows.len());
            }
        }
        let weight = |(row, tally): (usize, &Tally)| {
            let has_subwords = row >= self.words && self.hashing.has_ngrams();
            let of_words = if has_subwords { tally.uses_as_word_ngram as f32 / tally.uses.max(1) as f32 } else { 1.0 };
            let idf = ((1 + texts) as f32 / (1 + tally.texts) as f32).ln() + 1.0;
            idf * (of_words + (1.0 - of_words) * WEIGHT_OF_SUBWORDS)
        };
        let mut weights: Vec<f32> = tallies.iter().enumerate().map(weight).collect();
        let (mut squares, mut uses) = (0.0, 0.0);
        for (tally, &weight) in tallies.iter().zip(&weights) {
            squares += f64::from(tally.uses) * f64::from(weight * weight);
            uses += f64::from(tally.uses);
        }
        let size = if uses > 0.0 { (squares / uses).sqrt() as f32 } else { 1.0 };
        weights.iter_mut().for_each(|weight| *weight /= size);
        Idf { weights, usual_rows: (all_rows / texts.max(1) as usize).max(1) as f32 }
    }

    /// How often an epoch uses each row of W.
    pub fn uses_by_row(&self) -> Vec<f64> {
        let mut uses = vec![0.0; self.input_rows()];
        let (mut hashes, mut rows) = (Vec::new(), Vec::new());
        for text in 0..self.len() {
            self.rows(self.get(text).0, &mut hashes, &mut rows);
            rows.drain(..).for_each(|row| uses[row as usize] += 1.0);
        }
        uses
    }
}
