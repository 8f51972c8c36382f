//! Warnings about text that is probably not meant to be read as it is.

use std::path::Path;

use super::markup;
use super::tokenizing::is_unspaced;
use crate::config::description::Content;
use crate::config::{Description, DocumentKind, Tokenizer};
use crate::reading::table;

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
    pub fn look(&mut self, path: &Path, text: &[u8], description: &Description) {
        self.files += 1;
        if self.files > FILES {
            return;
        }
        let start = &text[..text.len().min(SAMPLE)];
        let has_markup = !description.tokenising.strip_markup && markup::is_seen(start);
        let characters = String::from_utf8_lossy(start);
        let unspaced = characters.chars().filter(|&character| is_unspaced(character)).count();
        let is_cut_up =
            description.tokenising.tokenizer == Tokenizer::Words && 10 * unspaced > characters.chars().count();
        let hints = [
            layout(start, description),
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

fn layout(start: &[u8], description: &Description) -> Option<String> {
    let is_plain = matches!(&description.content, Content::Text(text) if text.json_field.is_none());
    let is_tagged = description.document_kind() == Some(DocumentKind::Tagged);
    if is_plain && !is_tagged && !start.trim_ascii_start().starts_with(b"{\"") { table::hint(start) } else { None }
}
