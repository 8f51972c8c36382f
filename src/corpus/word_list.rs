//! Vocabularies that do not come from the corpus alone: saved lists, and those of earlier models.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::Path;

use super::Vocabulary;
use crate::error::quote;
use crate::settings::Settings;
use crate::text::Spelling;
use crate::{Error, Result, files};

pub fn write<'a>(mut entries: impl Iterator<Item = (&'a [u8], u64)>, out: &mut dyn Write) -> io::Result<()> {
    entries.try_for_each(|(word, count)| out.write_all(word).and_then(|()| writeln!(out, "\t{count}")))
}

/// A word on each line, alone or before its count. A word without a count passes any min-count.
pub fn read(path: &Path, spelling: Spelling) -> Result<Vocabulary> {
    let text = files::read_decoded(path, "a word list", 4096)?;
    // A spreadsheet may quote every cell.
    let unquote = |line: &[u8]| {
        let separator =
            b"\t;,".iter().find(|&&separator| line.windows(3).any(|seen| seen == [b'"', separator, b'"']))?;
        line.starts_with(b"\"").then(|| files::cells(line, *separator).join(&b'\t'))
    };
    let lines: Vec<_> =
        files::lines(&text).map(|(at, line)| (at, unquote(line).map_or(Cow::Borrowed(line), Cow::Owned))).collect();
    let lines: Vec<(u64, &[u8])> = lines.iter().map(|(at, line)| (*at, &**line)).collect();
    let counted = |line: &'_ [u8], separators: &[u8]| {
        let at = line.iter().rposition(|byte| separators.contains(byte))?;
        Some((
            line[..at].trim_ascii_end().len(),
            std::str::from_utf8(line[at + 1..].trim_ascii()).ok()?.parse::<u64>().ok()?,
        ))
    };
    // Counts are there if most lines have one, so that a word such as 1,000 is not split.
    let separators = [&b"\t "[..], b",", b";"].into_iter().find(|separators| {
        2 * lines.iter().filter(|(_, line)| counted(line, separators).is_some()).count() > lines.len()
    });
    let titles = separators
        .map_or(0, |separators| lines.iter().take_while(|(_, line)| counted(line, separators).is_none()).count());

    for (at, line) in &lines[..titles] {
        tracing::warn!("{}, line {at}: {} has no count, so it is taken as a heading", path.display(), quote(line));
    }

    let mut entries = Vec::new();
    let mut seen = foldhash::HashSet::default();
    for &(at, line) in &lines[titles..] {
        let wrong = || {
            Error::at_line(
                path,
                at,
                format!(
                    "expected one word{}, but found {}",
                    if separators.is_some() { " and its count" } else { "" },
                    quote(line)
                ),
            )
        };
        let (len, count) = separators
            .map_or(Some((line.len(), u64::MAX)), |separators| counted(line, separators))
            .ok_or_else(wrong)?;
        if line[..len].iter().any(u8::is_ascii_whitespace) {
            return Err(wrong());
        }
        let word = spelling.token(&line[..len]);
        if seen.insert(word.clone()) {
            entries.push((word, count));
        }
    }
    if entries.is_empty() {
        return Err(Error::format(path, "it lists no words"));
    }
    Ok(Vocabulary::listed(&entries.iter().map(|(word, count)| (&**word, *count)).collect::<Vec<_>>()))
}

/// The words to train, with their counts in the corpus, where `all` are the corpus's own.
///
/// A saved list keeps its order. An earlier model keeps all its words, and new ones join them
/// in the order of their total counts.
pub fn choose(
    all: &Vocabulary,
    listed: Option<&Vocabulary>,
    earlier: Option<&Vocabulary>,
    settings: &Settings,
) -> Result<Vocabulary> {
    let offered = listed.unwrap_or(all);
    let mut chosen = match earlier {
        None => offered.limited(settings, |_, count| count >= settings.min_count)?,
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
            Vocabulary::listed(&entries).limited(settings, |_, _| true)?
        }
    };
    chosen.counts = chosen.words.iter().map(|word| all.count_of(word)).collect();
    if chosen.counts.iter().all(|&count| count == 0) {
        return Err(Error::Data(
            "no word of the vocabulary occurs in the corpus; check vocab, min-count, lowercase and tokenizer".into(),
        ));
    }
    Ok(chosen)
}
