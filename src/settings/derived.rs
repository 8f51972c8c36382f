//! What follows from the settings, and the defaults that depend on the method.

use super::{DistanceWeight, Method, Objective, Settings, Weighting, WindowKind};
use crate::subwords::Hashing;

impl Settings {
    /// With those defaults filled in, so that a model says what it was made with. Sent2Vec's rate
    /// waits for [`Self::for_corpus`].
    pub(crate) fn resolved(&self) -> Self {
        let counts = !self.model.predicts();
        Self {
            sample: Some(self.sample()),
            learning_rate: self.learning_rate.or((self.model != Method::Sent2vec).then(|| self.rate())),
            weighting: counts.then(|| self.weighting()),
            distance_weight: counts.then(|| self.distance_weight()),
            ..self.clone()
        }
    }

    /// With the rate filled in for a corpus of this many tokens. At Sent2Vec's published rate a short run
    /// hardly leaves its start, and the best rate falls about as the square root of the run's length.
    pub(crate) fn for_corpus(&self, tokens: u64) -> Self {
        let boost = (1e8 / (tokens as f64 * f64::from(self.epochs))).sqrt().clamp(1.0, 3.5);
        let rate = match (self.learning_rate, self.model) {
            (None, Method::Sent2vec) => (100.0 * boost * self.rate()).round() / 100.0,
            _ => self.rate(),
        };
        Self { learning_rate: Some(rate), ..self.clone() }
    }

    pub(crate) fn sample(&self) -> f64 {
        self.sample.unwrap_or(if self.model.predicts() || self.model == Method::Svd { 1e-4 } else { 0.0 })
    }

    pub(crate) fn rate(&self) -> f64 {
        self.learning_rate.unwrap_or(self.default_rate())
    }

    /// Sent2Vec shares a gradient out among its bag, where the others give each row all of it.
    pub(crate) fn default_rate(&self) -> f64 {
        if self.model == Method::Sent2vec { 0.2 } else { 0.05 }
    }

    pub(crate) fn weighting(&self) -> Weighting {
        self.weighting.unwrap_or(match self.model {
            Method::Ppmi | Method::Svd => Weighting::Ppmi,
            Method::Lsa | Method::TermDocument => Weighting::Tfidf,
            _ => Weighting::Count,
        })
    }

    pub(crate) fn distance_weight(&self) -> DistanceWeight {
        self.distance_weight.unwrap_or(match self.model {
            Method::Glove => DistanceWeight::Harmonic,
            Method::Svd => DistanceWeight::Linear,
            _ => DistanceWeight::Flat,
        })
    }

    pub(crate) fn window_kind(&self) -> WindowKind {
        if self.model == Method::Sent2vec { WindowKind::Line } else { self.window_kind }
    }

    pub(crate) fn hashing(&self) -> Option<Hashing> {
        self.subwords.0.map(|(min, max)| Hashing { min, max, buckets: self.buckets })
    }

    /// Takes on the n-grams of another tool's model.
    pub(crate) fn set_hashing(&mut self, Hashing { min, max, buckets }: Hashing) -> crate::Result<()> {
        let refusal = |why| crate::Error::Data(format!("these n-grams have lengths of {min} to {max}; {why}"));
        self.subwords = format!("{}-{max}", min.max(1)).parse().map_err(refusal)?;
        self.buckets = buckets;
        Ok(())
    }

    /// Whether an input is the mean of several rows.
    pub(crate) fn has_bags(&self) -> bool {
        self.subwords.0.is_some() || matches!(self.model, Method::Cbow | Method::PvDm | Method::Sent2vec)
    }

    /// Whether C has a row for each word.
    pub(crate) fn has_contexts(&self) -> bool {
        self.objective != Objective::HierarchicalSoftmax && !self.model.is_sparse() && self.model != Method::Lsa
    }

    /// Noise words per tile. Fewer than about 3k lose quality; the kernels work in fours. Beside the
    /// cost of subwords, twice as many are cheap, and they gain more there.
    pub(crate) fn noise_per_tile(&self) -> usize {
        let each = if self.subwords.0.is_some() { 6 } else { 3 };
        self.shared_negatives.unwrap_or((each * self.negatives).next_multiple_of(4).max(8))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sent2vec_has_a_default_rate_that_follows_the_length_of_the_run() {
        let rates = |model| {
            let settings = Settings { model, epochs: 5, ..Settings::default() }.resolved();
            [0, 1_000, 5_000_000, 20_000_000, u64::MAX].map(|tokens| settings.for_corpus(tokens).rate())
        };
        assert_eq!(rates(Method::Sent2vec), [0.7, 0.7, 0.4, 0.2, 0.2]);
        assert_eq!(rates(Method::Cbow), [0.05; 5]);
    }
}
