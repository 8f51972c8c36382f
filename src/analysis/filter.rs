//! Keeping the records of a corpus that probably have a label.

use std::io::Write;
use std::path::Path;

use serde::Serialize;

use super::classify::read_texts;
use crate::basics::error::{Error, Result, quote, quote_all};
use crate::config::Config;
use crate::embeddings::vectors::{Choice, Classifier};
use crate::reading::text::copy::{RecordCopy, Verdict};
use crate::reading::text::labels;

/// Which records to write, and with what.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// A label, and the least probability of it that a record must have.
    pub keep: Option<(String, f32)>,
    /// A label, and the name under which its probability is added to each record.
    pub score: Option<(String, String)>,
}

/// The counts of a filter's records.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Filtered {
    /// All that were read.
    pub texts: u64,
    /// Those that were written.
    pub kept: u64,
    /// Those that are empty, or have nothing that the classifier knows. They have no probability.
    pub unknown: u64,
}

impl Classifier {
    /// Writes records of `config.corpus` to `out`, whole, in order and in their own format. `name` is that of `out`.
    pub fn filter(&self, config: &Config, filter: &Filter, out: &mut dyn Write, name: &Path) -> Result<Filtered> {
        if filter.score.is_some() && config.input.ragged == Some(true) {
            return Err(Error::Setting("a score cannot be added to ragged rows, which have no last column".into()));
        }
        let asked = filter.keep.iter().map(|(label, _)| label).chain(filter.score.iter().map(|(label, _)| label));
        let asked: Vec<usize> = asked.map(|label| self.position_of(label)).collect::<Result<_>>()?;
        let mut copy = RecordCopy::new(out, name, filter.score.as_ref().map(|(_, name)| &name[..]));
        let mut counts = Filtered::default();
        read_texts(config, true, true, |source, records| {
            let verdicts = self.each(&records.texts.iter().collect::<Vec<_>>(), |text, scratch| {
                let found = self.assess_known(text, &Choice::NONE, &asked, scratch).unwrap_or_default().probabilities;
                let reaches = |&(_, threshold): &(String, f32)| found.first().is_some_and(|&own| own >= threshold);
                Verdict { is_kept: filter.keep.as_ref().is_none_or(reaches), score: found.last().copied() }
            });
            for verdict in &verdicts {
                counts.texts += 1;
                counts.kept += u64::from(verdict.is_kept);
                counts.unknown += u64::from(verdict.score.is_none());
            }
            copy.add(source.name(), records, &verdicts)
        })?;
        copy.finish()?;
        Ok(counts)
    }

    /// A label may be given with its prefix, or in any spelling that only it has.
    fn position_of(&self, label: &str) -> Result<usize> {
        let (names, bare) = (&self.parts.labels, label.strip_prefix(self.label_prefix()).unwrap_or(label).as_bytes());
        let twins: Vec<usize> =
            (0..names.len()).filter(|&id| labels::folded(names.get(id)) == labels::folded(bare)).collect();
        match (names.find(label.as_bytes()).or(names.find(bare)), &twins[..]) {
            (Some(position), _) | (None, &[position]) => Ok(position),
            _ => Err(Error::Setting(format!(
                "the model has no label {}; its commonest are {}",
                quote(label),
                quote_all(names.iter().take(20))
            ))),
        }
    }
}
