//! The methods, and the choices that only some of them have.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;

/// A way of learning vectors.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum Method {
    /// Predict each context from its word
    #[value(alias = "skip-gram", alias = "sg")]
    Skipgram,
    /// Predict each word from the mean of its contexts
    Cbow,
    /// Doc2Vec: predict each word from its document
    #[value(alias = "doc2vec", alias = "dbow")]
    PvDbow,
    /// Doc2Vec: predict each word from its document and its contexts
    #[value(alias = "dm")]
    PvDm,
    /// Predict each word from the mean of the rest of its line
    Sent2vec,
    /// Fit the logarithms of co-occurrence counts
    Glove,
    /// A truncated SVD of the PPMI matrix
    Svd,
    /// A truncated SVD of the term-document matrix
    Lsa,
    /// Sparse: positive pointwise mutual information between words
    Ppmi,
    /// Sparse: co-occurrence counts between words
    #[value(alias = "co-occurrence")]
    Cooccurrence,
    /// Sparse: words against documents
    TermDocument,
}

impl Method {
    /// Whether it trains on tiles.
    pub(crate) fn predicts(self) -> bool {
        matches!(self, Self::Skipgram | Self::Cbow | Self::PvDbow | Self::PvDm | Self::Sent2vec)
    }

    pub(crate) fn takes_subwords(self) -> bool {
        matches!(self, Self::Skipgram | Self::Cbow)
    }

    /// Whether it learns about documents as well as words.
    pub fn has_documents(self) -> bool {
        matches!(self, Self::PvDbow | Self::PvDm | Self::Lsa | Self::TermDocument)
    }

    /// Whether its model is a sparse matrix, whose width is not `dim`.
    pub fn is_sparse(self) -> bool {
        matches!(self, Self::Ppmi | Self::Cooccurrence | Self::TermDocument)
    }
}

/// How a word is predicted.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum Objective {
    /// Against noise words that neighbouring tokens share
    #[value(alias = "ns")]
    NegativeSampling,
    /// Against noise words of each pair's own, as published; slower
    Textbook,
    /// By its path in a Huffman tree
    #[value(alias = "hs")]
    HierarchicalSoftmax,
    /// Against every word, for up to 100,000 of them
    Softmax,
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

impl FromStr for Subwords {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self(None));
        }
        let (min, max) = text.split_once('-').unwrap_or((text, text));
        match (min.trim().parse(), max.trim().parse()) {
            (Ok(min), Ok(max)) if 1 <= min && min <= max && max <= 20 => Ok(Self(Some((min, max)))),
            _ => Err("expected lengths from 1 to 20, such as 3-6, or none".into()),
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
