//! How much each row will be used, known before any step is built.

use super::plan::CHUNK;
use super::rows::uses_by_row;
use super::{Plan, TILE};
use crate::config::Objective;
use crate::config::models::{InputKind, Subsampled};
use crate::reading::sampling::kept_counts;

impl Plan<'_> {
    /// How often each word is an input in an epoch.
    pub(super) fn uses_as_input(&self) -> Vec<f64> {
        match self.prediction.subsampled {
            Subsampled::AllTokens => kept_counts(&self.counts, self.settings.sample),
            Subsampled::PredictedWords => kept_counts(&self.counts, 0.0),
        }
    }

    /// For each row of W and of C, about how many times an epoch comes to it afresh.
    pub fn expected_uses(&self) -> [Vec<f32>; 2] {
        let [w_rows, c_rows] = self.rows();
        let mut w_uses = match (&self.texts, self.prediction.input) {
            (Some(texts), _) => texts.uses_by_row(),
            (None, InputKind::Document) => vec![0.0; w_rows],
            (None, _) => uses_by_row(&self.uses_as_input(), self.spellings.as_ref(), w_rows),
        };
        if let Some(documents) = self.documents {
            // A document's uses come together, so it counts once for each chunk that it reaches into.
            for (id, tokens) in documents.each_stretch(self.tokens.len()) {
                for &row in self.tags.get(id) {
                    w_uses[row as usize] += 1.0 + tokens.len() as f64 * self.kept_share() / CHUNK as f64;
                }
            }
        }

        let mut as_outputs = kept_counts(&self.counts, self.settings.sample);
        let tiles_per_token =
            if self.settings.objective == Objective::Textbook { self.settings.reach as f64 } else { 1.0 / TILE as f64 };
        let draws = self.subsampler.expected_kept * tiles_per_token * self.negative_rows().0 as f64;
        let mass = |count: u64| if count == 0 { 0.0 } else { (count as f64).powf(self.settings.noise_exponent) };
        let all_mass: f64 = self.counts.iter().map(|&count| mass(count)).sum();
        for (uses, &count) in as_outputs.iter_mut().zip(self.counts.iter()) {
            *uses += draws * mass(count) / all_mass;
        }
        let c_uses = uses_by_row(&as_outputs, self.paths.as_ref(), c_rows);
        [w_uses, c_uses].map(|uses| uses.into_iter().map(|uses| uses as f32).collect())
    }
}
