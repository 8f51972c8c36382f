//! How a table is written, as one value.

use std::fmt;

use super::cells::Cells;
use crate::config::{Quoting, Separator};

#[derive(Clone)]
pub struct Dialect {
    pub separator: Separator,
    /// `None` until the first quote, wherever it stands, has the reader look for what quotes mean.
    pub quoting: Option<Quoting>,
    /// The names of the columns, and their line.
    pub header: Option<(Vec<Vec<u8>>, u64)>,
    pub comments: Comments,
    pub width: Width,
    /// The columns in which the first rows have only numbers.
    pub numeric: Vec<usize>,
    /// Edge lists have comments far more often than other tables.
    pub is_of_graph: bool,
}

#[derive(Clone, PartialEq)]
pub enum Comments {
    None,
    /// Every line that starts with this.
    Marked(String),
    /// Lines that start with `#` or `%`, unless they are rows.
    Usual,
}

/// Spreadsheets add empty cells to rows, so a row may be longer than its table.
#[derive(Clone, Copy, PartialEq)]
pub struct Width {
    pub least: usize,
    pub most: usize,
}

impl Width {
    pub const ANY: Self = Self { least: 1, most: usize::MAX };

    pub fn fits(self, cells: &Cells) -> bool {
        cells.len() >= self.least && (cells.len() <= self.most || cells.filled() <= self.most)
    }
}

impl Comments {
    pub fn given(mark: Option<&str>) -> Self {
        match mark.map(str::trim) {
            None => Self::Usual,
            Some(mark) if mark.is_empty() || mark.eq_ignore_ascii_case("none") => Self::None,
            Some(mark) => Self::Marked(mark.into()),
        }
    }

    /// What follows the mark, if a text starts with one.
    pub fn after_mark<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let text = &text[text.iter().take_while(|&&byte| byte == b' ').count()..];
        match self {
            Self::None => None,
            Self::Marked(mark) => text.strip_prefix(mark.as_bytes()),
            Self::Usual => text.strip_prefix(b"#").or(text.strip_prefix(b"%")),
        }
    }
}

impl Dialect {
    /// Whether a line with a comment's mark is a row all the same, as one that starts with a hashtag is.
    pub fn is_row(&self, after_mark: &[u8], cells: &Cells) -> bool {
        let is_spaced = after_mark.iter().find(|&&byte| byte != b'#').is_none_or(|byte| b" \r\n".contains(byte));
        let is_odd = has_text_in(cells, &self.numeric);
        let reads_as_comment = match self.is_of_graph {
            true => is_spaced || is_odd,
            false => is_spaced && (is_odd || self.separator == Separator::Whitespace),
        };
        self.comments == Comments::Usual && self.width.fits(cells) && !reads_as_comment
    }

    /// Whether a row repeats the header, as in files that were joined, and if so whether in the same order.
    /// A header of numbers, or of one name, cannot be told from a row.
    pub fn repeats_header(&self, cells: &Cells) -> Option<Order> {
        let (names, _) = self.header.as_ref()?;
        let is_word = |name: &Vec<u8>| name.iter().any(|byte| !byte.is_ascii_digit());
        let is_repeat = names.iter().any(|name| name == cells.get(0))
            && names.iter().all(|name| cells.iter().any(|cell| cell == name))
            && cells.filled() == names.len()
            && names.len() > 1
            && names.iter().any(is_word);
        if is_repeat && names.iter().enumerate().all(|(at, name)| cells.get(at) == name) {
            return Some(Order::Same);
        }
        // The edge `v u` may follow the header `u v`.
        (is_repeat && !self.is_of_graph).then_some(Order::Other)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Same,
    Other,
}

/// In the words of the flags that overrule it.
impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "separator {}, quoting {}, ", shown(&self.separator), self.quoting.unwrap_or(Quoting::Double))?;
        match &self.header {
            Some((_, line)) => write!(f, "header yes (line {line}), ")?,
            None => write!(f, "header no, ")?,
        }
        match &self.comments {
            Comments::None => write!(f, "comment none"),
            Comments::Marked(mark) => write!(f, "comment '{mark}'"),
            Comments::Usual => write!(f, "comment '#' or '%' unless a row"),
        }
    }
}

/// As a shell takes it.
pub fn shown(separator: &Separator) -> String {
    let name = separator.to_string();
    if name.bytes().all(|byte| byte.is_ascii_alphabetic()) { name } else { format!("'{name}'") }
}

/// How programs write a missing value.
pub fn is_missing(cell: &[u8]) -> bool {
    matches!(cell, b"" | b"NA" | b"NaN" | b"nan" | b"NaT" | b"NULL" | b"null" | b"<NA>" | b"\\N")
}

/// A number, or a date or time in digits.
pub fn is_numeric(cell: &[u8]) -> bool {
    let is_number = std::str::from_utf8(cell).is_ok_and(|text| text.parse().is_ok_and(f64::is_finite));
    let is_date = cell.first().is_some_and(u8::is_ascii_digit)
        && cell.iter().all(|byte| byte.is_ascii_digit() || b"-/:.,+ TZ".contains(byte));
    is_number || is_date
}

pub fn is_text(cell: &[u8]) -> bool {
    !is_missing(cell) && !is_numeric(cell)
}

pub fn has_text_in(cells: &Cells, columns: &[usize]) -> bool {
    columns.iter().any(|&column| is_text(cells.get(column)))
}
