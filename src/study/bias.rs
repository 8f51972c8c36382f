//! Measuring bias, and hard debiasing. All vectors are taken at length 1.

use std::path::Path;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::{warn_of, word_lists};
use crate::random::{Key, Purpose};
use crate::simd::{add_scaled, dot};
use crate::vectors::{Neighbour, Vectors, mean, unit};
use crate::{Error, Result, files, linear};

/// With more ways than this to split the targets, this many are drawn.
const SPLITS: usize = 200_000;

/// The word lists of a WEAT: do the first targets lie nearer to the first attributes than the second targets do?
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WeatTest {
    /// What is compared.
    pub name: String,
    /// X and Y.
    pub targets: [Vec<String>; 2],
    /// A and B.
    pub attributes: [Vec<String>; 2],
}

impl WeatTest {
    /// Reads a JSON list of tests. Each has a `first_target`, `second_target`, `first_attribute` and
    /// `second_attribute`, with a `name` and `words`.
    pub fn read(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        let test = |item: &serde_json::Value| {
            let keys = ["first_target", "second_target", "first_attribute", "second_attribute"];
            let [x, y, a, b] = keys.map(|key| {
                serde_json::from_value(item[key]["words"].clone())
                    .map_err(|_| Error::format(path, format!("a test has no {key} with a list of words")))
            });
            let names = keys.map(|key| item[key]["name"].as_str().unwrap_or("?"));
            Ok(Self {
                name: format!("{} / {}: {} / {}", names[0], names[1], names[2], names[3]),
                targets: [x?, y?],
                attributes: [a?, b?],
            })
        };
        word_lists::json(path, &files::read_text(path, "a list of tests", 64)?)?.iter().map(test).collect()
    }
}

/// The result of a WEAT (Caliskan, Bryson and Narayanan, 2017).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Association {
    /// The test's name.
    pub name: String,
    /// The difference between the targets' mean associations, in sample standard deviations of them all.
    pub effect_size: f64,
    /// The share of the splits of the targets whose difference is at least as large.
    pub p_value: f64,
    /// Whether every split was tried.
    pub exact: bool,
    /// The words used of X, Y, A and B.
    pub used: [usize; 4],
    /// The words left out.
    pub missing: Vec<String>,
}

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
    /// The Word Embedding Association Test.
    pub fn weat(&self, test: &WeatTest) -> Result<Association> {
        let mut missing = Vec::new();
        let [x, y, a, b] = [&test.targets[0], &test.targets[1], &test.attributes[0], &test.attributes[1]]
            .map(|words| self.known(words, &mut missing));
        let (x, y, a, b) = (x?, y?, a?, b?);
        let [near, far] = [&a, &b].map(|words| mean(self.dim(), words.iter().map(|(_, vector)| vector)));
        let mut all: Vec<f64> =
            x.iter().chain(&y).map(|(_, vector)| f64::from(dot(vector, &near) - dot(vector, &far))).collect();
        let average = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let centre = average(&all);
        let deviation = (all.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (all.len() - 1) as f64).sqrt();
        if deviation == 0.0 {
            return Err(Error::Data("every target has the same association, so there is no effect size; the two attribute lists must differ".into()));
        }
        let effect_size = (average(&all[..x.len()]) - average(&all[x.len()..])) / deviation;

        // The difference grows with the sum over the first part. The margin lets the observed split count itself.
        let observed = all[..x.len()].iter().sum::<f64>() - 1e-12;
        let splits =
            (0..x.len()).fold(1.0, |ways, taken| ways * (all.len() - taken) as f64 / (taken + 1) as f64).round();
        let exact = splits <= SPLITS as f64;
        let p_value = if exact {
            reaching(&all, x.len(), observed) as f64 / splits
        } else {
            let mut generator = Key::new(0, Purpose::Resample).generator();
            let reached =
                (0..SPLITS).filter(|_| all.partial_shuffle(&mut generator, x.len()).0.iter().sum::<f64>() >= observed);
            (reached.count() + 1) as f64 / (SPLITS + 1) as f64
        };
        warn_of(&missing);
        Ok(Association {
            name: test.name.clone(),
            effect_size,
            p_value,
            exact,
            used: [x.len(), y.len(), a.len(), b.len()],
            missing,
        })
    }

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

/// The ways to choose `len` of `values` with a sum of at least `sum`.
fn reaching(values: &[f64], len: usize, sum: f64) -> usize {
    if len == 0 || len == values.len() {
        return usize::from(values[..len].iter().sum::<f64>() >= sum);
    }
    // Choosing the smaller part keeps the recursion shallow: the rest must sum to at most what is left.
    if 2 * len > values.len() {
        let negated: Vec<f64> = values.iter().map(|value| -value).collect();
        return reaching(&negated, values.len() - len, sum - values.iter().sum::<f64>());
    }
    (0..=values.len() - len).map(|first| reaching(&values[first + 1..], len - 1, sum - values[first])).sum()
}
