//! LSA's inference: a text's weighted counts, projected as the model's own documents were.

use crate::basics::error::Result;
use crate::basics::simd::add_scaled;
use crate::config::Weighting;
use crate::embeddings::model::Model;
use crate::embeddings::vectors::{Vectors, inverse_root};
use crate::reading::counts::term_weight;

pub struct Projection {
    weighting: Weighting,
    documents: usize,
    /// For each word, the documents that hold it.
    documents_with: Vec<u64>,
    /// A word's vector is its row of U scaled by the singular values, and these undo that.
    inverse_scales: Vec<f32>,
}

impl Projection {
    pub fn of(model: &Model) -> Result<Self> {
        let settings = model.settings().resolve();
        let inverse_scale =
            |&value: &f64| if value > 0.0 { value.powf(-settings.singular_exponent) as f32 } else { 0.0 };
        Ok(Self {
            weighting: settings.weighting,
            documents: model.labels()?.len(),
            documents_with: model.document_counts()?.to_vec(),
            inverse_scales: model.training().singular_values.iter().map(inverse_scale).collect(),
        })
    }

    pub fn project(&self, words: &Vectors, mut ids: Vec<u32>) -> Vec<f32> {
        let mut sum = vec![0.0; words.dim()];
        let mut squared_length = 0.0;
        ids.sort_unstable();
        for occurrences in ids.chunk_by(u32::eq) {
            let word = occurrences[0] as usize;
            let documents_with = self.documents_with[word] as usize;
            let weight = term_weight(self.weighting, occurrences.len() as f64, documents_with, self.documents) as f32;
            add_scaled(&mut sum, weight, &words.row(word));
            squared_length += weight * weight;
        }
        let scale = if self.weighting == Weighting::TfidfSklearn { inverse_root(squared_length) } else { 1.0 };
        sum.iter().zip(&self.inverse_scales).map(|(value, inverse_scale)| value * inverse_scale * scale).collect()
    }
}
