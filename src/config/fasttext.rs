//! The flags of fastText's `supervised`, `skipgram` and `cbow`, for the command line and for Python.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::Method;
use crate::basics::error::{Error, Result};

/// Each flag, its config key, and fastText's default for a classifier and for words. With `None` the flag does nothing,
/// as in fastText, and with an empty default firth's own holds.
const SETTINGS: [(&str, &str, [Option<&str>; 2]); 16] = [
    ("input", "corpus", [Some(""), Some("")]),
    ("lr", "learning-rate", [Some("0.1"), Some("0.05")]),
    ("dim", "dim", [Some("100"), Some("100")]),
    ("ws", "window", [None, Some("5")]),
    ("epoch", "epochs", [Some("5"), Some("5")]),
    ("minCount", "min-count", [Some("1"), Some("5")]),
    ("minCountLabel", "min-label-count", [Some(""), None]),
    ("neg", "negatives", [Some("5"), Some("5")]),
    ("wordNgrams", "word-ngrams", [Some("1"), Some("1")]),
    ("loss", "objective", [Some("softmax"), Some("ns")]),
    ("bucket", "buckets", [Some("2000000"), Some("2000000")]),
    ("t", "sample", [None, Some("0.0001")]),
    ("label", "label-prefix", [Some(""), None]),
    ("pretrainedVectors", "start-from", [Some(""), Some("")]),
    ("seed", "seed", [Some("0"), Some("0")]),
    ("device", "device", [Some(""), Some("")]),
];
const KEYS_OF_TEXT: [&str; 5] = ["corpus", "objective", "label-prefix", "start-from", "device"];
/// The first three are read below. The rate falls at every step, and the caller shows the progress.
const OTHER_FLAGS: [&str; 5] = ["minn", "maxn", "thread", "lrUpdateRate", "verbose"];
const FLAGS_OF_QUANTIZE: [&str; 5] = ["cutoff", "retrain", "qnorm", "qout", "dsub"];

/// What firth does in place of `quantize`.
pub const INSTEAD_OF_QUANTIZE: &str =
    "firth writes no .ftz; for a small model, use `firth export MODEL -o SMALL.firth --format firth-pq`";

/// The config keys for some flags, which have no dashes.
pub fn keys(model: Method, flags: &BTreeMap<&str, &str>) -> Result<Map<String, Value>> {
    flags.keys().try_for_each(|flag| check_known(flag))?;
    let parse = |flag: &str, text: &str| match (text.parse::<u64>(), text.parse::<f64>()) {
        (Ok(whole), _) => Ok(json!(whole)),
        (_, Ok(number)) if ["lr", "t"].contains(&flag) && number.is_finite() => Ok(json!(number)),
        _ => Err(Error::Setting(format!("-{flag} cannot be {text:?}"))),
    };
    let number = |flag: &str, default: &str| {
        parse(flag, flags.get(flag).unwrap_or(&default)).map(|value| value.as_u64().unwrap_or_default())
    };
    let (own_rule, [min, max], column) = match model.has_labels() {
        true => (json!({ "model": model, "weighting": "count", "label-smoothing": 0 }), ["0", "0"], 0),
        false => (json!({ "model": model, "noise-exponent": 0.5 }), ["3", "6"], 1),
    };
    let mut keys = super::entries(&own_rule);
    for (flag, key, defaults) in SETTINGS {
        let text = defaults[column].map_or("", |default| flags.get(flag).unwrap_or(&default));
        if !text.is_empty() {
            keys.insert(key.into(), if KEYS_OF_TEXT.contains(&key) { json!(text) } else { parse(flag, text)? });
        }
    }
    if !model.has_labels() && keys["word-ngrams"] != 1 {
        return Err(Error::Setting(
            "-wordNgrams above 1 is not supported; fastText uses it only in classifiers".into(),
        ));
    }
    let (min, max) = (number("minn", min)?.max(1), number("maxn", max)?);
    let has_subwords = min <= max && keys["buckets"] != 0;
    keys.insert("subwords".into(), json!(if has_subwords { format!("{min}-{max}") } else { "none".into() }));
    if !has_subwords && keys["word-ngrams"] == 1 {
        keys.remove("buckets");
    }
    // Scripts name more threads than most machines have, which would only slow them.
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
    keys.insert("threads".into(), json!(number("thread", "12")?.min(cores)));
    Ok(keys)
}

/// Every flag, with fastText's default for a classifier or for words if it has one.
pub fn usage(model: Method) -> String {
    let shown = |&(flag, _, defaults): &(&str, &str, [Option<&str>; 2])| {
        Some(format!("  -{flag} {}\n", defaults[usize::from(!model.has_labels())]?))
    };
    let others = OTHER_FLAGS.iter().chain(&["output", "saveOutput"]).map(|flag| format!("  -{flag}\n"));
    SETTINGS.iter().filter_map(shown).chain(others).collect()
}

fn check_known(flag: &str) -> Result<()> {
    let known = || SETTINGS.iter().map(|(name, ..)| *name).chain(OTHER_FLAGS);
    let problem = if known().any(|name| name == flag) {
        return Ok(());
    } else if flag.starts_with("autotune") {
        "firth has no autotune; `firth sweep` tries a grid of settings and ranks them on held-out texts".into()
    } else if FLAGS_OF_QUANTIZE.contains(&flag) {
        INSTEAD_OF_QUANTIZE.into()
    } else {
        format!("the flags are -{}", known().collect::<Vec<_>>().join(" -"))
    };
    Err(Error::Setting(format!("-{flag} is not supported: {problem}")))
}
