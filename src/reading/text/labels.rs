//! The labels in a cell, and labels that are spelt nearly alike.

use std::cmp::Reverse;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use crate::basics::error::{Error, Result, quote};
use crate::basics::frame::{BETWEEN_ELEMENTS, CellKind};
use crate::basics::words::{Words, without_zero_decimals};
use crate::config::{Config, Input, TwinLabels};
use crate::reading::table::{Row, is_missing};

/// What stands between a text's labels. No label holds it.
pub const BETWEEN_LABELS: u8 = b'\n';
/// What people put between labels.
const SEPARATORS: &[u8] = b",;|";

/// Those in a row's cell, with [`BETWEEN_LABELS`] between them.
pub fn of_cell(row: &Row, at: usize, input: &Input) -> Result<Vec<u8>> {
    let (cell, missing) = (&row.cells[at], input.missing.as_deref());
    if Row::is_absent(cell, missing) {
        return Ok(Vec::new());
    }
    if row.kinds[at] == CellKind::Untyped && missing.is_none() && is_missing(cell) {
        let (quoted, name) = (quote(cell), String::from_utf8_lossy(cell));
        return Err(row.error(format!(
            "{quoted} may be a label or stand for none, so choose: --missing none learns it, and --missing '{name}' leaves such rows out"
        )));
    }
    let cell = String::from_utf8_lossy(cell);
    let parts = elements_as_written(&cell).unwrap_or_else(|| {
        let cell = if input.label_separator.is_some() { without_brackets(&cell) } else { &cell };
        let parts = cell.split(['\r', '\n', BETWEEN_ELEMENTS.into()]);
        let parts = parts.flat_map(|part| part.split(input.label_separator.as_deref().unwrap_or("\n")));
        parts.map(String::from).collect()
    });
    let labels = parts.iter().flat_map(|part| part.split(input.label_prefix())).map(|label| label.trim().as_bytes());
    Ok(labels.collect::<Vec<_>>().join(&BETWEEN_LABELS))
}

/// The elements of `['a', 'b']`, as a list, a tuple, a set or an array gets into a CSV file.
fn elements_as_written(cell: &str) -> Option<Vec<String>> {
    const ELEMENT: &str = r#"'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|(-?[0-9][0-9.]*)"#;
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let list = format!(r"^[\[({{]\s*(?:(?:{ELEMENT})[,\s]*)*[\])}}]$");
        [&list, ELEMENT, r#"\\(['"\\])"#].map(|pattern| Regex::new(pattern).expect("the pattern is fixed"))
    });
    if !cell.starts_with(['[', '(', '{']) {
        return None;
    }
    let [list, element, escape] = &*PATTERNS;
    // `(1)` and `[0, 5)` are names.
    let is_list = list.is_match(cell) && (cell.contains(['\'', '"']) || cell.starts_with('[') && cell.ends_with(']'));
    let text = |found: regex::Captures| match serde_json::from_str::<String>(&found[0]) {
        Ok(as_json) => as_json,
        Err(_) => escape.replace_all(found.extract::<1>().1[0], "$1").into_owned(),
    };
    is_list.then(|| element.captures_iter(cell).map(text).collect())
}

/// Spark writes a list as `[a, b]`, and PostgreSQL as `{a,b}`.
fn without_brackets(cell: &str) -> &str {
    let within = |(open, close)| cell.strip_prefix(open)?.strip_suffix(close);
    [('[', ']'), ('{', '}')].into_iter().find_map(within).unwrap_or(cell)
}

/// Whether every spelling is a label of its own.
pub fn are_exact(config: &Config) -> bool {
    config.provenance.is_verbatim || config.input.twin_labels == Some(TwinLabels::Keep)
}

/// Without what surely makes no other label: a separator at its end, and a whole number's decimals.
fn plain(label: &[u8]) -> &[u8] {
    let end = label.iter().rposition(|byte| !SEPARATORS.contains(byte)).map_or(label.len(), |last| last + 1);
    without_zero_decimals(&label[..end])
}

/// What twins have in common.
pub fn folded(label: &[u8]) -> String {
    String::from_utf8_lossy(plain(label)).to_lowercase()
}

/// The one spelling of each label, or a refusal where two may or may not be one. `counts` are a corpus's labels. Those of
/// `earlier`, a model that is continued, stay as they are.
pub fn spellings<'a>(
    counts: &HashMap<&'a [u8], u64>,
    earlier: &'a Words,
    input: &Input,
) -> Result<HashMap<&'a [u8], &'a [u8]>> {
    let mut new: Vec<&[u8]> = counts.keys().copied().filter(|label| earlier.find(label).is_none()).collect();
    new.sort_by_key(|label| (label.len(), Reverse(counts[label]), *label));
    let mut kept: HashMap<String, &[u8]> = earlier.iter().map(|label| (folded(label), label)).collect();
    let mut spellings: HashMap<&[u8], &[u8]> = earlier.iter().map(|label| (label, label)).collect();
    for label in new {
        let twin = *kept.entry(folded(label)).or_insert(label);
        let (own, other) = (quote(label), quote(twin));
        // pandas writes True where JSON has true.
        let is_same = plain(twin) == plain(label) || ["true", "false"].contains(&folded(label).as_str());
        if !is_same && input.twin_labels.is_none() {
            return Err(Error::Data(format!(
                "the labels {other} and {own} differ only in letter case, so choose: --twin-labels merge makes them one, and --twin-labels keep learns both"
            )));
        }
        let name = String::from_utf8_lossy(plain(label));
        let inner = without_brackets(&name);
        let is_known = |part: &str| {
            let part = folded(part.trim().as_bytes());
            [format!("[{part}]"), format!("{{{part}}}"), part].iter().any(|own| kept.contains_key(own))
        };
        let is_list = |&&separator: &&u8| {
            let separator = char::from(separator);
            inner.contains(separator) && inner.split(separator).all(is_known)
        };
        if let Some(&separator) = SEPARATORS.iter().find(is_list).filter(|_| input.label.is_some()) {
            let separator = char::from(separator);
            return Err(Error::Data(format!(
                "the label {own} is made of other labels, so choose: --label-separator '{separator}' cuts it apart, and --twin-labels keep learns it whole"
            )));
        }
        if twin != label {
            tracing::info!("the label {own} is taken as {other}; --twin-labels keep learns both");
        }
        spellings.insert(label, twin);
    }
    Ok(spellings)
}
