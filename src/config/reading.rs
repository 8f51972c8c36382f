//! Options for reading a corpus. A field that is added here is a flag of every command that reads one, a config key and
//! an argument in Python. Caches, sweeps, ranks and model files heed it too.

use std::fmt;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::{SEQUENCES, Switch, TABLES};

/// What overrules firth's own reading of a table. What is `None` is found from each file.
#[derive(Args, Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct ReadingOptions {
    /// What stands between cells, such as ';' or '::'; tab, space, or whitespace for runs of both [default: as the file shows]
    #[arg(long, value_name = "TEXT", help_heading = TABLES)]
    pub separator: Option<Separator>,

    /// Whether the first row names the columns [default: as the file shows]
    #[arg(long, value_enum, ignore_case = true, value_name = "ANSWER", help_heading = TABLES)]
    pub header: Option<Header>,

    /// Skip the lines that start with this, or none [default: lines that start with # or % and are no rows]
    #[arg(long, value_name = "MARK", help_heading = TABLES)]
    pub comment: Option<String>,

    /// What quotes mean [default: double, unless a file without commas or semicolons as separators shows none]
    #[arg(long, value_enum, ignore_case = true, value_name = "KIND", help_heading = TABLES)]
    pub quoting: Option<Quoting>,

    /// The lines of titles above the table [default: as the file shows]
    #[arg(long, value_name = "N", help_heading = TABLES)]
    pub skip_lines: Option<u32>,

    /// Use rows with more or fewer cells than the table has; the cells that they lack are empty
    #[arg(long, switch = (), help_heading = TABLES)]
    pub ragged: bool,

    /// What stands for a missing value, beside an empty cell: a list such as NA,?, or none [default: for events NA, NULL and the like]
    #[arg(long, value_name = "LIST", help_heading = SEQUENCES)]
    pub missing: Option<String>,

    /// Read a graph as adjacency lists: on each line, a node and then its neighbours
    #[arg(long, switch = (), help_heading = SEQUENCES)]
    pub adjacency: bool,

    /// Keep an edge's two ends apart, as left:NAME and right:NAME [default: as KONECT or Matrix Market says]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(hide_possible_values = true, help_heading = SEQUENCES)]
    pub bipartite: Option<bool>,
}

impl ReadingOptions {
    /// Whether any is given that says how a table's text is cut.
    pub(crate) fn has_dialect(&self) -> bool {
        self.separator.is_some()
            || self.header.is_some()
            || self.comment.is_some()
            || self.quoting.is_some()
            || self.skip_lines.is_some()
            || self.ragged
    }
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
        matches!(self, Self::Text(own) if own == text)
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
        Ok(Self::Text(named.map_or(text, |(_, own)| own).into()))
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
