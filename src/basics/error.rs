//! The one error type.

use std::io;
use std::path::{Path, PathBuf};

/// A result whose error is [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Everything that can go wrong. Each message is one sentence that names its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused to read or write a file.
    #[error("cannot {action} {}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was being done, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// A file does not hold what it should.
    #[error("{}{}: {problem}", path.display(), line.map(|n| format!(", line {n}")).unwrap_or_default())]
    #[non_exhaustive]
    Format {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1, where the file has lines.
        line: Option<u64>,
        /// What is wrong, and what would be accepted.
        problem: String,
    },
    /// A setting or argument is unknown, out of range, or at odds with another.
    #[error("{0}")]
    Setting(String),
    /// The data is well formed, but the job cannot be done with it.
    #[error("{0}")]
    Data(String),
    /// A query names a word that the model lacks.
    #[error("{} is not in the vocabulary{}", quote(word), did_you_mean(&near.find()))]
    #[non_exhaustive]
    UnknownWord {
        /// The word asked for.
        word: String,
        /// Known words with a similar spelling.
        near: Spellings,
    },
    /// There is no such device, or it failed.
    #[error("{0}")]
    Device(String),
    /// The model does not fit in the device's memory.
    #[error("{0}")]
    TooBig(String),
    /// The loss ran away, so training stopped and no model was saved.
    #[error("{0}")]
    Diverged(String),
    /// The progress callback asked to stop.
    #[error("{0}")]
    Interrupted(String),
}

impl Error {
    /// For `map_err`: names the action and the path of a failed system call.
    #[doc(hidden)]
    pub fn io<'a>(action: &'static str, path: &'a Path) -> impl Fn(io::Error) -> Self + Copy + 'a {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    /// The same kind of error, with more to say.
    pub(crate) fn with_advice(mut self, advice: &str) -> Self {
        match &mut self {
            Self::Io { source, .. } => *source = io::Error::new(source.kind(), format!("{source}; {advice}")),
            Self::Format { problem: text, .. }
            | Self::Setting(text)
            | Self::Data(text)
            | Self::Device(text)
            | Self::TooBig(text) => *text = format!("{text}; {advice}"),
            Self::UnknownWord { .. } | Self::Diverged(_) | Self::Interrupted(_) => {}
        }
        self
    }

    /// For a part that this build has left out.
    pub(crate) fn needs_feature(what: impl std::fmt::Display, feature: &str) -> Self {
        Self::Setting(format!("{what} needs the feature {feature}, and this firth was built without it"))
    }

    pub(crate) fn format(path: &Path, problem: impl Into<String>) -> Self {
        Self::Format { path: path.to_owned(), line: None, problem: problem.into() }
    }

    pub(crate) fn at_line(path: &Path, line: u64, problem: impl Into<String>) -> Self {
        Self::Format { path: path.to_owned(), line: Some(line), problem: problem.into() }
    }
}

/// Finding them scans a vocabulary, so that waits until someone asks.
pub struct Spellings(pub(crate) Box<dyn Fn() -> Vec<String> + Send + Sync>);

impl Spellings {
    /// The closest first.
    pub fn find(&self) -> Vec<String> {
        self.0()
    }
}

impl std::fmt::Debug for Spellings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.find().fmt(f)
    }
}

fn did_you_mean(near: &[String]) -> String {
    if near.is_empty() {
        return String::new();
    }
    let quoted: Vec<String> = near.iter().map(quote).collect();
    format!("; did you mean {}?", quoted.join(", "))
}

/// A user's bytes, quoted and cut short, for a message.
#[doc(hidden)]
pub fn quote(text: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 60;
    let text = text.as_ref();
    let start = String::from_utf8_lossy(&text[..text.len().min(4 * (SHOWN + 1))]);
    let shown: String = start.chars().take(SHOWN).collect();
    // `{:?}` would escape the vowels and tone marks of Thai or Hindi too.
    let escaped = shown.escape_debug().to_string().replace("\\'", "'");
    format!("\"{escaped}\"{}", if shown.len() < start.len() { "..." } else { "" })
}

/// Each of some texts, as [`quote`] gives it.
pub(crate) fn quote_all(texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    format!("[{}]", texts.into_iter().map(quote).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quotation_keeps_marks_and_whole_letters_and_escapes_what_is_invisible() {
        assert_eq!(quote("น้ำ हिंदी l'e\u{301}"), "\"น้ำ हिंदी l'e\u{301}\"");
        assert_eq!(quote("a\t\"\\'\u{1b}\u{200b}"), r#""a\t\"\\'\u{1b}\u{200b}""#);
        assert_eq!(quote("字".repeat(61)), format!("\"{}\"...", "字".repeat(60)));
    }
}
