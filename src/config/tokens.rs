//! How a text is cut into tokens. Every command that takes text for a model goes by the model's.

use clap::Args;
use serde::{Deserialize, Serialize};

use super::outputs::is_model;
use super::{Config, Switch, Tokenizer};
use crate::basics::error::{Error, Result};

/// The settings that make tokens of a text.
#[derive(Args, Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Tokenising {
    /// How a line is split into tokens [default: for raw prose words, or in a classifier punctuation; a segmenter for text without spaces; else whitespace]
    #[arg(long, value_enum, ignore_case = true, default_value = "whitespace", hide_default_value = true)]
    pub tokenizer: Tokenizer,

    /// Take the matches of this regular expression as tokens; a tokenizer, if one is named, splits the text between them
    #[arg(long, value_name = "REGEX")]
    pub token_pattern: Option<String>,

    /// Leave out HTML and XML tags, such as WikiExtractor's, and wiki templates [default: where raw text has tags]
    #[arg(long, switch = (), default_value = "false")]
    pub strip_markup: bool,

    /// Put every token in lower case [default: only in a classifier of raw prose]
    #[arg(long, switch = (), default_value = "false")]
    pub lowercase: bool,
}

impl Tokenising {
    /// Fails if this build cannot split text so.
    pub(crate) fn check_built(&self) -> Result<()> {
        if matches!(self.tokenizer, Tokenizer::Segmented | Tokenizer::Chinese) && !cfg!(feature = "segmenters") {
            return Err(Error::needs_feature(format!("the tokenizer {}", self.tokenizer), "segmenters"));
        }
        Ok(())
    }

    /// Whether tokens are anything but what stands between white space.
    pub(crate) fn has_tokenizer(&self) -> bool {
        self.tokenizer != Tokenizer::Whitespace || self.token_pattern.is_some()
    }

    /// With `lower`'s choice wherever this has the default.
    pub(crate) fn over(&self, lower: &Self) -> Self {
        Self {
            tokenizer: if self.tokenizer == Tokenizer::Whitespace { lower.tokenizer } else { self.tokenizer },
            token_pattern: self.token_pattern.clone().or(lower.token_pattern.clone()),
            strip_markup: self.strip_markup || lower.strip_markup,
            lowercase: self.lowercase || lower.lowercase,
        }
    }
}

impl Config {
    /// Whether the corpus decides the tokenizer.
    pub(crate) fn leaves_tokenizer_open(&self) -> bool {
        self.may_be_raw_text() && !self.settings.tokens.has_tokenizer() && !self.provenance.named.contains("tokenizer")
    }

    pub(crate) fn leaves_markup_open(&self) -> bool {
        self.may_be_raw_text() && !self.settings.tokens.strip_markup && !self.provenance.named.contains("strip-markup")
    }

    /// A model of firth's or fastText's that is continued keeps its tokens.
    fn may_be_raw_text(&self) -> bool {
        let continues_model = self.provenance.inherits("dim") || self.start_from.as_deref().is_some_and(is_model);
        !self.provenance.is_verbatim && !continues_model && self.count_matrix.is_none() && !self.reads_sequences()
    }
}
