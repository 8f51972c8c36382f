//! What ranks must have in common before they train together.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::checkpoint::Checkpoint;
use crate::basics::error::Result;
use crate::basics::ranks::{Facts, Ranks};
use crate::config::Config;
use crate::reading::source::Source;

/// Before the corpus is read.
pub fn check_config(ranks: Ranks, config: &Config) -> Result<()> {
    if ranks.count == 1 {
        return Ok(());
    }
    // By itself, since another version may have other settings.
    ranks.agree(&Facts::from([("firth's version".into(), env!("CARGO_PKG_VERSION").into())]))?;

    let run = &config.run;
    let how_to_run = json!({
        "reproducible": run.reproducible,
        "merge-every": run.merge_every,
        "resume": run.resume,
        "the sample for a small corpus": config.settings_for(1, usize::MAX).sample,
        "the rate for a small corpus": config.settings_for(1, usize::MAX).learning_rate,
        "the use of cache": run.cache.is_some(),
        "the use of vocab": config.vocab.is_some(),
        "the use of start-from": config.start_from.is_some(),
    });
    let mut facts = Facts::new();
    for values in [json!(config.settings.with_model_defaults()), json!(config.input), how_to_run] {
        let shown = |value: &Value| if value.is_null() { "not set".into() } else { value.to_string() };
        facts.extend(values.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), shown(value))));
    }
    for (number, source) in (1..).zip(Source::of(config)?) {
        facts.insert(format!("the corpus's file {number}"), source.fingerprint()?);
    }
    ranks.agree(&facts)
}

/// `inputs` has the digests of what was read.
pub fn check_start(ranks: Ranks, inputs: &BTreeMap<String, u32>, resumed: Option<&Checkpoint>) -> Result<()> {
    let mut facts: Facts =
        inputs.iter().map(|(key, digest)| (format!("the digest of {key}"), format!("{digest:08x}"))).collect();
    facts.extend(
        resumed.map(|found| {
            ("the checkpoint, which every rank must see,".into(), format!("at step {}", found.state.steps))
        }),
    );
    ranks.agree(&facts)
}
