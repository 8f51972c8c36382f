//! The Word Embedding Association Test, on unit vectors.

use std::path::Path;

use rand::seq::SliceRandom;
use serde::Serialize;

use super::{warn_of, word_lists};
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::random::{Key, Purpose};
use crate::basics::simd::dot;
use crate::embeddings::vectors::{Vectors, mean};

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
