//! Classifying the texts of files, in order and in bounded memory.

use std::path::Path;

use crate::basics::error::{Error, Result};
use crate::basics::files::Packing;
use crate::basics::files::table_writer::{Cell, ColumnKind, Heading, TableFormat, save_table};
use crate::config::{Config, Method};
use crate::embeddings::vectors::{Choice, Classifier, Prediction};
use crate::reading::text::Source;
use crate::reading::text::records::{Record, Records};

/// The predictions that are held at once.
const MOST_PREDICTIONS: usize = 1 << 22;

/// A text's labels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Classified {
    /// What its `id-field` holds, or else its number, after its file's name if there are several files.
    pub id: Vec<u8>,
    /// None if the text is empty, or if no label reaches the threshold.
    pub labels: Vec<Prediction>,
}

/// How a file holds its texts.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Lines,
    Table,
    JsonLines,
}

impl Layout {
    pub fn named_by(path: &Path) -> Self {
        let unpacked = if Packing::named_by(path).is_some() { path.with_extension("") } else { path.to_owned() };
        let ending = unpacked.extension().unwrap_or_default().to_ascii_lowercase();
        if TableFormat::named_by(path).is_some() {
            Self::Table
        } else if ["json", "jsonl", "ndjson"].iter().any(|json| ending == *json) {
            Self::JsonLines
        } else {
            Self::Lines
        }
    }
}

impl Classifier {
    /// A config that reads a file of texts: as its corpus was read if that was a table or JSON Lines and the file is
    /// named like one, and else as lines.
    pub fn config_for(&self, path: impl AsRef<Path>) -> Config {
        let (path, own) = (path.as_ref(), &self.parts.reading);
        let mut config = Config { corpus: vec![path.to_owned()], ..Config::default() };
        config.settings.model = Method::Classifier;
        config.run.label_prefix.clone_from(&own.label_prefix);
        let name = own.column.clone().or(own.json_field.clone());
        match Layout::named_by(path) {
            Layout::Table => config.run.column = name,
            Layout::JsonLines => config.run.json_field = name,
            Layout::Lines => {}
        }
        if config.run.column.is_some() || config.run.json_field.is_some() {
            config.run.label.clone_from(&own.label);
            config.run.label_separator.clone_from(&own.label_separator);
        }
        config
    }

    /// Hands `take` the labels of every line or row of `config.corpus`, in order and some at a time.
    pub fn classify(
        &self,
        config: &Config,
        choice: &Choice,
        mut take: impl FnMut(&[Classified]) -> Result<()>,
    ) -> Result<()> {
        let mut config = config.clone();
        config.settings.model = Method::Classifier;
        config.run.label = None;
        config.run.label_separator = None;
        config.check_ranges()?;
        let (description, sources) = (config.description()?, Source::list_to_read(&config.corpus)?);
        let id_field = config.run.id_field.as_deref();
        if id_field.is_some() && config.run.column.is_none() && config.run.json_field.is_none() {
            return Err(Error::Setting("id-field names a column or a field; give column or json-field too".into()));
        }
        let labelling = &description.labelling.clone().unwrap_or_default();
        let records = Records { description: &description, labelling, id_field, stop: &config.run.stop };
        let pool = config.run.thread_pool()?;
        let at_once = MOST_PREDICTIONS.div_ceil(choice.top.clamp(1, self.labels().len()));
        let mut empty = 0u64;
        records.read(&sources, Some(&pool), |source, block| {
            let id = |record: &Record| match &record.id {
                Some(id) => id.clone(),
                None if sources.len() > 1 => format!("{}:{}", source.label, record.number).into(),
                None => record.number.to_string().into(),
            };
            for part in block.chunks(at_once) {
                let texts: Vec<&[u8]> = part.iter().map(|record| &record.text[..]).collect();
                let predictions = pool.install(|| self.predict_many(&texts, choice));
                let mut classified = Vec::with_capacity(part.len());
                for (record, mut labels) in part.iter().zip(predictions) {
                    if record.text.is_empty() {
                        labels.clear();
                        empty += 1;
                    }
                    classified.push(Classified { id: id(record), labels });
                }
                take(&classified)?;
            }
            Ok(())
        })?;
        if empty > 0 {
            tracing::warn!("{empty} of the texts are empty, and have no label");
        }
        Ok(())
    }

    /// Saves the same as a table with a row for each label, replacing `path` atomically. Its name chooses CSV, Parquet
    /// or else TSV. Returns the number of texts.
    pub fn classify_to(&self, config: &Config, choice: &Choice, path: impl AsRef<Path>) -> Result<u64> {
        use ColumnKind::{Rank, Score, Text};
        let columns = [("id", Text), ("rank", Rank), ("label", Text), ("probability", Score)];
        let mut texts = 0;
        save_table(path.as_ref(), &columns, Heading::Always, |table| {
            self.classify(config, choice, |block| {
                texts += block.len() as u64;
                for Classified { id, labels } in block {
                    for (rank, own) in (1..).zip(labels) {
                        let label = Cell::Text(self.label(own.position));
                        table.add([Cell::Text(id), Cell::Rank(rank), label, Cell::Score(own.probability)])?;
                    }
                }
                Ok(())
            })
        })?;
        Ok(texts)
    }
}
