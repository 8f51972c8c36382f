//! The settings as a model file stores them. Flags and their defaults may change, and this may not.

use serde::{Deserialize, Serialize};

use crate::config::{
    DistanceWeight, DocumentKind, Gap, Method, Objective, PhraseScore, Precision, Settings, Subwords, Tokenizer,
    Weighting, WindowKind, WordVectors,
};

/// Declares each stored key once, with what it means where a file lacks it.
macro_rules! stored_settings {
    ($($(#[$rule:meta])* $key:ident: $kind:ty = $default:expr,)*) => {
        #[derive(Deserialize, Serialize)]
        #[serde(default, rename_all = "kebab-case")]
        pub struct StoredSettings {
            $($(#[$rule])* $key: $kind,)*
        }

        impl Default for StoredSettings {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }

        impl From<&Settings> for StoredSettings {
            fn from(settings: &Settings) -> Self {
                let settings = settings.clone();
                Self { $($key: settings.$key,)* }
            }
        }

        // A new setting does not compile until it has a line below.
        impl From<StoredSettings> for Settings {
            fn from(stored: StoredSettings) -> Self {
                Self { $($key: stored.$key,)* }
            }
        }
    };
}

// The order is that of the file, and of the digests in the names of a sweep's models.
stored_settings! {
    model: Method = Method::Skipgram,
    objective: Objective = Objective::NegativeSampling,
    subwords: Subwords = Subwords(None),
    buckets: u32 = 2_000_000,
    documents: DocumentKind = DocumentKind::Line,
    dim: usize = 100,
    window: usize = 5,
    window_kind: WindowKind = WindowKind::Dynamic,
    noise_exponent: f64 = 0.75,
    negatives: usize = 5,
    epochs: u32 = 5,
    tokenizer: Tokenizer = Tokenizer::Whitespace,
    lowercase: bool = false,
    phrases: u32 = 0,
    phrase_score: PhraseScore = PhraseScore::Word2phrase,
    phrase_threshold: Option<f64> = None,
    min_count: u64 = 5,
    max_vocab: Option<usize> = None,
    sample: Option<f64> = None,
    learning_rate: Option<f64> = None,
    batch_size: Option<usize> = None,
    shared_negatives: Option<usize> = None,
    damping: bool = true,
    weighting: Option<Weighting> = None,
    distance_weight: Option<DistanceWeight> = None,
    context_smoothing: f64 = 0.75,
    shift: f64 = 1.0,
    singular_exponent: f64 = 0.5,
    drop_top: usize = 0,
    x_max: f64 = 100.0,
    precision: Precision = Precision::F32,
    seed: u64 = 1,
    // Later keys are left out at their defaults, so that older runs keep their bytes and digests.
    #[serde(skip_serializing_if = "is::<0, _>")]
    offsets: f64 = 0.0,
    #[serde(skip_serializing_if = "is::<0, _>")]
    row_rates: f64 = 0.0,
    #[serde(skip_serializing_if = "is::<1, _>")]
    start_width: f64 = 1.0,
    #[serde(skip_serializing_if = "Option::is_none")]
    word_vectors: Option<WordVectors> = None,
    #[serde(skip_serializing_if = "is::<0, _>")]
    final_rate: f64 = 0.0,
    #[serde(skip_serializing_if = "Option::is_none")]
    token_pattern: Option<String> = None,
    #[serde(skip_serializing_if = "is_off")]
    strip_markup: bool = false,
    #[serde(skip_serializing_if = "is_off")]
    phrase_breaks: bool = false,
    #[serde(skip_serializing_if = "Option::is_none")]
    connectors: Option<String> = None,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_gap: Option<Gap> = None,
    #[serde(skip_serializing_if = "is::<0, _>")]
    hold_out: f64 = 0.0,
    #[serde(skip_serializing_if = "is_off")]
    graph: bool = false,
    #[serde(skip_serializing_if = "is_off")]
    directed: bool = false,
    #[serde(skip_serializing_if = "is_off")]
    weighted: bool = false,
    #[serde(skip_serializing_if = "is::<10, _>")]
    walks: u32 = 10,
    #[serde(skip_serializing_if = "is::<80, _>")]
    walk_length: u32 = 80,
    #[serde(skip_serializing_if = "is::<1, _>")]
    p: f64 = 1.0,
    #[serde(skip_serializing_if = "is::<1, _>")]
    q: f64 = 1.0,
    #[serde(skip_serializing_if = "is_one")]
    word_ngrams: usize = 1,
    #[serde(skip_serializing_if = "is_one")]
    min_label_count: u64 = 1,
}

fn is<const NUMBER: u8, T: Copy + Into<f64>>(&value: &T) -> bool {
    value.into() == f64::from(NUMBER)
}

fn is_one<T: From<u8> + PartialEq>(number: &T) -> bool {
    *number == T::from(1)
}

fn is_off(&switch: &bool) -> bool {
    !switch
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If a default of today's flags changes, this must go on passing as it stands.
    #[test]
    fn a_key_that_a_version_1_file_lacks_has_version_1_s_default() {
        let read = |json: &str| Settings::from(serde_json::from_str::<StoredSettings>(json).unwrap());
        assert_eq!(
            serde_json::to_string(&StoredSettings::from(&read("{}"))).unwrap(),
            concat!(
                r#"{"model":"skipgram","objective":"negative-sampling","subwords":"none","buckets":2000000,"#,
                r#""documents":"line","dim":100,"window":5,"window-kind":"dynamic","noise-exponent":0.75,"#,
                r#""negatives":5,"epochs":5,"tokenizer":"whitespace","lowercase":false,"phrases":0,"#,
                r#""phrase-score":"word2phrase","phrase-threshold":null,"min-count":5,"max-vocab":null,"#,
                r#""sample":null,"learning-rate":null,"batch-size":null,"shared-negatives":null,"damping":true,"#,
                r#""weighting":null,"distance-weight":null,"context-smoothing":0.75,"shift":1.0,"#,
                r#""singular-exponent":0.5,"drop-top":0,"x-max":100.0,"precision":"f32","seed":1}"#
            )
        );
        // A null is left to the model, as it was then.
        for (model, expected) in [
            ("skipgram", "0.0001 0.05 16 count flat"),
            ("cbow", "0.0001 0.05 16 count flat"),
            ("pv-dbow", "0.0001 0.05 16 count flat"),
            ("pv-dm", "0.0001 0.05 16 count flat"),
            ("sent2vec", "0.0001 0.2 16 count flat"),
            ("glove", "0 0.05 16 count harmonic"),
            ("svd", "0.0001 0.05 16 ppmi linear"),
            ("lsa", "0 0.05 16 tfidf flat"),
            ("ppmi", "0 0.05 16 ppmi flat"),
            ("cooccurrence", "0 0.05 16 count flat"),
            ("term-document", "0 0.05 16 tfidf flat"),
        ] {
            let own = read(&format!(r#"{{"model":"{model}"}}"#)).resolve();
            let found = format!(
                "{} {} {} {} {}",
                own.sample, own.rate, own.shared_negatives, own.weighting, own.distance_weight
            );
            assert_eq!(found, expected, "{model}");
        }
    }
}
