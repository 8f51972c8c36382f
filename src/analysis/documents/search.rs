//! Ranking documents against a query, by BM25 or by a cosine.

use rayon::prelude::*;

use super::{Embedder, read_documents};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::Cell;
use crate::basics::words::Words;
use crate::config::{Config, Device, Tokenizer, Weighting};
use crate::embeddings::vectors::{Best, Finder, Hit, Probe, Search, Vectors, best, inverse_root};
use crate::reading::counts::{self, Counts, Sparse, term_weight};
use crate::reading::text::Spelling;

/// So that `Bush's` and `l’économie` are found by their bare words.
const WITHOUT_APOSTROPHES: &str = r"[\p{Latin}0-9_][\p{Latin}\p{Inherited}0-9_]*";

/// What documents are ranked against.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Query<'a> {
    /// A text.
    Text(&'a [u8]),
    /// The document with this id, which is left out of the ranking.
    Like(&'a [u8]),
    /// A vector in the space of the documents' own.
    Vector(&'a [f32]),
}

/// Documents that can be searched.
pub struct Collection(pub(super) Index);

pub(super) enum Index {
    Terms(Box<Terms>),
    /// With what gives a text its vector, if anything does.
    Vectors(Box<(Option<Embedder>, Vectors)>),
}

pub(super) struct Terms {
    counts: Counts,
    /// A row for each word.
    pub weights: Sparse,
    weighting: Weighting,
    spelling: Spelling,
    /// Each document's squared length.
    pub squares: Vec<f32>,
}

impl Collection {
    /// The documents of `config.corpus`, by their words under `weighting`: BM25 unless it is set.
    /// Letter case counts only if `lowercase` is set to false by name.
    pub fn by_terms(config: &Config) -> Result<Self> {
        let config = &mut config.clone();
        let weighting = config.settings.weighting.unwrap_or(Weighting::Bm25);
        if matches!(weighting, Weighting::Pmi | Weighting::Ppmi) {
            return Err(Error::Setting(format!(
                "weighting {weighting} is for words and their contexts, not for documents"
            )));
        }
        config.settings.tokens.lowercase |= !config.provenance.named.contains("lowercase");
        let is_open = config.leaves_tokenizer_open();
        config.choose_tokenizer()?;
        let tokens = &mut config.settings.tokens;
        // A query is raw text, even where the documents are tokenised.
        if is_open
            && tokens.token_pattern.is_none()
            && matches!(tokens.tokenizer, Tokenizer::Whitespace | Tokenizer::Words)
        {
            tokens.tokenizer = Tokenizer::Words;
            tokens.token_pattern = Some(WITHOUT_APOSTROPHES.into());
        }
        let corpus = read_documents(config)?;
        config.settings.weighting = Some(weighting);
        config.run.thread_pool()?.install(|| {
            let counts = Counts::count(&corpus, config)?;
            let weights = counts::weigh(&counts.matrix, config)?;
            let mut squares = vec![0.0; weights.width()];
            weights.for_each(|_, document, weight| squares[document] += (weight * weight) as f32);
            let spelling = Spelling::of(&config.settings);
            Ok(Self(Index::Terms(Terms { counts, weights, weighting, spelling, squares }.into())))
        })
    }

    /// Documents by their vectors: those of [`Embedder::documents`], or a model's own.
    pub fn by_vectors(embedder: Embedder, documents: Vectors) -> Self {
        Self(Index::Vectors((Some(embedder), documents).into()))
    }

    /// Documents by vectors from elsewhere, such as an encoder. A text must then be asked as [`Query::Vector`].
    pub fn of_vectors(documents: Vectors) -> Self {
        Self(Index::Vectors((None, documents).into()))
    }

    /// The id of the document at a [position](Hit::position). It panics if there is none.
    pub fn id(&self, position: usize) -> &[u8] {
        self.ids().get(position)
    }

    /// The same, in the type that it was read in.
    pub fn id_as_cell(&self, position: usize) -> Cell<'_> {
        self.ids().cell(position)
    }

    /// The `top` documents for each of some queries. One that has no known word gets `None`. Only vectors use a GPU.
    pub fn find(&self, queries: &[Query], top: usize, device: &Device) -> Result<Vec<Option<Vec<Hit>>>> {
        let (embedder, documents) = match &self.0 {
            Index::Terms(terms) => {
                return queries.par_iter().map(|&query| self.find_by_terms(terms, query, top)).collect();
            }
            Index::Vectors(both) => &**both,
        };
        let probe = |&query: &Query| {
            let own = self.own_position(query)?;
            let vector = match (own, query, embedder) {
                (Some(id), ..) => documents.row(id),
                (None, Query::Vector(vector), _) if vector.len() == documents.dim() => vector.to_vec(),
                (None, Query::Text(text), Some(embedder)) => embedder.raw_text(text),
                _ => return Err(unsuited()),
            };
            let has_direction = vector.iter().any(|&value| value != 0.0);
            Ok(has_direction.then(|| Probe { terms: vec![(vector, 1.0)], given: own.into_iter().collect() }))
        };
        let finder = Finder::new(documents, &Search::top(top), device)?;
        let mut all = Vec::with_capacity(queries.len());
        for stretch in finder.stretches(queries.len())? {
            let probes: Vec<Option<Probe>> = queries[stretch].par_iter().map(probe).collect::<Result<_>>()?;
            let mut found = finder.find(&probes.iter().flatten().cloned().collect::<Vec<_>>())?.into_iter();
            all.extend(probes.iter().map(|probe| probe.as_ref().and_then(|_| found.next())));
        }
        Ok(all)
    }

    pub(super) fn ids(&self) -> &Words {
        match &self.0 {
            Index::Terms(terms) => &terms.counts.labels,
            Index::Vectors(both) => &both.1.words,
        }
    }

    /// That of the document which a query names.
    fn own_position(&self, query: Query) -> Result<Option<usize>> {
        let (Query::Like(id), ids) = (query, self.ids()) else { return Ok(None) };
        ids.find(id).map(Some).ok_or_else(|| {
            let hint =
                if ids.is_empty() { "there are none".into() } else { format!("the first is {}", quote(ids.get(0))) };
            Error::Data(format!("no document has the id {}; {hint}", quote(id)))
        })
    }

    fn find_by_terms(&self, terms: &Terms, query: Query, top: usize) -> Result<Option<Vec<Hit>>> {
        let own = self.own_position(query)?;
        let asked = match (own, query) {
            (Some(id), _) => terms.of_document(id),
            (None, Query::Text(text)) => terms.of_text(text),
            (None, _) => return Err(unsuited()),
        };
        let scale = inverse_root(asked.iter().map(|(_, weight)| weight * weight).sum());
        if scale == 0.0 {
            return Ok(None);
        }
        let mut scores = vec![0.0; self.ids().len()];
        for (word, weight) in asked {
            terms.weights.row(word).for_each(|(document, own)| scores[document] += weight * own);
        }
        if terms.weighting != Weighting::Bm25 {
            scores.iter_mut().zip(&terms.squares).for_each(|(score, &square)| *score *= scale * inverse_root(square));
        }
        let is_match = |&id: &usize| Some(id) != own && (scores[id] > 0.0 || terms.weighting != Weighting::Bm25);
        let found = best(&scores, top.saturating_add(1), Best::Highest).filter(is_match).take(top);
        Ok(Some(found.map(|position| Hit { position, score: scores[position] }).collect()))
    }
}

fn unsuited() -> Error {
    Error::Setting("this kind of query does not suit how these documents are indexed".into())
}

impl Terms {
    fn of_text(&self, text: &[u8]) -> Vec<(usize, f32)> {
        let mut ids: Vec<usize> =
            self.spelling.tokens(text).iter().filter_map(|token| self.counts.words.find(token)).collect();
        ids.sort_unstable();
        let weight = |same: &[usize]| {
            term_weight(self.weighting, same.len() as f64, self.counts.matrix.row(same[0]).len(), self.weights.width())
        };
        ids.chunk_by(usize::eq).map(|same| (same[0], weight(same) as f32)).collect()
    }

    fn of_document(&self, id: usize) -> Vec<(usize, f32)> {
        let mut words = Vec::new();
        let weights = if self.weighting == Weighting::Bm25 { &self.counts.matrix } else { &self.weights };
        weights.for_each(|word, document, weight| words.extend((document == id).then_some((word, weight as f32))));
        words
    }
}
