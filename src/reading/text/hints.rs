//! Text that is probably not meant to be read as it is. What is surely no plain text is refused, and the rest gets a warning.

use std::path::PathBuf;

use super::choice::segmenter_for;
use super::split::words;
use crate::basics::error::{Error, Result};
use crate::config::{Config, DocumentKind, LABEL_PREFIX, Tokenising, Tokenizer};
use crate::reading::source::Source;
use crate::reading::table;

const SAMPLE: usize = 1 << 16;
/// A folder's other files are like its first.
const FILES: usize = 20;

pub struct Hints<'a> {
    config: &'a Config,
    files: Vec<PathBuf>,
    /// Each kind is given once.
    given: [bool; 2],
}

impl<'a> Hints<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, files: Vec::new(), given: [false; 2] }
    }

    /// Looks at the start of a source's text, the first time that it is given.
    pub fn look<T: AsRef<[u8]>>(&mut self, source: &Source, text: impl FnOnce() -> T) -> Result<()> {
        if self.files.len() == FILES || self.files.last().is_some_and(|last| last == source.path()) {
            return Ok(());
        }
        self.files.push(source.path().to_owned());
        let (text, Config { input, settings, provenance, .. }) = (text(), self.config);
        let start = whole_lines(text.as_ref());
        let is_said = input.field().is_some()
            || input.lines == Some(true)
            || matches!(settings.documents, DocumentKind::Tagged | DocumentKind::Trec);
        let is_open = !is_said && !provenance.is_verbatim;
        if let Some(what) = is_open.then(|| self.why_no_text(start)).flatten() {
            return Err(Error::format(source.name(), format!("this looks like {what}; --lines reads it as it is")));
        }
        // A classifier takes its texts as in training.
        if settings.model.has_labels() {
            return Ok(());
        }
        let has_pairs = is_open && table::looks_like_pairs(start);
        let hints = [
            has_pairs.then(|| "looks like an edge list, but is read as plain text; --graph trains on walks".into()),
            script(&String::from_utf8_lossy(start), &settings.tokens),
        ];
        for (hint, given) in hints.iter().zip(&mut self.given) {
            if let Some(hint) = hint.as_ref().filter(|_| !*given) {
                tracing::warn!("{} {hint}", source.name().display());
                *given = true;
            }
        }
        Ok(())
    }

    fn why_no_text(&self, start: &[u8]) -> Option<String> {
        let lines = || crate::basics::files::lines(start).map(|(_, line)| line);
        let has_label =
            |line: &&[u8]| words(line).any(|word| word.starts_with(self.config.input.label_prefix().as_bytes()));
        if 2 * lines().filter(has_label).count() <= lines().count() {
            return table::why_no_text(start);
        }
        // Labels do harm only where a model would learn them as words.
        self.config.output.is_some().then(|| {
            format!(
                "labelled texts, whose {LABEL_PREFIX} words would be trained as text; --model classifier learns them"
            )
        })
    }
}

/// The first, and as many more as make a sample.
fn whole_lines(text: &[u8]) -> &[u8] {
    let after = text.get(SAMPLE..).and_then(|rest| memchr::memchr2(b'\n', b'\r', rest));
    after.map_or(text, |len| &text[..SAMPLE + len])
}

/// For text without spaces that the tokenizer which was named does not suit.
fn script(text: &str, tokenising: &Tokenising) -> Option<String> {
    let suited = segmenter_for(text)?;
    let fault = match tokenising.tokenizer {
        Tokenizer::Words => "which tokenizer words cuts into single characters",
        Tokenizer::Chinese if suited != Tokenizer::Chinese => "which is not Chinese",
        _ => return None,
    };
    Some(format!("is in a script without spaces, {fault}; --tokenizer {suited} finds its words"))
}
