//! The types of settings that are not plain numbers.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use bytesize::ByteSize;
use clap::ValueEnum;
use fearless_simd::Level;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::{
    DistanceWeight, DocumentKind, Gap, Header, HoldOutBy, Method, Objective, Precision, Preset, Quoting, Separator,
    Subwords, TwinLabels, Weighting, WordVectors,
};
use crate::basics::error::Error;
use crate::basics::simd;

fn as_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Lets a setting be read from and written to a config file as the text of its flag.
macro_rules! stored_as_text {
    ($($kind:ty),*) => {$(
        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                as_text(Value::deserialize(deserializer)?).parse().map_err(de::Error::custom)
            }
        }
    )*};
}

/// Gives a list of choices the spelling of its flag everywhere, in any letter case.
macro_rules! choices {
    ($($kind:ty),*) => {$(
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
            }
        }

        impl FromStr for $kind {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                <Self as ValueEnum>::from_str(text, true).map_err(|_| {
                    let names: Vec<String> = Self::value_variants().iter().map(Self::to_string).collect();
                    format!("expected one of {}", names.join(", "))
                })
            }
        }

        stored_as_text!($kind);
    )*};
}

choices!(Precision, InstructionSet, Tokenizer, PhraseScore, WindowKind, Header, Quoting, TwinLabels);
choices!(Method, Objective, DocumentKind, Weighting, DistanceWeight, WordVectors, Preset, HoldOutBy);
stored_as_text!(Size, Subwords, Gap, Separator);

/// How a line is split into tokens.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum Tokenizer {
    /// Runs of bytes between ASCII white space
    #[default]
    Whitespace,
    /// Unicode words in NFC, without punctuation: for raw prose
    Words,
    /// The same, with Chinese, Japanese, Thai, Lao, Khmer and Burmese cut into words by dictionaries
    Segmented,
    /// As words, with Chinese cut by jieba, which knows more of its words than segmented does
    Chinese,
    /// Runs of letters and digits in NFC, and each other sign by itself: for classifiers
    Punctuation,
}

/// How a pair of neighbouring words is judged as a phrase.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum PhraseScore {
    /// (count of the pair − min-count) × tokens / (count of one × count of the other)
    #[value(name = "word2phrase")]
    Word2phrase,
    /// Normalised pointwise mutual information, from -1 to 1
    Npmi,
}

/// Which neighbours are a token's contexts. None cross the end of a line.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum WindowKind {
    /// A random radius up to the window, as in word2vec
    Dynamic,
    /// The whole window
    Fixed,
    /// The whole line, as for baskets; lines may have up to 4096 tokens
    Line,
    /// The whole window, with each pair weighted by its chance under dynamic; models other than skip-gram take dynamic
    Weighted,
    /// For cbow: the whole window, with each dim of a context weighted by its distance and its side
    Positional,
}

/// The CPU's vector instructions.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum InstructionSet {
    /// The best that the processor has
    Auto,
    /// AVX-512, from Ice Lake and Zen 4 on
    Avx512,
    /// AVX2 with FMA
    Avx2,
    /// Arm's NEON
    Neon,
    /// What every processor of this architecture has
    Portable,
}

impl InstructionSet {
    /// Fails if this processor lacks it.
    pub(crate) fn level(self) -> crate::basics::error::Result<Level> {
        let best = Level::new();
        let found = match self {
            Self::Auto => Some(best),
            Self::Portable => Some(Level::baseline()),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => best.as_avx512().map(Level::Avx512),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => best.as_avx2().map(Level::Avx2),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => Some(best),
            _ => None,
        };
        let best = simd::name(best);
        found.ok_or_else(|| {
            Error::Setting(format!("this processor lacks the instructions that simd asks for; its best are {best}"))
        })
    }
}

/// Where to train.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Device {
    /// A hardware GPU that fits the model, else the CPU.
    Auto,
    /// The CPU.
    Cpu,
    /// The best adapter, even a software one.
    Gpu,
    /// The adapter at this place in [`devices`](crate::devices()).
    Index(usize),
    /// The first adapter whose name holds this text, in any letter case.
    Name(String),
    /// A replica on each of these, which may repeat.
    Several(Vec<Device>),
}

impl Device {
    pub(crate) const EXPECTED: &str = "auto, cpu, gpu, an index, a name, or a list such as 0,1";

    /// The device of each replica.
    pub(crate) fn entries(&self) -> &[Self] {
        match self {
            Self::Several(entries) => entries,
            one => std::slice::from_ref(one),
        }
    }

    fn parse_one(text: &str) -> Self {
        match text.trim().to_lowercase().as_str() {
            "auto" => Self::Auto,
            "cpu" => Self::Cpu,
            "gpu" => Self::Gpu,
            other => other.parse().map_or_else(|_| Self::Name(text.trim().into()), Self::Index),
        }
    }
}

impl FromStr for Device {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err(format!("expected {}", Self::EXPECTED));
        }
        let entries: Vec<Self> = text.split(',').map(Self::parse_one).collect();
        // An adapter's name may hold a comma, so a list has no names.
        let is_list = entries.len() > 1 && !entries.iter().any(|entry| matches!(entry, Self::Name(_)));
        Ok(if is_list { Self::Several(entries) } else { Self::parse_one(text) })
    }
}

impl Serialize for Device {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// From the text of its flag, or from a list such as `[0, 1]`.
impl<'de> Deserialize<'de> for Device {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(deserializer)? {
            Value::Array(entries) => entries.into_iter().map(as_text).collect::<Vec<_>>().join(","),
            one => as_text(one),
        };
        text.parse().map_err(de::Error::custom)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Gpu => f.write_str("gpu"),
            Self::Index(index) => write!(f, "{index}"),
            Self::Name(name) => f.write_str(name),
            Self::Several(entries) => f.write_str(&entries.iter().map(Self::to_string).collect::<Vec<_>>().join(",")),
        }
    }
}

/// An amount of memory in bytes. As text it needs a unit: `8GB`, `512MiB`.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Size(pub u64);

impl Size {
    pub(crate) const EXPECTED: &str = "a size with its unit, such as 8GB or 512MiB";

    /// Rounded for people to read.
    pub(crate) fn rounded(bytes: u64) -> impl fmt::Display {
        ByteSize(bytes).display().si()
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A bare 8 is more likely gigabytes than bytes, so it is not guessed at.
        match text.trim().parse::<ByteSize>() {
            Ok(size) if text.contains(char::is_alphabetic) => Ok(Self(size.0)),
            _ => Err(format!("expected {}", Self::EXPECTED)),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1_000_000_000, "GB"), (1 << 30, "GiB"), (1_000_000, "MB"), (1 << 20, "MiB")];
        let (unit, name) = units.into_iter().find(|(unit, _)| self.0.is_multiple_of(*unit)).unwrap_or((1, "B"));
        write!(f, "{}{name}", self.0 / unit)
    }
}

/// Reads `"a"` as `["a"]`.
pub fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    let list = match Value::deserialize(deserializer)? {
        list @ Value::Array(_) => list,
        one => Value::Array(vec![one]),
    };
    serde_json::from_value(list).map_err(|_| de::Error::custom("expected a path or a list of paths"))
}
