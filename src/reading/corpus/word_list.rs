//! Vocabularies that do not come from the corpus alone: saved lists, and those of earlier models.

use std::cmp::Reverse;
use std::path::Path;

use super::{Vocabulary, word_table};
use crate::basics::error::{Error, Result};
use crate::config::Config;
use crate::reading::table::small::{self, Line, SEPARATORS, Table};
use crate::reading::text::Spelling;

/// A word on each line, alone or before its count. A word without a count passes any min-count.
pub fn read(path: &Path, spelling: &Spelling) -> Result<Vocabulary> {
    let text = small::read_bytes(path, "a word list", 4096)?;
    let listed = word_table::from_text(path, &text).map_or_else(|| from_lines(path, &text), Ok)?;
    let mut list = Vocabulary::default();
    let mut seen = foldhash::HashSet::default();
    for (word, count) in listed.entries() {
        let word = spelling.token(word);
        if !seen.contains(&word) {
            list.words.push(&word);
            list.counts.push(count);
            seen.insert(word);
        }
    }
    if list.words.is_empty() { Err(Error::format(path, "it lists no words")) } else { Ok(list) }
}

fn from_lines(path: &Path, text: &[u8]) -> Result<Vocabulary> {
    let table = Table::new(path, text);
    // There are counts if most lines have one, so that a word such as 1,000 is not split.
    let has_counts = |separator| table.mostly(|line| word_and_count(line, separator).is_some());
    let separator = if has_counts(b' ') { Some(b' ') } else { SEPARATORS.into_iter().find(|&byte| has_counts(byte)) };
    let expected = if separator.is_some() { "one word and its count" } else { "one word" };

    let mut list = Vocabulary::default();
    for &line in &table.lines {
        let entry = match separator {
            Some(separator) => word_and_count(line, separator),
            None => Some((line.text.trim_ascii().to_vec(), u64::MAX)),
        };
        if entry.is_none() && list.words.is_empty() {
            table.warn_of_heading(line.number, line.text, "count");
            continue;
        }
        // An item may have spaces, and then a tab stands before its count.
        let has_tab = separator == Some(b' ') && line.count(b'\t') == 1;
        let is_gap = |byte: &u8| byte.is_ascii_whitespace() && !(has_tab && *byte == b' ');
        let is_one_word = |(word, _): &(Vec<u8>, u64)| !word.iter().any(is_gap);
        let (word, count) = entry.filter(is_one_word).ok_or_else(|| table.unexpected(line, expected))?;
        list.words.push(&word);
        list.counts.push(count);
    }
    Ok(list)
}

/// The count is what follows the last separator, since a token may hold quotes and commas. A space stands for a tab too.
fn word_and_count(line: Line, separator: u8) -> Option<(Vec<u8>, u64)> {
    let parse = |count: &[u8]| std::str::from_utf8(count.trim_ascii()).ok()?.parse().ok();
    let text = line.text.trim_ascii();
    // A spreadsheet may quote every cell.
    if text.starts_with(b"\"") && text.ends_with(b"\"") {
        let cells = SEPARATORS.map(|byte| line.cells(&small::separator(byte)));
        return cells.into_iter().find_map(|cells| match &cells[..] {
            [word, count] => Some((word.clone(), parse(count)?)),
            _ => None,
        });
    }
    let last = text.iter().rposition(|&byte| byte == separator || (separator, byte) == (b' ', b'\t'))?;
    Some((text[..last].trim_ascii_end().to_vec(), parse(&text[last + 1..])?))
}

/// The words to train, with their counts in the corpus, where `all` are the corpus's own.
///
/// A saved list keeps its order. An earlier model keeps all its words, and new ones join them
/// in the order of their total counts.
pub fn choose(
    all: &Vocabulary,
    listed: Option<&Vocabulary>,
    earlier: Option<&Vocabulary>,
    Config { settings, .. }: &Config,
) -> Result<Vocabulary> {
    let offered = listed.unwrap_or(all);
    let mut chosen = match earlier {
        None => offered.limited(settings, settings.min_count)?,
        Some(earlier) => {
            let new = offered
                .entries()
                .filter(|&(word, count)| count >= settings.min_count && earlier.words.find(word).is_none());
            let mut entries: Vec<_> = earlier
                .entries()
                .chain(new.map(|(word, _)| (word, 0)))
                .map(|(word, before)| (word, before.saturating_add(all.count_of(word))))
                .collect();
            // Stable, so that the words of a vector file, which has no counts, keep their order.
            let place = |word: &[u8]| listed.and_then(|listed| listed.words.find(word)).unwrap_or(usize::MAX);
            entries.sort_by_cached_key(|&(word, count)| (place(word), Reverse(count)));
            Vocabulary::listed(&entries).limited(settings, 0)?
        }
    };
    if listed.is_none() && earlier.is_some_and(|earlier| earlier.words.kind == all.words.kind) {
        chosen.words.kind = all.words.kind;
    }
    chosen.counts = chosen.words.iter().map(|word| all.count_of(word)).collect();
    if chosen.counts.iter().all(|&count| count == 0) {
        return Err(Error::Data(
            "no word of the vocabulary occurs in the corpus; check vocab, min-count, lowercase and tokenizer".into(),
        ));
    }
    Ok(chosen)
}
