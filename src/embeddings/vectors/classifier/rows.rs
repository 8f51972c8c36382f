//! From a text to its tokens, and to their rows of W.

use super::{Classifier, Scratch};
use crate::basics::simd::dispatch;
use crate::basics::subwords::{END_OF_LINE, Hashing, word_hash};
use crate::reading::text::split;

impl Classifier {
    /// Buckets cannot tell, since unknown n-grams fall into those of others.
    pub(super) fn may_know_ngrams(&self, text: &[u8]) -> bool {
        let (settings, hashing) = (self.settings(), self.hashing());
        let lacks_words = settings.min_count > 1 || settings.max_vocab.is_some() || self.kept_buckets().is_some();
        let shortest = Hashing { max: hashing.max.min(hashing.min.max(1)), buckets: u32::MAX, ..hashing };
        let of_words = || {
            let (mut all, mut own) = (foldhash::HashSet::default(), Vec::new());
            for word in self.words() {
                shortest.rows(word, None, 0, &mut own);
                all.extend(own.drain(..));
            }
            all
        };
        let (mut has_tokens, mut own) = (false, Vec::new());
        self.for_each_token(text, |token| {
            has_tokens = true;
            shortest.rows(token, None, 0, &mut own);
        });
        match lacks_words {
            true => has_tokens && (hashing.has_ngrams() || settings.word_ngrams > 1),
            false => own.iter().any(|subword| self.subwords.get_or_init(of_words).contains(subword)),
        }
    }

    fn for_each_token(&self, text: &[u8], mut take: impl FnMut(&[u8])) {
        // fastText has no limit.
        let longest = if self.parts.origin.is_some() { usize::MAX } else { split::LONGEST_TOKEN };
        let prefix = self.label_prefix().as_bytes();
        let unlabelled = split::words(text).filter(|word| !word.starts_with(prefix));
        let Some(spelling) = &self.spelling else {
            return unlabelled.filter(|token| token.len() <= longest).for_each(take);
        };
        let text = unlabelled.collect::<Vec<_>>().join(&b' ');
        for token in split::words(&spelling.split(&text)).filter(|token| token.len() <= longest) {
            take(&spelling.token(token));
        }
    }

    pub(super) fn list_rows(&self, text: &[u8], Scratch { rows, hashes, has_known_word, .. }: &mut Scratch) {
        let (words, hashing, longest) = (&self.parts.words, self.hashing(), self.parts.settings.word_ngrams);
        rows.clear();
        hashes.clear();
        *has_known_word = false;
        let mut add = |token: &[u8]| {
            let id = words.find(token);
            *has_known_word |= id.is_some() && token != END_OF_LINE;
            hashing.rows(token, id, words.len(), rows);
            if longest > 1 {
                hashes.push(word_hash(token));
            }
        };
        self.for_each_token(text, &mut add);
        add(END_OF_LINE);
        hashing.word_ngram_rows(hashes, longest, words.len(), rows);
        self.prune(rows);
    }

    pub(super) fn prune(&self, rows: &mut Vec<u32>) {
        if let Some(kept) = self.kept_buckets() {
            dispatch!(self.level, _ => kept.renumber(rows));
        }
    }
}
