//! A word's vector from both of its rows. CBOW's W and C are separate estimates of its meaning, at very different lengths.

use rayon::prelude::*;

use super::{Ngrams, Values, Vectors, inverse_length, mean};
use crate::basics::simd::{add_scaled, dot};
use crate::embeddings::model::Blend;

/// The most frequent rows of C, whose mean is its centre.
const CENTRE_ROWS: usize = 30_000;
/// What C counts for beside a W that is made of subwords, and so knows more of word forms. It is otherwise 1.
const SHARE_BESIDE_SUBWORDS: f32 = 0.6;

impl Vectors {
    /// How these target vectors are blended with those of the same model's `contexts`.
    pub(crate) fn blend_with(&self, contexts: &Self) -> Blend {
        let kept = self.model.as_ref().and_then(|model| model.training().blend.clone());
        kept.filter(|kept| kept.centre.len() == self.dim).unwrap_or_else(|| {
            let mut spare = Vec::new();
            let frequent = contexts.rows(0..contexts.len().min(CENTRE_ROWS), &mut spare);
            let share = if self.has_subwords() { SHARE_BESIDE_SUBWORDS } else { 1.0 };
            Blend { centre: mean(self.dim, frequent.chunks(self.dim)), share }
        })
    }

    /// These target vectors, each with its centred row of `contexts`, made as long as itself.
    /// So a word keeps about its length, and an unknown word, which has no C, is on the same scale.
    pub(crate) fn blended(self, contexts: &Self, Blend { centre, share }: &Blend) -> Self {
        let dim = self.dim;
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
