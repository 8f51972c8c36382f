//! The flags of fastText's `supervised`, for the command line and for Python.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::basics::error::{Error, Result};

/// Each flag, its config key, and fastText's default.
const SETTINGS: [(&str, &str, Option<&str>); 14] = [
    ("input", "corpus", None),
    ("lr", "learning-rate", Some("0.1")),
    ("dim", "dim", Some("100")),
    ("epoch", "epochs", Some("5")),
    ("minCount", "min-count", Some("1")),
    ("minCountLabel", "min-label-count", None),
    ("neg", "negatives", None),
    ("wordNgrams", "word-ngrams", Some("1")),
    ("loss", "objective", Some("softmax")),
    ("bucket", "buckets", Some("2000000")),
    ("label", "label-prefix", None),
    ("pretrainedVectors", "start-from", None),
    ("seed", "seed", Some("0")),
    ("device", "device", None),
];
const KEYS_OF_TEXT: [&str; 5] = ["corpus", "objective", "label-prefix", "start-from", "device"];
/// The first three are read below. The others do nothing to a classifier in fastText either, or only to its display.
const OTHER_FLAGS: [&str; 7] = ["minn", "maxn", "thread", "ws", "t", "lrUpdateRate", "verbose"];
const FLAGS_OF_QUANTIZE: [&str; 5] = ["cutoff", "retrain", "qnorm", "qout", "dsub"];

/// What firth does in place of `quantize`.
pub const INSTEAD_OF_QUANTIZE: &str =
    "firth writes no .ftz; for a small model, use `firth export MODEL -o SMALL.firth --format firth-pq`";

/// The config keys for some flags, which have no dashes.
pub fn supervised(flags: &BTreeMap<&str, &str>) -> Result<Map<String, Value>> {
    flags.keys().try_for_each(|flag| check_known(flag))?;
    let parse = |flag: &str, text: &str| match (text.parse::<u64>(), text.parse::<f64>()) {
        (Ok(whole), _) => Ok(json!(whole)),
        (_, Ok(number)) if flag == "lr" && number.is_finite() => Ok(json!(number)),
        _ => Err(Error::Setting(format!("-{flag} cannot be {text:?}"))),
    };
    let number = |flag: &str, default: &str| {
        parse(flag, flags.get(flag).unwrap_or(&default)).map(|value| value.as_u64().unwrap_or_default())
    };
    let mut keys = Map::from_iter([("model".to_owned(), json!("classifier"))]);
    for (flag, key, default) in SETTINGS {
        if let Some(text) = flags.get(flag).copied().or(default).filter(|text| !text.is_empty()) {
            keys.insert(key.into(), if KEYS_OF_TEXT.contains(&key) { json!(text) } else { parse(flag, text)? });
        }
    }
    let (min, max) = (number("minn", "0")?.max(1), number("maxn", "0")?);
    keys.insert("subwords".into(), json!(if min <= max { format!("{min}-{max}") } else { "none".into() }));
    if keys["buckets"] == 0 && min > max && keys["word-ngrams"] == 1 {
        keys.remove("buckets");
    }
    // Scripts name more threads than most machines have, which would only slow them.
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
    keys.insert("threads".into(), json!(number("thread", "12")?.min(cores)));
    Ok(keys)
}

fn check_known(flag: &str) -> Result<()> {
    let known = || SETTINGS.iter().map(|(own, ..)| *own).chain(OTHER_FLAGS);
    let problem = if known().any(|own| own == flag) {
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
