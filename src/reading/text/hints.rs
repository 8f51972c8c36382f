//! Text that is probably not meant to be read as it is. What is surely no plain text is refused, and the rest gets a warning.

use std::path::PathBuf;

use super::markup;
use super::split::words;
use super::tokenizing::{is_han, is_unspaced};
use crate::basics::error::{Error, Result};
use crate::config::{Config, DocumentKind, LABEL_PREFIX, Tokenising, Tokenizer};
use crate::reading::source::Source;
use crate::reading::table;

const SAMPLE: usize = 1 << 16;
/// A folder's other files are like its first.
const FILES: usize = 20;
/// Text that is already cut into words has few runs of more letters than this, in Han and in any other script.
const LONGEST_WORDS: [usize; 2] = [4, 16];

pub struct Hints<'a> {
    config: &'a Config,
    files: Vec<PathBuf>,
    /// Each kind is given once.
    given: [bool; 3],
}

impl<'a> Hints<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, files: Vec::new(), given: [false; 3] }
    }

    /// Looks at the start of a source's text, the first time that it is given.
    pub fn look<T: AsRef<[u8]>>(&mut self, source: &Source, text: impl FnOnce() -> T) -> Result<()> {
        if self.files.len() == FILES || self.files.last().is_some_and(|last| last == source.path()) {
            return Ok(());
        }
        self.files.push(source.path().to_owned());
        let (text, Config { input, settings, provenance, .. }) = (text(), self.config);
        let start = whole_lines(text.as_ref());
        let is_said =
            input.field().is_some() || input.lines == Some(true) || settings.documents == DocumentKind::Tagged;
        let is_open = !is_said && !provenance.is_verbatim;
        if let Some(what) = is_open.then(|| self.why_no_text(start)).flatten() {
            return Err(Error::format(source.name(), format!("this looks like {what}; --lines reads it as it is")));
        }
        // A classifier takes its texts as in training.
        if settings.model.has_labels() {
            return Ok(());
        }
        let has_markup = !settings.tokens.strip_markup && markup::is_seen(start);
        let has_pairs = is_open && table::looks_like_pairs(start);
        let hints = [
            has_pairs.then(|| "looks like an edge list, but is read as plain text; --graph trains on walks".into()),
            has_markup.then(|| "has markup, which is trained as text; --strip-markup leaves it out".into()),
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

/// For text without spaces that the tokenizer does not suit.
fn script(text: &str, tokenising: &Tokenising) -> Option<String> {
    let count = |is_counted: fn(char) -> bool| text.chars().filter(|&character| is_counted(character)).count();
    let (unspaced, han) = (count(is_unspaced), count(is_han));
    if 10 * unspaced <= text.chars().count() {
        return None;
    }
    // Japanese has kana among its Han.
    let is_chinese = 10 * han > 9 * unspaced;
    let advice = match is_chinese {
        true => "--tokenizer chinese finds its words, as --tokenizer segmented does for all such scripts",
        false => "--tokenizer segmented finds its words",
    };
    let longest = LONGEST_WORDS[usize::from(2 * han < unspaced && count(is_kana) == 0)];
    let runs = text.split_whitespace().map(|run| run.chars().filter(|&character| is_unspaced(character)).count());
    let is_uncut = 2 * runs.filter(|&letters| letters > longest).sum::<usize>() > unspaced;
    let fault = match tokenising.tokenizer {
        Tokenizer::Whitespace if is_uncut && tokenising.token_pattern.is_none() => "so whole sentences become tokens",
        Tokenizer::Words => "which tokenizer words cuts into single characters",
        Tokenizer::Chinese if !is_chinese => "which is not Chinese",
        Tokenizer::Segmented if is_chinese => {
            return Some("is Chinese, of which --tokenizer chinese knows more words than segmented".into());
        }
        _ => return None,
    };
    Some(format!("is in a script without spaces, {fault}; {advice}"))
}

fn is_kana(character: char) -> bool {
    matches!(u32::from(character), 0x3040..0x3100)
}
