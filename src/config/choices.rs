//! The choices that only some models have.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;

/// Which events are held out.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum HoldOutBy {
    /// The latest period of all users; without one that many users span, the last items of some
    Time,
    /// The last item of that share of the sequences
    LastItem,
}

/// How a word is predicted.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum Objective {
    /// Against negative samples that neighbouring words share
    #[value(alias = "ns")]
    NegativeSampling,
    /// Against negative samples of each pair's own, as published; slower
    Textbook,
    /// By its path in a Huffman tree
    #[value(alias = "hs")]
    HierarchicalSoftmax,
    /// Against every word or label, for up to 100,000 of them
    Softmax,
    /// For a classifier: each label by itself, so that a text may have any number
    #[value(alias = "ova")]
    OneVsAll,
}

impl Objective {
    /// Whether every input is scored against every row of C.
    pub(crate) fn scores_all(self) -> bool {
        matches!(self, Self::Softmax | Self::OneVsAll)
    }
}

/// The vectors that stand for a model's words.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum WordVectors {
    /// W
    Target,
    /// C
    Context,
    /// W + C
    Sum,
    /// W plus the centred C, made as long as W
    Blend,
}

/// What a document is.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum DocumentKind {
    /// A line, or a record of JSON Lines
    Line,
    /// The lines between blank ones
    Paragraph,
    /// A file
    File,
    /// A line that starts with its id and a tab
    Tagged,
    /// A <DOC> of a TREC collection, with its <DOCNO> as its id
    Trec,
}

/// What a count becomes.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum Weighting {
    /// 1
    #[value(alias = "one-hot")]
    Binary,
    /// Itself: a bag of words
    Count,
    /// log10(count + 1)
    Tf,
    /// log10(count + 1) × log10(documents / those with the word)
    #[value(alias = "tf-idf")]
    Tfidf,
    /// As scikit-learn's TfidfVectorizer: count × (ln((documents + 1) / (those + 1)) + 1), documents at length 1
    TfidfSklearn,
    /// For search only: Okapi BM25, with k1 1.5 and b 0.75
    Bm25,
    /// Pointwise mutual information in bits
    Pmi,
    /// The same, where it is positive
    Ppmi,
}

/// What a context at distance d counts for.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum DistanceWeight {
    /// 1
    Flat,
    /// 1/d, as in GloVe
    Harmonic,
    /// (window + 1 − d) / window, as word2vec's random radius gives on average
    Linear,
}

/// The lengths of a word's character n-grams. As text: `3-6`, or `none`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Subwords(pub(crate) Option<(u32, u32)>);

impl Subwords {
    pub(crate) const EXPECTED: &str = "lengths from 1 to 20, such as 3-6, or none";
}

impl FromStr for Subwords {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self(None));
        }
        let (min, max) = text.split_once('-').unwrap_or((text, text));
        match (min.trim().parse(), max.trim().parse()) {
            (Ok(min), Ok(max)) if 1 <= min && min <= max && max <= 20 => Ok(Self(Some((min, max)))),
            _ => Err(format!("expected {}", Self::EXPECTED)),
        }
    }
}

impl fmt::Display for Subwords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some((min, max)) => write!(f, "{min}-{max}"),
            None => f.write_str("none"),
        }
    }
}
