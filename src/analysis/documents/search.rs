//! Ranking documents by their cosine with a query.

use super::{Embedder, read_documents};
use crate::basics::error::{Error, Result, quote};
use crate::config::{Config, Weighting};
use crate::embeddings::vectors::{Best, Neighbour, Search, Vectors, best, inverse_root};
use crate::reading::counts::{self, Counts, Sparse, term_weight};
use crate::reading::text::Spelling;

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
pub struct Collection(Index);

enum Index {
    Terms(Box<Terms>),
    /// With what gives a text its vector, if anything does.
    Vectors(Box<(Option<Embedder>, Vectors)>),
}

struct Terms {
    counts: Counts,
    weights: Sparse,
    weighting: Weighting,
    spelling: Spelling,
    squares: Vec<f32>,
}

impl Collection {
    /// The documents of `config.corpus`, by their words under `weighting`: TF-IDF unless it is set.
    pub fn by_terms(config: &Config) -> Result<Self> {
        let config = &mut config.clone();
        let corpus = read_documents(config)?;
        config.run.thread_pool()?.install(|| {
            let counts = Counts::count(&corpus, config)?;
            let weights = counts::weigh(&counts.matrix, config)?;
            let mut squares = vec![0.0; weights.width()];
            weights.for_each(|_, document, weight| squares[document] += (weight * weight) as f32);
            let (weighting, spelling) = (config.settings.resolve().weighting, Spelling::of(&config.settings));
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

    /// The ids of the `top` documents, best first.
    pub fn search(&self, query: Query, top: usize) -> Result<Vec<Neighbour>> {
        let ids = match &self.0 {
            Index::Terms(terms) => &terms.counts.labels,
            Index::Vectors(both) => &both.1.words,
        };
        let (text, own) = match query {
            Query::Text(text) => (text, None),
            Query::Vector(_) => (&[][..], None),
            Query::Like(id) => {
                let unknown = || {
                    let hint = if ids.is_empty() {
                        "there are none".into()
                    } else {
                        format!("the first is {}", quote(ids.get(0)))
                    };
                    Error::Data(format!("no document has the id {}; {hint}", crate::basics::error::quote(id)))
                };
                (&[][..], Some(ids.find(id).ok_or_else(unknown)?))
            }
        };
        let nothing = || Error::Data("the query has no word that is known and has any weight".into());
        let unsuited = || Error::Setting("this kind of query does not suit how these documents are indexed".into());
        let terms = match &self.0 {
            Index::Terms(_) if matches!(query, Query::Vector(_)) => return Err(unsuited()),
            Index::Terms(terms) => terms,
            Index::Vectors(both) => {
                let (embedder, documents) = &**both;
                let vector = match (own, query, embedder) {
                    (Some(id), ..) => documents.row(id),
                    (None, Query::Vector(vector), _) if vector.len() == documents.dim() => vector.to_vec(),
                    (None, Query::Text(_), Some(embedder)) => embedder.text(text),
                    _ => return Err(unsuited()),
                };
                if vector.iter().all(|&value| value == 0.0) {
                    return Err(nothing());
                }
                return documents.nearest(&[(vector, 1.0)], own.as_slice(), &Search::top(top));
            }
        };
        let asked = own.map_or_else(|| terms.of_text(text), |id| terms.of_document(id));
        let scale = Some(inverse_root(asked.iter().map(|(_, weight)| weight * weight).sum()))
            .filter(|&scale| scale > 0.0)
            .ok_or_else(nothing)?;
        let mut scores = vec![0.0; ids.len()];
        for (word, weight) in asked {
            terms.weights.row(word).for_each(|(document, own)| {
                scores[document] += weight * scale * own * inverse_root(terms.squares[document])
            });
        }
        let found = best(&scores, top.saturating_add(1), Best::Highest).filter(|&id| Some(id) != own).take(top);
        Ok(found.map(|id| Neighbour { word: ids.text(id), score: scores[id] }).collect())
    }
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
        self.weights.for_each(|word, document, weight| words.extend((document == id).then_some((word, weight as f32))));
        words
    }
}
