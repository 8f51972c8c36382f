//! `firth demo`.

use std::fs;

use clap::Args;
use serde_json::json;

use crate::cli::embeddings::session::neighbours;
use crate::cli::terminal::console::Console;
use crate::{Config, Error, Result, RunOptions, Vectors, synthetic};

#[derive(Args)]
pub struct Demo {
    /// auto, cpu, gpu, or an index or part of a name from `firth devices`
    #[arg(long, default_value_t = RunOptions::default().device)]
    device: crate::Device,
}

impl Demo {
    pub fn run(self, console: &Console) -> Result<()> {
        let fail = |error| {
            Error::Data(format!("cannot write the demo's corpus in {}: {error}", std::env::temp_dir().display()))
        };
        let folder = tempfile::tempdir().map_err(fail)?;
        let (corpus, model) = (folder.path().join("corpus.txt"), folder.path().join("model.firth"));
        let mut text = Vec::new();
        synthetic::planted(&mut text, 100_000, 1).and_then(|()| fs::write(&corpus, text)).map_err(fail)?;

        let mut config = Config { corpus: vec![corpus], output: Some(model.clone()), ..Default::default() };
        config.settings.dim = 32;
        config.settings.sample = Some(1e-3);
        config.run.device = self.device;
        let report = crate::cli::runs::train::train(&config, console)?;

        let vectors = Vectors::open(&model)?;
        let (similar, analogy) = (vectors.similar("tokyo", 5)?, vectors.analogy("japan", "tokyo", "poland", 3)?);
        console.print(&json!({ "synthetic": true, "train": report, "similar": similar, "analogy": analogy }), || {
            format!(
                "This corpus is synthetic: {} generated words, in which countries, capitals, languages and\n\
                 currencies share planted contexts but never meet.\n\n\
                 Nearest to tokyo:\n{}\njapan is to tokyo as poland is to:\n{}\n\
                 Next, on your own text:\n  firth train corpus.txt -o model.firth\n  firth similar model.firth WORD\n",
                report.corpus_words,
                neighbours(&similar),
                neighbours(&analogy)
            )
        })
    }
}
