//! The values that each setting may take.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use super::{Config, DocumentKind, Method, Objective, PhraseScore, Precision, Weighting};
use crate::{Error, Result, files};

fn within<T: Display + PartialOrd>(key: &str, value: impl Into<Option<T>>, range: RangeInclusive<T>) -> Result<()> {
    match value.into() {
        Some(value) if !range.contains(&value) => {
            Err(Error::Setting(format!("{key} is {value}, but must be from {} to {}", range.start(), range.end())))
        }
        _ => Ok(()),
    }
}

impl Config {
    /// Checks each setting by itself.
    pub(crate) fn check_ranges(&self) -> Result<()> {
        let settings = &self.settings;
        within("dim", settings.dim, 1..=2048)?;
        within("window", settings.window, 1..=50)?;
        within("negatives", settings.negatives, 1..=100)?;
        within("epochs", settings.epochs, 1..=100_000)?;
        within("max-vocab", settings.max_vocab, 1..=1_000_000_000)?;
        within("sample", settings.sample, 0.0..=1.0)?;
        within("learning-rate", settings.learning_rate, 1e-9..=1000.0)?;
        within("batch-size", settings.batch_size, 16..=1 << 20)?;
        within("shared-negatives", settings.shared_negatives, 1..=512)?;
        within("noise-exponent", settings.noise_exponent, -10.0..=10.0)?;
        within("buckets", settings.buckets, 1..=500_000_000)?;
        within("context-smoothing", settings.context_smoothing, 0.0..=1.0)?;
        within("shift", settings.shift, 0.001..=1e6)?;
        within("singular-exponent", settings.singular_exponent, -2.0..=2.0)?;
        within("drop-top", settings.drop_top, 0..=1000)?;
        within("x-max", settings.x_max, 0.001..=1e12)?;
        within("phrases", settings.phrases, 0..=4)?;
        within(
            "phrase-threshold",
            settings.phrase_threshold,
            if settings.phrase_score == PhraseScore::Npmi { -1.0..=1.0 } else { -1.0..=1e12 },
        )?;
        within("checkpoint-every", self.run.checkpoint_every, 0.0..=1e9)?;
        self.run.encoding.as_deref().map(crate::text::encoding).transpose()?;
        // The largest integer that TOML holds.
        within("seed", settings.seed, 0..=i64::MAX as u64)?;
        within("threads", self.run.threads, 1..=1024)
    }

    /// Checks that the method can use each choice that was made.
    pub(crate) fn check_combination(&self) -> Result<()> {
        let Self { settings, run, .. } = self;
        let (model, predicts) = (settings.model, settings.model.predicts());
        let by_documents = matches!(settings.weighting, Some(Weighting::Tfidf | Weighting::TfidfSklearn));
        let unusable = [
            ("subwords", settings.subwords.0.is_some() && !matches!(model, Method::Skipgram | Method::Cbow)),
            ("objective", settings.objective != Objective::NegativeSampling && !predicts),
            ("precision f16", settings.precision == Precision::F16 && !predicts),
            ("start-from", self.start_from.is_some() && !predicts),
            (
                "start-from with hierarchical softmax",
                self.start_from.is_some() && model.has_documents() && !settings.has_contexts(),
            ),
            ("count-matrix", self.count_matrix.is_some() && predicts),
            ("weighting", settings.weighting.is_some() && predicts),
            ("any weighting but count", model == Method::Glove && settings.weighting() != Weighting::Count),
            (
                "a pmi weighting",
                model.has_documents() && matches!(settings.weighting, Some(Weighting::Pmi | Weighting::Ppmi)),
            ),
            ("a tfidf weighting", by_documents && !model.has_documents()),
        ];
        if let Some((key, _)) = unusable.iter().find(|(_, wrong)| *wrong) {
            return Err(Error::Setting(format!("model {model} cannot use {key}; leave that out, or change the model")));
        }
        let at_odds = [
            (
                self.freeze.is_some() && self.start_from.is_none(),
                "freeze keeps starting vectors, but there are none; give start-from too",
            ),
            (
                self.freeze.is_some() && settings.subwords.0.is_some(),
                "freeze cannot keep a vector whose n-grams other words share; leave out freeze or subwords",
            ),
            (
                self.count_matrix.is_some() && !self.corpus.is_empty(),
                "count-matrix takes the place of a corpus; give only one of them",
            ),
            (
                run.id_field.is_some() && (run.json_field.is_none() || settings.documents != DocumentKind::Line),
                "id-field names records of JSON Lines; give json-field too, and leave documents as line",
            ),
            (
                run.json_field.is_some()
                    && matches!(settings.documents, DocumentKind::Paragraph | DocumentKind::Tagged),
                "with json-field, documents must be line or file; id-field names them",
            ),
        ];
        at_odds.iter().find(|(wrong, _)| *wrong).map_or(Ok(()), |(_, why)| Err(Error::Setting((*why).into())))
    }

    /// Checks that `path` can be written, and is not one of this config's inputs.
    pub fn check_output(&self, path: impl AsRef<Path>) -> Result<()> {
        self.check_destination("output", path.as_ref())
    }

    /// Checks that `path`, the value of `key`, can be written, and would neither replace an input nor become one.
    pub(crate) fn check_destination(&self, key: &str, path: &Path) -> Result<()> {
        let refuse =
            |why: &str| Err(Error::Setting(format!("the {key} {} {why}; choose another name", path.display())));
        if self.corpus.iter().any(|corpus| corpus.is_file() && files::same(corpus, path)) {
            return refuse("is the corpus itself");
        }
        if self
            .vocab
            .iter()
            .chain(&self.freeze)
            .chain(&self.count_matrix)
            .chain(&self.run.eval)
            .any(|input| files::same(input, path))
        {
            return refuse("is also an input");
        }
        files::check_writable(path)?;
        let folder =
            std::path::absolute(path).ok().and_then(|path| path.parent()?.canonicalize().ok()).unwrap_or_default();
        if self
            .corpus
            .iter()
            .any(|corpus| corpus.is_dir() && corpus.canonicalize().is_ok_and(|corpus| folder.starts_with(corpus)))
        {
            return refuse("is inside the corpus folder, where the next run would read it as text");
        }
        Ok(())
    }
}
