//! The pairs of documents that are nearly the same.

use rayon::prelude::*;

use super::search::{Collection, Index, Query, Terms};
use crate::basics::error::{Error, Result};
use crate::basics::lists::Lists;
use crate::config::Device;
use crate::embeddings::vectors::{Hit, inverse_root};
use crate::reading::counts::Sparse;

/// So that rounding does not keep equal texts below a threshold of 1.
const ROUNDING: f32 = 1e-5;
/// Documents whose neighbours are held at once.
const DOCUMENTS_AT_ONCE: usize = 1 << 16;

/// Two documents, by their positions.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Duplicate {
    /// The earlier.
    pub first: usize,
    /// The later.
    pub second: usize,
    /// Their cosine.
    pub score: f32,
}

impl Duplicate {
    /// Fails at once if [`Collection::duplicates`] would refuse this threshold.
    pub fn check_threshold(threshold: f32) -> Result<()> {
        if threshold > 0.0 && threshold <= 1.0 {
            return Ok(());
        }
        Err(Error::Setting(format!("threshold is {threshold}, but must be above 0 and at most 1")))
    }
}

impl Collection {
    /// The pairs whose cosine is at least `threshold`, the closest first. Each document brings its `top` closest at most,
    /// since a thousand copies of one text would make half a million pairs.
    pub fn duplicates(&self, threshold: f32, top: usize, device: &Device) -> Result<Vec<Duplicate>> {
        Duplicate::check_threshold(threshold)?;
        let (lowest, asked) = (threshold - ROUNDING, top.saturating_add(1));
        let lists = match &self.0 {
            Index::Terms(terms) => by_terms(terms, lowest, asked)?,
            Index::Vectors(_) => self.by_their_vectors(lowest, asked, device)?,
        };
        let (mut pairs, mut crowded, mut empty) = (Vec::new(), 0, 0);
        for (own, hits) in lists.iter().enumerate() {
            empty += usize::from(hits.is_none());
            crowded += usize::from(hits.as_ref().is_some_and(|hits| hits.len() > top));
            pairs.extend(hits.iter().flatten().take(top).map(|hit| Duplicate {
                first: own.min(hit.position),
                second: own.max(hit.position),
                score: hit.score.min(1.0),
            }));
        }
        if empty > 0 {
            tracing::warn!("{empty} documents have no word that is known and has any weight, and are left out");
        }
        if crowded > 0 {
            tracing::warn!(
                "{crowded} documents have more than {top} duplicates, so some pairs may be missing; raise top"
            );
        }
        pairs.sort_by_key(|pair| (pair.first, pair.second));
        pairs.dedup_by_key(|pair| (pair.first, pair.second));
        pairs.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(pairs)
    }

    fn by_their_vectors(&self, lowest: f32, top: usize, device: &Device) -> Result<Vec<Option<Vec<Hit>>>> {
        let queries: Vec<Query> = self.ids().iter().map(Query::Like).collect();
        let mut lists = Vec::new();
        for queries in queries.chunks(DOCUMENTS_AT_ONCE) {
            let close = |hits: Vec<Hit>| hits.iter().copied().take_while(|hit| hit.score >= lowest).collect();
            lists.extend(self.find(queries, top, device)?.into_iter().map(|hits| hits.map(close)));
        }
        Ok(lists)
    }
}

/// A document is compared only with those that share one of its rarest words. Any other's cosine with it is at most the
/// length of its remaining weights. Of the copies of one text, only the first is compared.
fn by_terms(terms: &Terms, lowest: f32, top: usize) -> Result<Vec<Option<Vec<Hit>>>> {
    let by_document = terms.weights.transposed(&std::env::temp_dir())?;
    let scale = |document: usize| inverse_root(terms.squares[document]);
    let (firsts, copies) = find_copies(&by_document);
    let close_to = |weights_by_word: &mut Vec<f32>, own: usize| {
        let mut words: Vec<(usize, f32)> =
            by_document.row(own).map(|(word, weight)| (word, weight * scale(own))).collect();
        words.sort_by_key(|&(word, _)| terms.weights.row(word).len());
        let (mut candidates, mut remaining) = (Vec::new(), 1.0 + ROUNDING);
        for &(word, weight) in &words {
            if remaining >= lowest * lowest {
                candidates
                    .extend(terms.weights.row(word).map(|(other, _)| other).filter(|&other| firsts[other] == other));
            }
            remaining -= weight * weight;
            weights_by_word[word] = weight;
        }
        candidates.sort_unstable();
        candidates.dedup();
        let hit = |position: usize| {
            let product: f32 = by_document.row(position).map(|(word, weight)| weight * weights_by_word[word]).sum();
            Hit { position, score: product * scale(position) }
        };
        let mut hits: Vec<Hit> = candidates.into_iter().map(hit).filter(|hit| hit.score >= lowest).collect();
        words.iter().for_each(|&(word, _)| weights_by_word[word] = 0.0);
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        let with_copies =
            |hit: Hit| copies.get(hit.position as u32).iter().map(move |&at| Hit { position: at as usize, ..hit });
        // One more, since each document is among its own.
        hits.into_iter().flat_map(with_copies).take(top.saturating_add(1)).collect::<Vec<Hit>>()
    };
    let list =
        |scratch: &mut Vec<f32>, own: usize| (scale(own) > 0.0 && firsts[own] == own).then(|| close_to(scratch, own));
    let lists: Vec<_> =
        (0..firsts.len()).into_par_iter().map_init(|| vec![0.0; terms.weights.height()], list).collect();
    let others = |own: usize, hits: &[Hit]| hits.iter().copied().filter(|hit| hit.position != own).take(top).collect();
    Ok((0..firsts.len()).map(|own| lists[firsts[own]].as_deref().map(|hits| others(own, hits))).collect())
}

/// For each document, the first that has the same weights; and for each such first one, all that do.
fn find_copies(by_document: &Sparse) -> (Vec<usize>, Lists) {
    let mut seen = foldhash::HashMap::<Vec<(u32, u32)>, usize>::default();
    let weights = |own: usize| by_document.row(own).map(|(word, weight)| (word as u32, weight.to_bits())).collect();
    let firsts: Vec<usize> = (0..by_document.height()).map(|own| *seen.entry(weights(own)).or_insert(own)).collect();
    let copies = Lists::build(firsts.len(), |own, list| list.push(firsts[own] as u32)).inverted(firsts.len());
    (firsts, copies)
}
