//! Every model, described once. The rest of firth asks a model's [`Description`]. Only presets, position weights, the
//! quick ways of filling batches for skip-gram and CBOW, and other tools' names for models, go by name.
//!
//! To add a model, give it a variant of [`Method`] and an arm in [`Method::description`]. If it predicts
//! in a new way, write that as a function like those in [`examples`].

pub mod examples;

use clap::ValueEnum;

use super::{DistanceWeight, Weighting, WordVectors};
use examples::{Example, Reach};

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
    /// Predict each text's labels from the mean of its words and n-grams, as fastText does
    #[value(alias = "supervised")]
    Classifier,
}

impl Method {
    pub(crate) fn description(self) -> Description {
        match self {
            Self::Skipgram => Description::predicting(Prediction {
                takes_subwords: true,
                ..Prediction::new(InputKind::Word, examples::word_predicts_contexts)
            }),
            Self::Cbow => Description::predicting(Prediction {
                takes_subwords: true,
                ..Prediction::new(InputKind::Mean, examples::contexts_predict_word)
            }),
            Self::PvDbow => Description {
                reads: Reads::Documents,
                // It trains no rows of W for words.
                word_vectors: WordVectors::Context,
                ..Description::predicting(Prediction {
                    window: WindowRule::None,
                    ..Prediction::new(InputKind::Document, examples::document_predicts_word)
                })
            },
            Self::PvDm => Description {
                reads: Reads::Documents,
                ..Description::predicting(Prediction::new(InputKind::Mean, examples::contexts_predict_word))
            },
            Self::Sent2vec => Description {
                // Each row takes only its share of a gradient, so the rate is higher than the others'.
                rate: DefaultRate::RaisedInShortRuns(0.2),
                ..Description::predicting(Prediction {
                    window: WindowRule::WholeLine,
                    gradient: Gradient::Shared,
                    subsampled: Subsampled::PredictedWords,
                    ..Prediction::new(InputKind::Mean, examples::contexts_predict_word)
                })
            },
            Self::Glove => Description {
                distance_weight: DistanceWeight::Harmonic,
                word_vectors: WordVectors::Sum,
                ..Description::counting(Reads::Lines, Weighting::Count, Learning::FitCounts)
            },
            Self::Svd => Description {
                sample: 1e-4,
                distance_weight: DistanceWeight::Linear,
                ..Description::counting(Reads::Lines, Weighting::Ppmi, Learning::Factorise)
            },
            Self::Lsa => Description::counting(Reads::Documents, Weighting::Tfidf, Learning::Factorise),
            Self::Ppmi => Description::counting(Reads::Lines, Weighting::Ppmi, Learning::KeepSparse),
            Self::Cooccurrence => Description::counting(Reads::Lines, Weighting::Count, Learning::KeepSparse),
            Self::TermDocument => Description::counting(Reads::Documents, Weighting::Tfidf, Learning::KeepSparse),
            Self::Classifier => Description {
                reads: Reads::LabelledTexts,
                sample: 0.0,
                rate: DefaultRate::Fixed(2.0),
                ..Description::predicting(Prediction {
                    window: WindowRule::None,
                    gradient: Gradient::Shared,
                    takes_subwords: true,
                    ..Prediction::new(InputKind::Text, examples::text_predicts_labels)
                })
            },
        }
    }

    /// Whether it learns the labels of texts.
    pub fn has_labels(self) -> bool {
        self.description().reads == Reads::LabelledTexts
    }

    /// Whether it learns about documents as well as words.
    pub fn has_documents(self) -> bool {
        self.description().reads == Reads::Documents
    }

    /// Whether its model is a sparse matrix, whose width is not `dim`.
    pub fn is_sparse(self) -> bool {
        matches!(self.description().learning, Learning::KeepSparse)
    }

    pub(crate) fn prediction(self) -> Option<Prediction> {
        match self.description().learning {
            Learning::Predict(prediction) => Some(prediction),
            Learning::FitCounts | Learning::Factorise | Learning::KeepSparse => None,
        }
    }

    pub(crate) fn predicts(self) -> bool {
        self.prediction().is_some()
    }

    /// Whether it trains in steps, and so can use a GPU and save checkpoints.
    pub(crate) fn takes_steps(self) -> bool {
        match self.description().learning {
            Learning::Predict(_) | Learning::FitCounts => true,
            Learning::Factorise | Learning::KeepSparse => false,
        }
    }

    pub(crate) fn takes_subwords(self) -> bool {
        self.prediction().is_some_and(|prediction| prediction.takes_subwords)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Description {
    pub reads: Reads,
    pub learning: Learning,
    /// The defaults of the settings that have these names.
    pub word_vectors: WordVectors,
    pub sample: f64,
    pub rate: DefaultRate,
    pub weighting: Weighting,
    pub distance_weight: DistanceWeight,
}

impl Description {
    /// Frequent words are dropped before windows form, so a token's neighbours are the *kept* ones.
    fn predicting(prediction: Prediction) -> Self {
        Self { sample: 1e-4, ..Self::counting(Reads::Lines, Weighting::Count, Learning::Predict(prediction)) }
    }

    fn counting(reads: Reads, weighting: Weighting, learning: Learning) -> Self {
        Self {
            reads,
            learning,
            word_vectors: WordVectors::Target,
            sample: 0.0,
            rate: DefaultRate::Fixed(0.05),
            weighting,
            distance_weight: DistanceWeight::Flat,
        }
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Reads {
    /// Sentences. A model that counts sets words against the words in their windows.
    Lines,
    /// Sentences within documents. Each document has a row of W, or a column of the counts.
    Documents,
    /// Texts with labels. Each label has a row of C.
    LabelledTexts,
}

#[derive(Clone, Copy, Debug)]
pub enum Learning {
    /// Steps on tiles.
    Predict(Prediction),
    /// GloVe's steps on counts.
    FitCounts,
    /// A truncated SVD of weighted counts.
    Factorise,
    /// The weighted counts are the model.
    KeepSparse,
}

#[derive(Clone, Copy, Debug)]
pub enum DefaultRate {
    Fixed(f64),
    /// This much in a run of 100 million tokens or more. A shorter run would hardly leave its start,
    /// and the best rate falls about as the square root of the run's length.
    RaisedInShortRuns(f64),
}

/// How a predictive model fills tiles.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub input: InputKind,
    /// What it learns from one kept token, given that token's window.
    pub example: fn(Reach) -> Example,
    pub window: WindowRule,
    pub gradient: Gradient,
    pub subsampled: Subsampled,
    pub takes_subwords: bool,
}

impl Prediction {
    fn new(input: InputKind, example: fn(Reach) -> Example) -> Self {
        Self {
            input,
            example,
            window: WindowRule::AsSet,
            gradient: Gradient::Whole,
            subsampled: Subsampled::AllTokens,
            takes_subwords: false,
        }
    }
}

/// The rows of W that make an input.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum InputKind {
    /// The token's own row. With subwords, the mean of that and its n-grams' rows.
    Word,
    /// The row of the token's document.
    Document,
    /// The mean of the rows of the example's input tokens, and of the document's row if the model reads documents.
    Mean,
    /// The mean of all rows of a labelled text: those of its words, its subwords and its word n-grams.
    Text,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum WindowRule {
    /// By `window` and `window-kind`.
    AsSet,
    WholeLine,
    /// An example reaches no other token.
    None,
}

/// What each row of a mean takes of the mean's gradient.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Gradient {
    /// All of it, as in word2vec and fastText.
    #[default]
    Whole,
    /// Its share, which is the true gradient.
    Shared,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Subsampled {
    /// Dropped tokens leave before windows form.
    AllTokens,
    /// Every token stays in the windows, but a dropped one gives no example.
    PredictedWords,
}
