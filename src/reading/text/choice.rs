//! Choosing a tokenizer from the start of a corpus, where the user has named none.

use std::io::Read;
use std::ops::ControlFlow;

use tracing::subscriber::{NoSubscriber, with_default};

use super::records::column_names;
use super::scripts::{is_han, is_unspaced};
use super::{markup, trec};
use crate::basics::error::Result;
use crate::basics::files::Opened;
use crate::basics::frame::CellKind;
use crate::config::{Config, DocumentKind, Tokenizer};
use crate::reading::source::Source;
use crate::reading::table::{Reader, Rows, Wanted};

/// The bytes of text that are judged, and the most files that they come from.
const SAMPLE: usize = 1 << 18;
const FILES: usize = 100;
/// Text that is already cut into words has few runs of more letters than this, in Han and in any other script.
const LONGEST_WORDS: [usize; 2] = [4, 16];
/// Its matches end at any of Unicode's spaces.
const BETWEEN_SPACES: &str = r"\S+";

impl Config {
    /// Gives raw prose a tokenizer, and strips its markup, unless those are set. Tokenised text stays as it is.
    pub fn choose_tokenizer(&mut self) -> Result<()> {
        let has_tokenizer = self.settings.tokens.tokenizer != Tokenizer::Whitespace;
        if !(self.leaves_tokenizer_open() || has_tokenizer && self.leaves_markup_open()) {
            return Ok(());
        }
        let text = sample(self)?;
        if !self.provenance.named.contains("documents") && !self.settings.model.has_labels() {
            self.take_documents_for(&text);
        }
        let has_markup = markup::is_seen(&text);
        if self.leaves_tokenizer_open() {
            let text = if has_markup { markup::strip(&text) } else { text };
            self.take_tokenizer_for(&String::from_utf8_lossy(&text));
        }
        let is_raw = self.settings.tokens.tokenizer != Tokenizer::Whitespace;
        if is_raw && self.leaves_markup_open() && has_markup {
            self.settings.tokens.strip_markup = true;
            tracing::info!("strip-markup is on, since the text has tags; --strip-markup=false keeps them");
        }
        self.note_named(["tokenizer", "strip-markup"].map(String::from));
        self.settings.tokens.check_built()
    }

    /// Takes the documents of TREC's files as such. A pipe is not looked at.
    pub(crate) fn choose_documents(&mut self) {
        let sources = Source::of(self).unwrap_or_default();
        if let Some(Ok(file)) = sources.first().and_then(Source::file).map(Opened::open) {
            self.take_documents_for(&file.start);
        }
    }

    fn take_documents_for(&mut self, start: &[u8]) {
        if self.settings.documents == DocumentKind::Line && self.input.field().is_none() && trec::has_documents(start) {
            self.settings.documents = DocumentKind::Trec;
            tracing::info!("documents is trec, since the text starts with <DOC>; --documents line overrules that");
        }
    }

    fn take_tokenizer_for(&mut self, text: &str) {
        let (chosen, reason) = if let Some(segmenter) = segmenter_for(text) {
            (segmenter, "the text has no spaces between its words")
        } else if text.matches('\u{3000}').count() > text.matches(' ').count() {
            self.settings.tokens.token_pattern = Some(BETWEEN_SPACES.into());
            return tracing::info!("tokens end at ideographic spaces too; --tokenizer whitespace overrules that");
        } else if is_raw_prose(text) {
            // A classifier learns from punctuation too.
            let chosen = if self.settings.model.has_labels() { Tokenizer::Punctuation } else { Tokenizer::Words };
            (chosen, "the text is raw prose")
        } else {
            return;
        };
        self.settings.tokens.tokenizer = chosen;
        tracing::info!("tokenizer is {chosen}, since {reason}; --tokenizer whitespace keeps the text as it is");
        if self.settings.model.has_labels() && !self.provenance.named.contains("lowercase") {
            self.settings.tokens.lowercase = true;
            tracing::info!("lowercase is on for the same reason; --lowercase=false keeps capitals");
        }
    }
}

/// For text in a script without spaces, unless it has been cut into words.
pub(super) fn segmenter_for(text: &str) -> Option<Tokenizer> {
    let count = |is_counted: fn(char) -> bool| text.chars().filter(|&character| is_counted(character)).count();
    let (unspaced, han) = (count(is_unspaced), count(is_han));
    let has_kana = text.contains(|character| matches!(u32::from(character), 0x3040..0x3100));
    let longest = if 2 * han < unspaced && !has_kana { LONGEST_WORDS[1] } else { LONGEST_WORDS[0] };
    let runs = text.split_whitespace().map(|run| run.chars().filter(|&character| is_unspaced(character)).count());
    let in_long_runs: usize = runs.filter(|&letters| letters > longest).sum();
    if 10 * unspaced <= text.chars().count() || 2 * in_long_runs <= unspaced {
        return None;
    }
    // Japanese has kana among its Han.
    Some(if 10 * han > 9 * unspaced { Tokenizer::Chinese } else { Tokenizer::Segmented })
}

/// Whether punctuation clings to words. In tokenised text it stands alone or is gone, but for abbreviations such as `mr.`
fn is_raw_prose(text: &str) -> bool {
    const MARKS: [char; 12] = [',', ';', ':', '?', '!', '،', '؛', '؟', '।', '։', '።', '…'];
    let (mut tokens, mut alone, mut with_mark, mut with_period) = (0, 0, 0, 0);
    for token in text.split_whitespace() {
        tokens += 1;
        let token = token.trim_end_matches(['"', '”', '’', '»', ')']);
        let word = token.trim_end_matches(|own| own == '.' || MARKS.contains(&own));
        let is_word = word.ends_with(|own: char| own.is_alphabetic() || !own.is_ascii()) && !word.contains('.');
        match &token[word.len()..] {
            "" => {}
            _ if word.is_empty() => alone += 1,
            "." if is_word => with_period += 1,
            _ if is_word => with_mark += 1,
            _ => {}
        }
    }
    let clinging = with_mark + with_period;
    clinging > 2 * alone && (200 * with_mark > tokens || 40 * clinging > tokens)
}

/// The first texts, as lines. What is wrong with a file is said when it is read for training.
fn sample(config: &Config) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for source in Source::of(config).unwrap_or_default().iter().take(FILES) {
        let head = if source.is_pipe() { Some(source.peek(config)?) } else { None };
        let _ = with_default(NoSubscriber::default(), || add_texts(source, head, config, &mut text));
        if text.len() >= SAMPLE {
            break;
        }
    }
    Ok(text)
}

/// `head` stands for a pipe.
fn add_texts(source: &Source, head: Option<Opened>, config: &Config, text: &mut Vec<u8>) -> Result<()> {
    let Some(field) = config.input.field() else {
        let file = head.map_or_else(|| source.open(config), Ok)?;
        let _ = file.stream.take(SAMPLE as u64).read_to_end(text);
        text.push(b'\n');
        return Ok(());
    };
    let names = column_names(config, field);
    Reader::new(config, Wanted { names: &names, rows: Rows::Identified }).peek(source, head, |row| {
        // A list is made of tokens.
        if text.len() >= SAMPLE || row.kinds[0] == CellKind::List {
            return ControlFlow::Break(());
        }
        text.extend(row.cells[0].iter().take(SAMPLE).chain(b"\n"));
        ControlFlow::Continue(())
    });
    Ok(())
}
