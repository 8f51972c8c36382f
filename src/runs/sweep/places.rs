//! Where each run of a sweep keeps its files.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::config::{Config, Precision};
use crate::embeddings::model::Model;
use crate::reading::corpus;
use crate::runs::{checkpoints, train};

/// The digest in the names makes a changed setting or corpus a new run, so that it replaces no other model.
pub fn name(run: &str, config: &mut Config, folder: &Path) -> Result<()> {
    let corpus = config.count_matrix.as_deref().map_or_else(|| corpus::key(config), files::stamp)?;
    let frozen = config.freeze.as_deref().map(files::stamp).transpose()?;
    let all = json!([run, config.settings.with_model_defaults(), config.run.reproducible, corpus, frozen]);
    let digest = crc32fast::hash(all.to_string().as_bytes());
    let safe: String =
        run.chars().map(|c| if c.is_ascii_alphanumeric() || "=.-".contains(c) { c } else { '_' }).take(150).collect();
    let safe = if safe.is_empty() { "run" } else { &safe };
    set_output(config, folder.join(format!("{safe}-{digest:08x}.firth")));
    config.run.cache.get_or_insert_with(|| folder.join(format!("corpus-{corpus}.cache")));
    config.run.resume = true;
    config.run.restart = false;
    Ok(())
}

fn set_output(config: &mut Config, output: PathBuf) {
    config.run.metrics = Some(output.with_extension("jsonl"));
    config.output = Some(output);
}

/// Gives each run that has no file yet one whose name has its values, if that stores its settings and its corpus.
pub fn find_earlier<'a>(runs: impl Iterator<Item = &'a mut Config>, folder: &Path) -> Result<()> {
    let entries = folder.read_dir().map_err(Error::io("list", folder))?;
    let mut stored: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    stored.sort();
    let values_in = |path: &Path| Some(format!("_{}_", path.file_name()?.to_str()?.rsplit_once('-')?.0));
    for config in runs {
        let output = config.output.clone().unwrap_or_default();
        if output.exists() || checkpoints::path_for(&output).is_some_and(|path| path.exists()) {
            continue;
        }
        // A flag may have fixed a key that the name has too.
        let wanted = values_in(&output).unwrap_or_default();
        let has_values = |name: String| {
            wanted.split('_').filter(|part| part.contains('=')).all(|part| name.contains(&format!("_{part}_")))
        };
        for path in stored.iter().filter(|path| values_in(path).is_some_and(has_values)) {
            let Ok(model) = Model::open(path) else { continue };
            if has_settings(&model, config) && model.training().inputs == train::inputs(config)? {
                set_output(config, if model.is_checkpoint() { path.with_extension("") } else { path.clone() });
                break;
            }
        }
    }
    Ok(())
}

fn has_settings(model: &Model, config: &Config) -> bool {
    let training = model.training();
    let settings = config.settings_for(training.corpus_words, model.words.len());
    let precision = config.settings.precision;
    settings.as_stored() == *model.settings()
        && (precision == Precision::Auto || precision == model.config().settings.precision)
        && (training.synchronous || !config.run.reproducible)
}
