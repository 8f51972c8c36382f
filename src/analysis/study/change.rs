//! Change over time (Hamilton, Leskovec and Jurafsky, 2016).

use faer::MatRef;
use serde::Serialize;

use crate::basics::error::{Error, Result};
use crate::basics::linear;
use crate::basics::simd::dot;
use crate::embeddings::vectors::{Best, Neighbour, Vectors, best};

impl Vectors {
    /// These vectors turned to lie as near to `onto` as they can, by orthogonal Procrustes. The fit is on the unit
    /// vectors of the words that both have at least `min_count` times. Cosines among them do not change.
    pub fn aligned(&self, onto: &Self, min_count: u64) -> Result<Self> {
        let (dim, shared) = (self.dim(), self.shared(onto, min_count));
        if dim != onto.dim() || dim > 4096 {
            return Err(Error::Data(format!(
                "vectors of {dim} and of {} dims cannot be aligned: the dims must be equal, and at most 4096",
                onto.dim()
            )));
        }
        if shared.len() < dim {
            return Err(Error::Data(format!(
                "two models share {} words that occur {min_count} times, but aligning {dim} dims takes that many; lower min-count",
                shared.len()
            )));
        }
        let [from, to] = [(self, 0), (onto, 1)]
            .map(|(vectors, side)| shared.iter().flat_map(|ids| vectors.unit(ids[side])).collect::<Vec<_>>());
        let [from, to] = [&from, &to].map(|values| MatRef::from_row_major_slice(values, shared.len(), dim));
        let rotation = linear::nearest_rotation(linear::inner(from, to).as_ref())?;
        let turned = linear::outer(MatRef::from_row_major_slice(&self.to_vec()?, self.len(), dim), rotation.as_ref());
        Ok(self.with_values(turned.row_iter().flat_map(|row| row.iter().copied()).collect()))
    }

    /// The ids in both of the words that both have `min_count` times. Vectors without counts pass any floor.
    fn shared(&self, other: &Self, min_count: u64) -> Vec<[usize; 2]> {
        let counts = [self, other].map(Self::counts);
        let ids = self.words().enumerate().filter_map(|(id, word)| Some([id, other.words.find(word)?]));
        ids.filter(|ids| {
            ids.iter().zip(counts).all(|(&id, counts)| counts.is_none_or(|counts| counts[id] >= min_count))
        })
        .collect()
    }
}

/// Models of successive periods, each aligned to the next.
pub struct Periods {
    pub(crate) names: Vec<String>,
    pub(crate) aligned: Vec<Vectors>,
    /// The words of the first and the last period that pass the floor.
    compared: Vec<[usize; 2]>,
}

/// One word in one period.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Period {
    /// The period's name.
    pub period: String,
    /// The word's cosine with itself in the last period that has it.
    pub cosine: Option<f32>,
    /// Empty if the period lacks the word.
    pub neighbours: Vec<Neighbour>,
}

impl Periods {
    /// Takes named periods, the earliest first. Rare words have noisy vectors that seem to move, so only
    /// those that occur `min_count` times in both of two periods are aligned on and ranked.
    pub fn new(periods: Vec<(String, Vectors)>, min_count: u64) -> Result<Self> {
        let (names, mut aligned): (Vec<_>, Vec<Vectors>) = periods.into_iter().unzip();
        let [first, .., last] = &aligned[..] else {
            return Err(Error::Setting("change takes the models of at least two periods".into()));
        };
        if min_count > 1 && aligned.iter().any(|vectors| vectors.counts().is_none()) {
            tracing::warn!(
                "a vector file has no counts, so min-count does not apply to it; --limit keeps its most frequent words"
            );
        }
        let compared = first.shared(last, min_count);
        let mut later = last.clone();
        for earlier in aligned.iter_mut().rev().skip(1) {
            later = earlier.aligned(&later, min_count)?;
            earlier.clone_from(&later);
        }
        Ok(Self { names, aligned, compared })
    }

    /// The `top` words that moved farthest from the first period to the last, with 1 − their cosine.
    pub fn moved(&self, top: usize) -> Vec<Neighbour> {
        let (first, last) = (&self.aligned[0], &self.aligned[self.aligned.len() - 1]);
        let distances: Vec<f32> =
            self.compared.iter().map(|&[then, now]| 1.0 - dot(&first.unit(then), &last.unit(now))).collect();
        best(&distances, top, Best::Highest)
            .map(|at| Neighbour { word: first.words.text(self.compared[at][0]), score: distances[at] })
            .collect()
    }

    /// A word's `top` neighbours in each period.
    pub fn history(&self, word: &str, top: usize) -> Result<Vec<Period>> {
        let own = |vectors: &Vectors| vectors.position(word).map(|id| vectors.unit(id));
        let latest = self.aligned.iter().rev().find_map(own).map_or_else(|| self.aligned[0].vector(word), Ok)?;
        let period = |(name, vectors): (&String, &Vectors)| {
            let cosine = own(vectors).map(|vector| dot(&vector, &latest));
            Ok(Period {
                period: name.clone(),
                cosine,
                neighbours: cosine.map_or(Ok(Vec::new()), |_| vectors.similar(word, top))?,
            })
        };
        self.names.iter().zip(&self.aligned).map(period).collect()
    }
}
