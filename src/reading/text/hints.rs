//! Warnings about text that is probably not meant to be read as it is.

use std::path::Path;

use super::markup;
use super::tokenizing::is_unspaced;
use crate::basics::files::table::Table;
use crate::config::{Config, DocumentKind, Tokenizer};
use crate::reading::table::{likely_header, listed, looks_like_edges};

const SAMPLE: usize = 1 << 14;
/// A folder's other files are like its first.
const FILES: usize = 20;

/// Each kind is given once.
#[derive(Default)]
pub struct Hints {
    files: usize,
    given: [bool; 3],
}

impl Hints {
    /// Looks at the start of a file's text.
    pub fn look(&mut self, path: &Path, text: &[u8], config: &Config) {
        self.files += 1;
        if self.files > FILES {
            return;
        }
        let start = &text[..text.len().min(SAMPLE)];
        let has_markup = !config.settings.strip_markup && markup::is_seen(start);
        let characters = String::from_utf8_lossy(start);
        let unspaced = characters.chars().filter(|&character| is_unspaced(character)).count();
        let is_cut_up = config.settings.tokenizer == Tokenizer::Words && 10 * unspaced > characters.chars().count();
        let hints = [
            layout(path, start, config),
            has_markup.then(|| "has markup, which is trained as text; --strip-markup leaves it out".into()),
            is_cut_up.then(|| {
                "is in a script without spaces, which tokenizer words cuts into single characters; \
                 --tokenizer segmented finds its words"
                    .into()
            }),
        ];
        for (hint, given) in hints.iter().zip(&mut self.given) {
            if let Some(hint) = hint.as_ref().filter(|_| !*given) {
                tracing::warn!("{} {hint}", path.display());
                *given = true;
            }
        }
    }
}

fn layout(path: &Path, start: &[u8], Config { settings, run, .. }: &Config) -> Option<String> {
    let is_json = run.json_field.is_some() || start.trim_ascii_start().starts_with(b"{\"");
    if is_json || run.column.is_some() || settings.documents == DocumentKind::Tagged {
        return None;
    }
    let table = Table::new(path, start);
    let is_name = |cell: &Vec<u8>| !cell.first().is_some_and(u8::is_ascii_digit);
    match (likely_header(&table), looks_like_edges(&table)) {
        (Some(header), may_be_edges) if !may_be_edges || header.iter().all(is_name) => Some(format!(
            "looks like a table with the columns {}, but is read as plain text; --column NAME takes the text from one, \
             --group-by NAME makes sequences of items, and --graph reads edges",
            listed(&header)
        )),
        (_, true) => Some("looks like an edge list, but is read as plain text; --graph trains on walks".into()),
        (_, false) => None,
    }
}
