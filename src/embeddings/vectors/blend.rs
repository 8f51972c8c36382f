//! A word's vector from both of its rows. CBOW's W and C are separate estimates of its meaning, at very different lengths.

use rayon::prelude::*;

use super::{Ngrams, Values, Vectors, inverse_length, mean};
use crate::basics::simd::{add_scaled, dot};

/// The most frequent rows of C, whose mean is its centre.
const CENTRE_ROWS: usize = 30_000;
/// What C counts for beside a W that is made of subwords, and so knows more of word forms. It is otherwise 1.
const SHARE_BESIDE_SUBWORDS: f32 = 0.6;

impl Vectors {
    /// What all of these context vectors have in common, which says nothing about any word.
    pub(crate) fn centre(&self) -> Vec<f32> {
        let kept = self.model.as_ref().and_then(|model| model.training().centre.as_ref());
        match kept {
            Some(centre) if centre.len() == self.dim => centre.clone(),
            _ => mean(self.dim, self.rows(0..self.len().min(CENTRE_ROWS), &mut Vec::new()).chunks(self.dim)),
        }
    }

    /// These target vectors, each with its row of `contexts` less `centre`, made as long as itself.
    /// So a word keeps about its length, and an unknown word, which has no C, is on the same scale.
    pub(crate) fn blended(self, contexts: &Self, centre: &[f32]) -> Self {
        let (dim, share) = (self.dim, if self.has_subwords() { SHARE_BESIDE_SUBWORDS } else { 1.0 });
        let mut values = self.rows(0..self.len(), &mut Vec::new()).to_vec();
        values.par_chunks_mut(dim).enumerate().for_each(|(id, vector)| {
            let mut context = contexts.row(id);
            add_scaled(&mut context, -1.0, centre);
            let length = dot(vector, vector).sqrt();
            add_scaled(vector, share * length * inverse_length(&context), &context);
        });
        let ngrams = self.ngrams.as_ref().map(|ngrams| self.ngrams_giving(&values, ngrams).into());
        Self { values: Values::Owned(values.into()), ngrams, ..self }
    }

    /// With each word's own row changed so that the mean of its rows is its row of `wanted`.
    /// Every format with subwords makes a word's vector that way.
    fn ngrams_giving(&self, wanted: &[f32], ngrams: &Ngrams) -> Ngrams {
        let mut own_rows = ngrams.rows.rows(self.dim, 0..self.len(), &mut Vec::new()).to_vec();
        own_rows.par_chunks_mut(self.dim).zip(wanted.par_chunks(self.dim)).enumerate().for_each(
            |(id, (own, wanted))| {
                let mut rows = Vec::new();
                ngrams.hashing.rows(self.words.get(id), Some(id), ngrams.words, &mut rows);
                add_scaled(own, rows.len() as f32, wanted);
                add_scaled(own, -(rows.len() as f32), &self.row(id));
            },
        );
        Ngrams { rows: Values::Replaced { first: own_rows.into(), all: ngrams.rows.clone().into() }, ..*ngrams }
    }
}
