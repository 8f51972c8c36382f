//! A sweep's best model, and the config that repeats its run.

use std::path::Path;

use super::SweepRun;
use crate::basics::error::Result;
use crate::basics::files;
use crate::config::Config;
use crate::embeddings::model::Model;

pub const MODEL: &str = "best.firth";
pub const CONFIG: &str = "best.toml";

/// `version` is that of the firth which trained it.
pub fn save(run: &SweepRun, version: &str, folder: &Path) -> Result<()> {
    let model = Model::open(run.file("firth"))?;
    let Config { corpus, vocab, start_from, freeze, count_matrix, run: options, .. } = run.config.clone();
    let output = Some(folder.join("repeated.firth"));
    let mut config = Config { corpus, vocab, start_from, freeze, count_matrix, output, ..model.config() };
    config.run.eval = options.eval;
    config.run.eval_column = options.eval_column;
    config.run.eval_label = options.eval_label;
    config.run.future = options.future;
    if config.count_matrix.is_none() {
        config.run.corpus_digest = Some(config.digest_of_corpus()?);
    }
    let device = model.training().device.escape_debug();
    let text = format!("# Trained by firth {version} on {device}.\n{}", config.to_toml()?);
    if !model.is_saved_as(&folder.join(MODEL)) {
        model.save(folder.join(MODEL))?;
    }
    files::write_file(&folder.join(CONFIG), text.as_bytes())
}
