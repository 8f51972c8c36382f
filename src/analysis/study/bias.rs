//! Bias as a lean between two sides, and hard debiasing. All vectors are taken at length 1.

use rayon::prelude::*;
use serde::Serialize;

use super::warn_of;
use crate::basics::error::{Error, Result};
use crate::basics::linear;
use crate::basics::simd::{add_scaled, dot};
use crate::embeddings::vectors::{Neighbour, Vectors, mean, unit};

/// How far some words lean to one side.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Leaning {
    /// The measure over all words.
    pub score: f64,
    /// Each word's own, from the first side's end to the second's.
    pub words: Vec<Neighbour>,
    /// The words left out.
    pub missing: Vec<String>,
}

/// The lists for hard debiasing (Bolukbasi et al., 2016).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Debiasing {
    /// Pairs such as she and he, whose differences give the direction.
    pub pairs: Vec<[String; 2]>,
    /// Words that rightly have that direction, and keep it. Those of the pairs do too.
    pub keep: Vec<String>,
    /// Pairs to put at equal distances from every other word.
    pub equalize: Vec<[String; 2]>,
}

impl Vectors {
    /// The relative norm distance (Garg et al., 2018): the mean over `words` of the distance to the first
    /// group's mean less that to the second's. It is negative where they lie nearer to the first.
    pub fn relative_norm_distance(&self, words: &[String], groups: [&[String]; 2]) -> Result<Leaning> {
        let mut missing = Vec::new();
        let [first, second] = groups.map(|group| {
            self.known(group, &mut missing).map(|known| mean(self.dim(), known.iter().map(|(_, vector)| vector)))
        });
        let (first, second) = (first?, second?);
        let distance = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt();
        self.leaning(words, missing, |vector| distance(vector, &first) - distance(vector, &second), f64::from)
    }

    /// The direct bias (Bolukbasi et al., 2016): the mean size of the cosines of `words` with the direction of `pairs`.
    pub fn direct_bias(&self, words: &[String], pairs: &[[String; 2]]) -> Result<Leaning> {
        let mut missing = Vec::new();
        let direction = self.direction(pairs, &mut missing)?;
        let mut leaning =
            self.leaning(words, missing, |vector| dot(vector, &direction), |cosine| cosine.abs().into())?;
        leaning.words.reverse();
        Ok(leaning)
    }

    /// Unit vectors without the direction of the pairs, but for the words that keep it.
    pub fn debias(&self, lists: &Debiasing) -> Result<Self> {
        let (dim, mut missing) = (self.dim(), Vec::new());
        let direction = self.direction(&lists.pairs, &mut missing)?;
        let mut kept = vec![false; self.len()];
        for word in lists.keep.iter().chain(lists.pairs.iter().chain(&lists.equalize).flatten()) {
            self.listed_position(word).into_iter().for_each(|id| kept[id] = true);
        }
        missing.extend(
            lists
                .keep
                .iter()
                .chain(lists.equalize.iter().flatten())
                .filter(|word| self.listed_position(word).is_none())
                .cloned(),
        );
        let neutral = |mut vector: Vec<f32>| {
            let along = dot(&vector, &direction);
            add_scaled(&mut vector, -along, &direction);
            vector
        };
        let mut values = self.to_vec()?;
        values.par_chunks_mut(dim).zip(kept).for_each(|(row, kept)| {
            row.copy_from_slice(&unit(if kept { row.to_vec() } else { neutral(row.to_vec()) }))
        });
        for [a, b] in
            lists.equalize.iter().filter_map(|[a, b]| Some([self.listed_position(a)?, self.listed_position(b)?]))
        {
            let units = [self.unit(a), self.unit(b)];
            let middle = neutral(mean(dim, &units));
            let reach = (1.0 - dot(&middle, &middle))
                .max(0.0)
                .sqrt()
                .copysign(dot(&units[0], &direction) - dot(&units[1], &direction));
            for (id, reach) in [(a, reach), (b, -reach)] {
                values[id * dim..][..dim].copy_from_slice(&middle);
                add_scaled(&mut values[id * dim..], reach, &direction);
            }
        }
        warn_of(&missing);
        Ok(self.with_values(values))
    }

    /// The first principal component of the pairs about their own middles, pointing to their first words.
    fn direction(&self, pairs: &[[String; 2]], missing: &mut Vec<String>) -> Result<Vec<f32>> {
        missing.extend(pairs.iter().flatten().filter(|word| self.listed(word).is_none()).cloned());
        let difference =
            |[a, b]: &[String; 2]| Some(self.listed(a)?.iter().zip(self.listed(b)?).map(|(a, b)| a - b).collect());
        let differences: Vec<Vec<f32>> = pairs.iter().filter_map(difference).collect();
        if differences.iter().flatten().all(|&value| value == 0.0) {
            return Err(Error::Data(
                "no pair has two different words of the vocabulary, so there is no direction".into(),
            ));
        }
        let direction = linear::principal(&differences, 1)?.remove(0);
        let sign = dot(&direction, &mean(self.dim(), &differences)).signum();
        Ok(direction.iter().map(|value| value * sign).collect())
    }

    fn leaning(
        &self,
        words: &[String],
        mut missing: Vec<String>,
        own: impl Fn(&[f32]) -> f32,
        term: impl Fn(f32) -> f64,
    ) -> Result<Leaning> {
        let mut words: Vec<_> = self
            .known(words, &mut missing)?
            .iter()
            .map(|(word, vector)| Neighbour { word: (*word).into(), score: own(vector) })
            .collect();
        warn_of(&missing);
        words.sort_by(|a, b| a.score.total_cmp(&b.score));
        Ok(Leaning {
            score: words.iter().map(|word| term(word.score)).sum::<f64>() / words.len() as f64,
            words,
            missing,
        })
    }
}
