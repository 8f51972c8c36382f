//! Nearest neighbours, and the scores that they are ranked by.

use fearless_simd::Level;
use rayon::prelude::*;
use serde::Serialize;

use super::{Values, Vectors, inverse_length, inverse_root, mean, unit};
use crate::basics::error::{Error, Result};
use crate::basics::simd::{add_scaled, dispatch, dot};

/// Rows that a thread scores at once.
const BLOCK: usize = 1024;

/// A word or a document that a query found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Neighbour {
    /// The word or id, with any broken UTF-8 replaced.
    pub word: String,
    /// Its score or distance, by the query's metric.
    pub score: f32,
}

/// A word that a query found, by its place in the vocabulary.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// As [`Vectors::position`] gives it.
    pub position: usize,
    /// Its score or distance, by the query's metric.
    pub score: f32,
}

/// A query whose words have been looked up.
#[derive(Clone, Debug)]
pub struct Probe {
    /// Vectors to add up, each with its weight.
    pub terms: Vec<(Vec<f32>, f32)>,
    /// The positions of the query's own words.
    pub given: Vec<usize>,
}

impl Probe {
    pub(super) fn sum(&self, metric: Metric) -> Vec<f32> {
        let mut sum = vec![0.0; self.terms[0].0.len()];
        self.terms.iter().for_each(|(vector, weight)| add_scaled(&mut sum, *weight, vector));
        metric.prepare(sum)
    }
}

/// How two vectors compare.
#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Metric {
    /// The cosine of their angle
    Cosine,
    /// Their dot product
    Dot,
    /// The straight distance between them
    Euclidean,
    /// The sum of their differences
    Manhattan,
}

impl Metric {
    #[inline(always)]
    fn score(self, row: &[f32], query: &[f32]) -> f32 {
        let differences = row.iter().zip(query).map(|(a, b)| a - b);
        match self {
            // The query has length 1.
            Self::Cosine => dot(row, query) * inverse_length(row),
            Self::Dot => dot(row, query),
            Self::Euclidean => differences.map(|difference| difference * difference).sum::<f32>().sqrt(),
            Self::Manhattan => differences.map(f32::abs).sum(),
        }
    }

    /// How two vectors of one length compare.
    pub fn between(self, a: &[f32], b: &[f32]) -> f32 {
        self.score(a, &self.prepare(b.to_vec()))
    }

    /// Words count equally under the cosine, whatever their lengths.
    pub(super) fn prepare(self, vector: Vec<f32>) -> Vec<f32> {
        if self == Self::Cosine { unit(vector) } else { vector }
    }
}

/// How to look for neighbours. Start from [`Search::top`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search {
    /// How many to list.
    pub top: usize,
    /// What to rank by.
    pub metric: Metric,
    /// Multiply the words' cosines and not add their vectors: 3CosMul (Levy and Goldberg, 2014).
    pub multiply: bool,
    /// Whether the words of the query may be answers.
    pub allow_given: bool,
    /// The only candidates, by their [positions](Vectors::position).
    pub among: Option<Vec<usize>>,
}

impl Search {
    /// The nearest `top` by cosine.
    pub fn top(top: usize) -> Self {
        Self { top, metric: Metric::Cosine, multiply: false, allow_given: false, among: None }
    }

    /// The `top` best of some candidates, given their scores.
    pub(super) fn ranked(&self, positions: &[usize], scores: &[f32], top: usize) -> Vec<Hit> {
        let end = match self.metric {
            Metric::Cosine | Metric::Dot => Best::Highest,
            Metric::Euclidean | Metric::Manhattan => Best::Lowest,
        };
        best(scores, top, end).map(|at| Hit { position: positions[at], score: scores[at] }).collect()
    }
}

impl Vectors {
    /// The `top` words nearest to `word` by cosine.
    pub fn similar(&self, word: impl AsRef<[u8]>, top: usize) -> Result<Vec<Neighbour>> {
        self.search(&[word], &[], &Search::top(top))
    }

    /// `a` is to `b` as `c` is to what? The `top` words nearest to b − a + c over unit vectors
    /// (3CosAdd), leaving out the three given.
    pub fn analogy(
        &self,
        a: impl AsRef<[u8]>,
        b: impl AsRef<[u8]>,
        c: impl AsRef<[u8]>,
        top: usize,
    ) -> Result<Vec<Neighbour>> {
        self.search(&[b.as_ref(), c.as_ref()], &[a.as_ref()], &Search::top(top))
    }

    /// The words nearest to the sum of `plus` less the sum of `minus`.
    pub fn search<W: AsRef<[u8]>>(&self, plus: &[W], minus: &[W], search: &Search) -> Result<Vec<Neighbour>> {
        Ok(self.named(&self.hits(&self.probe(plus, minus, search.metric)?, search)?))
    }

    /// The sum of `plus` less the sum of `minus`, as a query for a [`Finder`](super::Finder).
    pub fn probe<W: AsRef<[u8]>>(&self, plus: &[W], minus: &[W], metric: Metric) -> Result<Probe> {
        let signed = || plus.iter().map(|word| (word, 1.0)).chain(minus.iter().map(|word| (word, -1.0)));
        let terms =
            signed().map(|(word, sign)| Ok((metric.prepare(self.vector(word)?), sign))).collect::<Result<_>>()?;
        let probe = Probe { terms, given: signed().filter_map(|(word, _)| self.position(word)).collect() };
        self.check_probe(&probe, &Search::top(1)).map(|()| probe)
    }

    /// The words of some hits.
    pub fn named(&self, hits: &[Hit]) -> Vec<Neighbour> {
        hits.iter().map(|hit| Neighbour { word: self.words.text(hit.position), score: hit.score }).collect()
    }

    /// The words nearest to a weighted sum of vectors. Those at the positions `given` count as words of the query.
    pub fn nearest(&self, terms: &[(Vec<f32>, f32)], given: &[usize], search: &Search) -> Result<Vec<Neighbour>> {
        Ok(self.named(&self.hits(&Probe { terms: terms.to_vec(), given: given.to_vec() }, search)?))
    }

    pub(super) fn check_probe(&self, Probe { terms, .. }: &Probe, search: &Search) -> Result<()> {
        if terms.is_empty()
            || terms
                .iter()
                .any(|(vector, weight)| vector.len() != self.dim || !(weight * dot(vector, vector)).is_finite())
        {
            return Err(Error::Setting(format!(
                "a query needs at least one word, or a vector of {} finite values",
                self.dim
            )));
        }
        if search.multiply && search.metric != Metric::Cosine {
            return Err(Error::Setting("3CosMul multiplies cosines, so it takes no other metric".into()));
        }
        Ok(())
    }

    /// The positions that may answer a query with these words of its own, ascending.
    pub(super) fn candidates(&self, search: &Search, given: &[usize]) -> Vec<usize> {
        let mut ids = search.among.clone().unwrap_or_else(|| (0..self.len()).collect());
        ids.retain(|id| *id < self.len() && (search.allow_given || !given.contains(id)));
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    pub(super) fn hits(&self, probe: &Probe, search: &Search) -> Result<Vec<Hit>> {
        self.check_probe(probe, search)?;
        let ids = self.candidates(search, &probe.given);
        let scores = if search.multiply {
            let mut products = vec![[1.0; 2]; ids.len()];
            for (vector, weight) in &probe.terms {
                let cosines = self.scores(&unit(vector.clone()), &ids, Metric::Cosine);
                products
                    .iter_mut()
                    .zip(cosines)
                    .for_each(|(product, cosine)| product[usize::from(*weight < 0.0)] *= (1.0 + cosine) / 2.0);
            }
            products.iter().map(|[above, below]| above / (below + 1e-6)).collect()
        } else {
            self.scores(&probe.sum(search.metric), &ids, search.metric)
        };
        Ok(search.ranked(&ids, &scores, search.top))
    }

    /// The score or distance of two words.
    pub fn score(&self, a: impl AsRef<[u8]>, b: impl AsRef<[u8]>, metric: Metric) -> Result<f32> {
        Ok(metric.between(&self.vector(a)?, &self.vector(b)?))
    }

    /// The words by their cosine with the mean of them all, the odd one out first.
    pub fn odd_one_out(&self, words: &[impl AsRef<[u8]>]) -> Result<Vec<Neighbour>> {
        let units = words.iter().map(|word| self.vector(word).map(unit)).collect::<Result<Vec<_>>>()?;
        let centre = unit(mean(self.dim, &units));
        let scores: Vec<f32> = units.iter().map(|vector| dot(vector, &centre)).collect();
        Ok(best(&scores, words.len(), Best::Lowest)
            .map(|at| Neighbour { word: String::from_utf8_lossy(words[at].as_ref()).into_owned(), score: scores[at] })
            .collect())
    }

    pub(super) fn scores(&self, query: &[f32], ids: &[usize], metric: Metric) -> Vec<f32> {
        if let Values::Sparse(matrix) = &self.values {
            // A distance is the query's own size, corrected where the row is not zero.
            let gap =
                |difference: f32| f64::from(difference).abs().powi(if metric == Metric::Euclidean { 2 } else { 1 });
            let size: f64 = query.iter().copied().map(gap).sum();
            let product = |id: usize| matrix.row(id).map(|(column, value)| value * query[column]).sum::<f32>();
            let distance = |id: usize| {
                matrix
                    .row(id)
                    .fold(size, |sum, (column, value)| sum + gap(value - query[column]) - gap(query[column]))
                    .max(0.0)
            };
            let score = |&id: &usize| match metric {
                Metric::Cosine => product(id) * inverse_root(matrix.row(id).map(|(_, value)| value * value).sum()),
                Metric::Dot => product(id),
                Metric::Euclidean => distance(id).sqrt() as f32,
                Metric::Manhattan => distance(id) as f32,
            };
            // Adding zero turns an empty sum's −0 into 0.
            return ids.par_iter().map(|id| score(id) + 0.0).collect();
        }
        let mut scores = vec![0.0; ids.len()];
        scores.par_chunks_mut(BLOCK).zip(ids.par_chunks(BLOCK)).for_each_init(Vec::new, |spare, (scores, ids)| {
            dispatch!(Level::new(), _ => {
                for (score, &id) in scores.iter_mut().zip(ids) {
                    *score = metric.score(self.rows(id..id + 1, spare), query);
                }
            });
        });
        scores
    }
}

/// Which end of a ranking is the best.
#[derive(Clone, Copy)]
pub enum Best {
    Highest,
    Lowest,
}

/// The places of the `top` best scores, in order. The earlier of equals comes first.
pub fn best(scores: &[f32], top: usize, end: Best) -> impl Iterator<Item = usize> + use<> {
    let sign = match end {
        Best::Highest => -1.0,
        Best::Lowest => 1.0,
    };
    // Adding zero turns −0 into 0, so that the two are equals.
    let order = |a: &usize, b: &usize| (sign * scores[*a] + 0.0).total_cmp(&(sign * scores[*b] + 0.0)).then(a.cmp(b));
    let mut places: Vec<usize> = (0..scores.len()).collect();
    if top < places.len() {
        places.select_nth_unstable_by(top, order);
        places.truncate(top);
    }
    places.sort_unstable_by(order);
    places.into_iter()
}
