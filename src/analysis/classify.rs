//! Classifying the texts of files, in order and in bounded memory.

use crate::basics::error::Result;
use crate::basics::files::Cell;
use crate::basics::ranges::split;
use crate::config::{Config, Input, Method};
use crate::embeddings::vectors::{Choice, Classifier, Prediction};
use crate::reading::source::Source;
use crate::reading::text::hints::Hints;
use crate::reading::text::records::{self, Records};

/// A text's labels.
#[non_exhaustive]
pub struct Classified<'a> {
    /// What its `id-field` holds, or else its number, after its file's name if there are several files.
    pub id: Cell<'a>,
    /// None if the classifier knows nothing in the text, or if no label reaches the threshold.
    pub labels: Vec<Prediction>,
}

impl Classifier {
    /// A config that reads texts as its corpus was read, but for what `input` says.
    pub fn config_for(&self, input: &Input) -> Config {
        let mut config = Config { input: input.clone(), ..Config::default() };
        config.settings.model = Method::Classifier;
        config.read_as(&self.parts.input, self.settings());
        config
    }

    /// The same for a caller that stands in for fastText, whose lines are taken as they are.
    pub fn config_as_fasttext(&self) -> Config {
        let mut config = self.config_for(&Input::default());
        if config.input.field().is_none() {
            config.read_verbatim();
        }
        config
    }

    /// Hands `take` the labels of every line or row of `config.corpus`, in order and some at a time. With `is_awaited`,
    /// a text from a pipe is answered as soon as it arrives. This uses the current pool of threads.
    pub fn classify(
        &self,
        config: &Config,
        choice: &Choice,
        is_awaited: bool,
        mut take: impl FnMut(&[Classified]) -> Result<()>,
    ) -> Result<()> {
        let mut unknown = 0u64;
        read_texts(config, is_awaited, false, |_, records| {
            for places in split(0..records.len(), self.texts_at_once(choice)) {
                let texts: Vec<&[u8]> = places.clone().map(|at| records.texts.get(at)).collect();
                let mut classified = Vec::with_capacity(texts.len());
                for (at, labels) in places.zip(self.predict_known(&texts, choice)) {
                    unknown += u64::from(labels.is_none());
                    classified.push(Classified { id: records.ids.cell(at), labels: labels.unwrap_or_default() });
                }
                take(&classified)?;
            }
            Ok(())
        })?;
        if unknown > 0 {
            tracing::warn!("{unknown} of the texts are empty or have nothing that the model knows, and get no label");
        }
        Ok(())
    }
}

/// Hands on the records of `config.corpus`, which need have no labels.
pub(super) fn read_texts(
    config: &Config,
    is_awaited: bool,
    are_whole: bool,
    mut take: impl FnMut(&Source, &Records) -> Result<()>,
) -> Result<()> {
    let mut config = config.clone();
    config.input = Input { label: None, label_separator: None, missing: None, ..config.input };
    config.provenance.keeps_whole_rows = are_whole;
    config.check_ranges()?;
    let mut sources = Source::to_read(&config)?;
    sources.iter_mut().for_each(|source| source.is_live = is_awaited && source.is_pipe());
    let mut hints = Hints::new(&config);
    records::read(&config, &sources, |source, records| {
        hints.look(source, || records.start())?;
        take(source, records)
    })
}
