//! Scores of encoders.

use std::collections::BTreeSet;

use super::{Benchmark, Evaluation, Items, Kind, Protocol, Subscore, pairs};
use crate::basics::error::{Error, Result};
use crate::embeddings::encoders::{Encoder, Passage};
use crate::embeddings::vectors::{Vectors, unit};

impl Benchmark {
    /// Scores an encoder. Words are encoded alone, but for those of SCWS, which a transformer reads in their contexts.
    ///
    /// An encoder has no vocabulary to answer analogies from, so those need [`Protocol::within`].
    pub fn evaluate_encoder(&self, encoder: &Encoder, protocol: &Protocol) -> Result<Evaluation> {
        self.check_encodable(protocol)?;
        let words: BTreeSet<String> = match &self.items {
            Items::Sentences(rated) => {
                let rows = encoder.texts(&rated.iter().flat_map(|(texts, _)| texts).collect::<Vec<_>>())?;
                return Ok(self.evaluation(Kind::Sentences, 0, by_rows(rated, &rows, |_| true)));
            }
            Items::Pairs(rated, contexts) => {
                let read_as_words = contexts.iter().flatten().filter(|_| !encoder.is_contextual());
                let own = rated.iter().flat_map(|(words, _)| words).cloned();
                own.chain(read_as_words.flat_map(pairs::neighbours)).collect()
            }
            Items::Choices(questions) => questions.iter().flatten().cloned().collect(),
            Items::Analogies(_) => protocol.within.iter().flat_map(|common| common.frequent()).cloned().collect(),
            Items::Probe(set) => {
                return Ok(set.score(self, encoder.texts(&set.things)?.into_iter().map(Some).collect(), true));
            }
            Items::Search(set) => {
                let [for_queries, for_documents] = encoder.search_prompts().unwrap_or([encoder.prompt(); 2]);
                let queries: Vec<&str> = set.queries.iter().map(|query| &query.text[..]).collect();
                let documents = encoder.matrix_after(for_documents, &set.documents.texts)?;
                return set.score(self, documents, &encoder.matrix_after(for_queries, &queries)?);
            }
            Items::Events(_) | Items::Links(_) | Items::Labelled(_) => {
                return Err(Error::Setting("an encoder is scored on words and texts, not on events or edges".into()));
            }
        };
        let words: Vec<String> = words.into_iter().collect();
        let vectors = Vectors::new(&words, encoder.dim(), encoder.words(&words)?.concat())?;
        let mut alone = self.evaluate(&vectors, protocol);
        if alone.kind != Kind::Analogy {
            alone.cut_off = 0;
        }
        let (rated, contexts) = match &self.items {
            Items::Pairs(rated, contexts) if encoder.is_contextual() && !contexts.is_empty() => (rated, contexts),
            _ => return Ok(alone),
        };

        let passages: &[Passage] = contexts.as_flattened();
        let is_common = |word: &String| protocol.within.as_ref().is_none_or(|common| common.has(word));
        let scored = by_rows(rated, &encoder.in_context(passages)?, |pair| rated[pair].0.iter().all(is_common));
        let Evaluation { score, interval, used, total, .. } = alone;
        let alternatives = vec![Subscore { name: "words alone".into(), score, interval, used, total }];
        Ok(Evaluation { alternatives, ..self.evaluation(Kind::Similarity, 0, scored) })
    }

    /// Fails at once if [`evaluate_encoder`](Self::evaluate_encoder) would refuse this set.
    pub fn check_encodable(&self, protocol: &Protocol) -> Result<()> {
        if matches!(self.items, Items::Analogies(_)) && protocol.within.is_none() {
            return Err(Error::Setting(format!(
                "{} holds analogies, which are answered from a vocabulary, and an encoder has none; \
                 distil it first, or lend it one with --compare MODEL",
                self.path.display()
            )));
        }
        Ok(())
    }
}

/// `rows` has the two vectors of each pair in turn. A pair with a zero vector is left out.
fn by_rows(rated: &[([String; 2], f64)], rows: &[Vec<f32>], is_asked: impl Fn(usize) -> bool) -> Subscore {
    pairs::agreement("", rated, |pair, side| {
        let row = &rows[2 * pair + side];
        (is_asked(pair) && row.iter().any(|&value| value != 0.0)).then(|| unit(row.clone()))
    })
}
