//! Warnings about text that is probably not meant to be read as it is.

use std::path::Path;

use super::markup;
use super::tokenizing::{is_han, is_unspaced};
use crate::config::description::{Content, Tokenising};
use crate::config::{Description, DocumentKind, LABEL_PREFIX, Tokenizer};
use crate::reading::table;

const SAMPLE: usize = 1 << 14;
/// A folder's other files are like its first.
const FILES: usize = 20;
/// Text that is already cut into words has few runs of more letters than this, in Han and in any other script.
const LONGEST_WORDS: [usize; 2] = [4, 16];

/// Each kind is given once.
#[derive(Default)]
pub struct Hints {
    files: usize,
    given: [bool; 4],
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
        let has_labels = start.starts_with(LABEL_PREFIX.as_bytes());
        let hints = [
            layout(start, description),
            has_labels.then(|| "has labels, which are trained as words; --model classifier learns them".into()),
            has_markup.then(|| "has markup, which is trained as text; --strip-markup leaves it out".into()),
            script(&String::from_utf8_lossy(start), &description.tokenising),
        ];
        for (hint, given) in hints.iter().zip(&mut self.given) {
            if let Some(hint) = hint.as_ref().filter(|_| !*given) {
                tracing::warn!("{} {hint}", path.display());
                *given = true;
            }
        }
    }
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

fn layout(start: &[u8], description: &Description) -> Option<String> {
    let is_plain = matches!(&description.content, Content::Text(text) if text.json_field.is_none());
    let is_tagged = description.document_kind() == Some(DocumentKind::Tagged);
    if is_plain && !is_tagged && !start.trim_ascii_start().starts_with(b"{\"") { table::hint(start) } else { None }
}
