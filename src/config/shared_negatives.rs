//! Sharing more noise words on a small corpus, where that lifts analogies and the run is short anyway.

use super::{Config, SHARED_NEGATIVES, WindowKind};

/// The corpus words of a run, times the factor, stay below this. So a smaller run never takes much longer.
const AFFORDABLE_WORDS: u64 = 120_000_000;
const LARGEST_FACTOR: u64 = 4;
/// Fewer epochs are a wish for speed, and buy nothing.
pub(super) const USUAL_EPOCHS: u32 = 5;
/// With fewer, every word is drawn as noise all the time already.
const FEWEST_WORDS: usize = 1000;

impl Config {
    /// More than the usual default, if the choice is left open and this is plain skip-gram on a small text.
    pub(crate) fn raised_shared_negatives(&self, corpus_words: u64, words: usize) -> Option<usize> {
        let settings = self.settings.resolve();
        let is_plain_skipgram = settings.is_plain_skipgram() && settings.window_kind == WindowKind::Dynamic;
        let is_open = self.settings.shared_negatives.is_none();
        if !is_open || !is_plain_skipgram || self.reads_sequences() || words < FEWEST_WORDS {
            return None;
        }
        let run_words = corpus_words.saturating_mul(settings.epochs.max(USUAL_EPOCHS).into());
        let factor = (AFFORDABLE_WORDS / run_words.max(1)).min(LARGEST_FACTOR) as usize;
        let shared = (factor * settings.shared_negatives).min(*SHARED_NEGATIVES.end());
        (shared > settings.shared_negatives).then_some(shared)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_run_of_plain_skipgram_on_a_small_corpus_shares_more() {
        let shared = |corpus_words, words, keys: &[(&str, &str)]| {
            let mut config = Config::default();
            for (key, value) in keys {
                config.set(key, serde_json::from_str::<serde_json::Value>(value).unwrap()).unwrap();
            }
            config.raised_shared_negatives(corpus_words, words)
        };
        let by_size = [0, 5_400_000, 8_000_000, 12_000_000, 17_000_000, u64::MAX].map(|size| shared(size, 5000, &[]));
        assert_eq!(by_size, [Some(64), Some(64), Some(48), Some(32), None, None]);
        assert_eq!(shared(1_000_000, 5000, &[("negatives", "100")]), Some(512));
        assert_eq!(shared(17_000_000, 5000, &[("epochs", "1")]), None);
        assert_eq!(shared(1_000_000, 999, &[]), None);
        for other in [
            ("epochs", "100"),
            ("shared-negatives", "16"),
            ("model", r#""cbow""#),
            ("subwords", r#""3-6""#),
            ("preset", r#""fast""#),
            ("graph", "true"),
        ] {
            assert_eq!(shared(1_000_000, 5000, &[other]), None, "{other:?}");
        }
    }
}
