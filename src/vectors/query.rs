//! Nearest neighbours.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use serde::Serialize;

use super::{Vectors, inverse_length};
use crate::{Error, Result, simd};

/// Rows that a thread scores at once.
const BLOCK: usize = 1024;

/// A word that a query found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Neighbour {
    /// The word, with any broken UTF-8 replaced.
    pub word: String,
    /// Its cosine with the query.
    pub score: f32,
}

impl Vectors {
    /// The `top` words nearest to `word` by cosine.
    pub fn similar(&self, word: impl AsRef<[u8]>, top: usize) -> Result<Vec<Neighbour>> {
        self.combine(&[(word.as_ref(), 1.0)], top)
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
        self.combine(&[(a.as_ref(), -1.0), (b.as_ref(), 1.0), (c.as_ref(), 1.0)], top)
    }

    fn combine(&self, terms: &[(&[u8], f32)], top: usize) -> Result<Vec<Neighbour>> {
        let mut query = vec![0.0; self.dim];
        let mut given = Vec::new();
        for &(word, weight) in terms {
            let id = self.id(word)?;
            simd::add_scaled(&mut query, weight, &self.unit(id));
            given.push(id);
        }
        let scores = self.cosines(&query);
        let best_first = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
        let mut ids: Vec<usize> = (0..self.len()).filter(|id| !given.contains(id)).collect();
        if top < ids.len() {
            ids.select_nth_unstable_by(top, best_first);
            ids.truncate(top);
        }
        ids.sort_unstable_by(best_first);
        Ok(ids.into_iter().map(|id| Neighbour { word: self.words.text(id), score: scores[id] }).collect())
    }

    fn cosines(&self, query: &[f32]) -> Vec<f32> {
        let scale = inverse_length(query);
        let mut scores = vec![0.0; self.len()];
        scores.par_chunks_mut(BLOCK).enumerate().for_each_init(Vec::new, |spare, (block, scores)| {
            let rows = self.rows(block * BLOCK..block * BLOCK + scores.len(), spare);
            dispatch!(Level::new(), _ => {
                for (score, row) in scores.iter_mut().zip(rows.chunks_exact(self.dim)) {
                    *score = simd::dot(row, query) * inverse_length(row) * scale;
                }
            });
        });
        scores
    }

    pub(crate) fn id(&self, word: &[u8]) -> Result<usize> {
        self.words.find(word).or_else(|| self.words.find(&self.spelling.query(word))).ok_or_else(|| {
            let word = String::from_utf8_lossy(word).into_owned();
            Error::UnknownWord { near: self.spelled_like(&word), word }
        })
    }

    /// The closest few spellings in any letter case, frequent words first.
    fn spelled_like(&self, word: &str) -> Vec<String> {
        let word = word.to_lowercase();
        let allowed = (word.chars().count() / 3).clamp(1, 3);
        let distance = |id: usize| {
            let other = (self.words.get(id).len().abs_diff(word.len()) <= 2 * allowed)
                .then(|| self.words.text(id).to_lowercase())?;
            Some((strsim::osa_distance(&word, &other), id)).filter(|&(distance, _)| distance <= allowed)
        };
        let mut near: Vec<_> = (0..self.len()).into_par_iter().filter_map(distance).collect();
        near.sort_unstable();
        near.iter().take(3).map(|&(_, id)| self.words.text(id)).collect()
    }
}
