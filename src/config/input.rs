//! Where in its files a corpus's records are. A field that is added here is a flag of every command that reads records, a
//! config key and an argument in Python. It is part of a cache's key, and a model stores it.

use std::fmt;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::{LABEL_PREFIX, LABELS, SEQUENCES, Switch};

const READING: &str = "Reading";

/// How files are read. What is `None` is left to the next in this order: a config file, a model, the file's content.
#[derive(Args, Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Input {
    /// The files' encoding, such as windows-1252 [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME", help_heading = READING)]
    pub encoding: Option<String>,

    /// Read plain lines of text, whatever they look like and whatever a model was trained on
    #[arg(long, switch = (), help_heading = READING)]
    pub lines: Option<bool>,

    /// Read CSV, TSV, JSON Lines or Parquet, and take the text or the item from the column with this name or number; for a graph, SOURCE,TARGET[,WEIGHT]
    #[arg(long, value_name = "NAME", help_heading = READING)]
    pub column: Option<String>,

    /// The same, for files that must be JSON Lines
    #[arg(long, value_name = "NAME", help_heading = READING)]
    pub json_field: Option<String>,

    /// Name each text by this column, and not by its number
    #[arg(long, value_name = "NAME", help_heading = READING)]
    pub id_field: Option<String>,

    /// What stands between cells, such as ';' or '::'; tab, space, or whitespace for runs of both [default: as the file shows]
    #[arg(long, value_name = "TEXT", help_heading = READING)]
    pub separator: Option<Separator>,

    /// Whether the first row names the columns [default: as the file shows]
    #[arg(long, value_enum, ignore_case = true, value_name = "ANSWER", help_heading = READING)]
    pub header: Option<Header>,

    /// Skip the rows that start with this, or none [default: lines that start with # or % and are no rows]
    #[arg(long, value_name = "MARK", help_heading = READING)]
    pub comment: Option<String>,

    /// What quotes mean [default: double, unless a file without commas or semicolons as separators shows none]
    #[arg(long, value_enum, ignore_case = true, value_name = "KIND", help_heading = READING)]
    pub quoting: Option<Quoting>,

    /// The lines of titles above the table [default: as the file shows]
    #[arg(long, value_name = "N", help_heading = READING)]
    pub skip_lines: Option<u32>,

    /// Use rows with more or fewer cells than the table has; the cells that they lack are empty
    #[arg(long, switch = (), help_heading = READING)]
    pub ragged: Option<bool>,

    /// The column with the user, basket or playlist, whose items form a sequence; this brings defaults that suit items
    #[arg(long, value_name = "NAME", help_heading = SEQUENCES)]
    pub group_by: Option<String>,

    /// Order each sequence by this column of numbers or dates [default: the order of the rows]
    #[arg(long, value_name = "NAME", help_heading = SEQUENCES)]
    pub order_by: Option<String>,

    /// How order-by spells its dates, such as '%d/%m/%Y %H:%M' [default: the year first, or the month by name]
    #[arg(long, value_name = "FORMAT", help_heading = SEQUENCES)]
    pub date_format: Option<String>,

    /// What stands for a missing item, node or label, beside an empty cell: a list such as NA,?, or none [default: for events NA, NULL and the like]
    #[arg(long, value_name = "LIST", help_heading = SEQUENCES)]
    pub missing: Option<String>,

    /// Read a graph as adjacency lists: on each line, a node and then its neighbours
    #[arg(long, switch = (), help_heading = SEQUENCES)]
    pub adjacency: Option<bool>,

    /// Keep an edge's two ends apart, as left:NAME and right:NAME [default: as KONECT or Matrix Market says]
    #[arg(long, switch = (), help_heading = SEQUENCES)]
    pub bipartite: Option<bool>,

    /// Take each text's labels from this column
    #[arg(long, value_name = "NAME", help_heading = LABELS)]
    pub label: Option<String>,

    /// What stands between several labels in one cell, such as '|'
    #[arg(long, value_name = "TEXT", help_heading = LABELS)]
    pub label_separator: Option<String>,

    /// What the labels among a line's words start with [default: __label__]
    #[arg(long, value_name = "TEXT", help_heading = LABELS)]
    pub label_prefix: Option<String>,

    /// What becomes of labels, items or nodes that are spelt nearly alike [default: 0 and 0.0 are one; the labels Billing and billing are refused]
    #[arg(long, value_enum, ignore_case = true, value_name = "CHOICE", help_heading = LABELS)]
    pub twin_labels: Option<TwinLabels>,
}

impl Input {
    /// With `lower`'s choices where this makes none, as far as they suit it.
    pub fn over(&self, lower: &Self) -> Self {
        let mut lower = lower.clone();
        if self.lines == Some(true) {
            lower = Self { label_prefix: lower.label_prefix, twin_labels: lower.twin_labels, ..Self::default() };
        } else if self.field().is_some() {
            lower = Self { lines: None, column: None, json_field: None, ..lower };
        }
        let upper = self.clone();
        Self {
            encoding: upper.encoding.or(lower.encoding),
            lines: upper.lines.or(lower.lines),
            column: upper.column.or(lower.column),
            json_field: upper.json_field.or(lower.json_field),
            id_field: upper.id_field.or(lower.id_field),
            separator: upper.separator.or(lower.separator),
            header: upper.header.or(lower.header),
            comment: upper.comment.or(lower.comment),
            quoting: upper.quoting.or(lower.quoting),
            skip_lines: upper.skip_lines.or(lower.skip_lines),
            ragged: upper.ragged.or(lower.ragged),
            group_by: upper.group_by.or(lower.group_by),
            order_by: upper.order_by.or(lower.order_by),
            date_format: upper.date_format.or(lower.date_format),
            missing: upper.missing.or(lower.missing),
            adjacency: upper.adjacency.or(lower.adjacency),
            bipartite: upper.bipartite.or(lower.bipartite),
            label: upper.label.or(lower.label),
            label_separator: upper.label_separator.or(lower.label_separator),
            label_prefix: upper.label_prefix.or(lower.label_prefix),
            twin_labels: upper.twin_labels.or(lower.twin_labels),
        }
    }

    /// The column or field that has the text, the item or the edge.
    pub fn field(&self) -> Option<&str> {
        self.column.as_deref().or(self.json_field.as_deref())
    }

    /// What is set, as the flags that set it.
    pub fn flags(&self) -> Vec<String> {
        let set = super::entries(self).into_iter().filter(|(_, value)| !value.is_null());
        set.map(|(key, value)| format!("--{key}={value}")).collect()
    }

    pub(crate) fn label_prefix(&self) -> &str {
        self.label_prefix.as_deref().unwrap_or(LABEL_PREFIX)
    }

    pub(crate) fn is_adjacency(&self) -> bool {
        self.adjacency == Some(true)
    }

    /// Whether any is given that says how a table's text is cut.
    pub(crate) fn has_dialect(&self) -> bool {
        self.separator.is_some()
            || self.header.is_some()
            || self.comment.is_some()
            || self.quoting.is_some()
            || self.skip_lines.is_some()
            || self.ragged == Some(true)
    }
}

/// What becomes of labels that are spelt nearly alike.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum TwinLabels {
    /// Letter case makes no difference either
    Merge,
    /// Every spelling is a label of its own
    Keep,
}

/// What stands between the cells of a table.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Separator {
    /// This very text, which is not empty.
    Text(String),
    /// Any run of spaces and tabs.
    Whitespace,
}

impl Separator {
    pub(crate) const EXPECTED: &str =
        "text without quotes or line ends, such as ';' or '::', or tab, space or whitespace";
    const NAMES: [(&str, &str); 7] =
        [("tab", "\t"), ("\\t", "\t"), ("space", " "), ("comma", ","), ("semicolon", ";"), ("bar", "|"), ("pipe", "|")];

    pub(crate) fn is(&self, text: &str) -> bool {
        matches!(self, Self::Text(held) if held == text)
    }
}

impl FromStr for Separator {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The second is how pandas spells it.
        if text.eq_ignore_ascii_case("whitespace") || text == "\\s+" {
            return Ok(Self::Whitespace);
        }
        if text.is_empty() || text.contains(['"', '\r', '\n']) {
            return Err(format!("expected {}", Self::EXPECTED));
        }
        let named = Self::NAMES.iter().find(|(name, _)| text.eq_ignore_ascii_case(name));
        Ok(Self::Text(named.map_or(text, |(_, spelt)| spelt).into()))
    }
}

impl fmt::Display for Separator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Whitespace => "whitespace",
            Self::Text(text) if text == "\t" => "tab",
            Self::Text(text) if text == " " => "space",
            Self::Text(text) => text,
        })
    }
}

/// Whether a table's first row names its columns.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum Header {
    #[allow(missing_docs, reason = "it would be shown as help")]
    #[value(alias = "true")]
    Yes,
    #[allow(missing_docs, reason = "it would be shown as help")]
    #[value(alias = "false")]
    No,
}

/// What quotes mean in a table.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum Quoting {
    /// As in CSV: a cell in quotes may hold separators and line ends, and "" in it is one quote
    #[value(aliases = ["yes", "true", "csv"])]
    Double,
    /// The same, but \" is a quote and \\ a backslash, as Spark writes
    Backslash,
    /// As double, but text may follow the closing quote, as pandas allows
    Loose,
    /// Quotes are text, and each line is a row
    #[value(aliases = ["no", "false"])]
    None,
}
