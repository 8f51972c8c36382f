//! `firth info` and `devices`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use crate::cli::terminal::console::{Console, table};
use crate::{Classifier, Error, Model, Result, Settings, Vectors};

#[derive(Args)]
pub struct Info {
    /// A firth model, or a word2vec, GloVe or fastText file
    model: PathBuf,

    /// Print a firth model's settings as a config that repeats its run
    #[arg(long)]
    print_config: bool,

    /// The corpus that it was trained on, which the config then names, with its digest
    #[arg(requires = "print_config")]
    corpus: Vec<PathBuf>,
}

impl Info {
    pub fn run(self, console: &Console) -> Result<()> {
        if self.print_config {
            let model = Model::open(&self.model)?;
            if model.training().teacher.is_some() {
                return Err(Error::Setting(
                    "a distilled model has no config; `firth info` shows how it was made".into(),
                ));
            }
            let mut config = model.config();
            config.corpus = self.corpus;
            let mut lacking = "the corpus, and any";
            if !config.corpus.is_empty() {
                config.run.corpus_digest = Some(config.digest_of_corpus()?);
                lacking = "any";
            }
            let text = config.to_toml()?;
            return console.print(&config, || {
                format!("# Add {lacking} vocab, count-matrix, start-from and freeze: a model stores no paths.\n{text}")
            });
        }
        let facts = facts(&self.model)?;
        console.print(&facts, || table(describe(&facts, "")))
    }
}

pub fn facts(path: &Path) -> Result<Value> {
    if !Model::recognises(path)? {
        if Classifier::recognises(path)? {
            let classifier = Classifier::open(path)?;
            let Settings { dim, objective, subwords, word_ngrams, .. } = classifier.settings();
            return Ok(json!({
                "format": "fastText classifier",
                "labels": classifier.labels().len(),
                "label_names": label_names(&classifier),
                "vocabulary": classifier.words().len(),
                "dim": dim,
                "settings": { "objective": objective, "subwords": subwords, "word-ngrams": word_ngrams },
            }));
        }
        let vectors = Vectors::open(path)?;
        return Ok(json!({ "format": "vectors", "vocabulary": vectors.len(), "dim": vectors.dim() }));
    }
    let model = Model::open(path)?;
    model.verify()?;
    let settings = model.settings();
    let mut facts = json!({
        "format": "firth",
        "format_version": model.format_version(),
        "checkpoint": model.is_checkpoint(),
        "vocabulary": model.counts()?.len(),
        "dim": if settings.model.is_sparse() { Vectors::open(path)?.dim() } else { settings.dim },
        "settings": settings,
        "training": model.training(),
    });
    if settings.model.has_labels() {
        let classifier = Classifier::of(&model)?;
        facts["labels"] = json!(classifier.labels().len());
        facts["label_names"] = label_names(&classifier);
    }
    if let Some(all) = facts["settings"].as_object_mut().filter(|_| model.training().teacher.is_some()) {
        // No others bear on a distilled model.
        all.retain(|key, _| Settings::WORD_KEYS.contains(&key.as_str()) || key == "dim" || key == "seed");
    }
    Ok(facts)
}

fn label_names(classifier: &Classifier) -> Value {
    classifier.labels().map(String::from_utf8_lossy).collect()
}

/// A row for each fact that is set, plain ones first, and those of a group indented under its name.
pub fn describe(facts: &Value, indent: &str) -> Vec<[String; 2]> {
    let (mut rows, mut groups) = (Vec::new(), Vec::new());
    for (key, value) in facts.as_object().into_iter().flatten() {
        let name = format!("{indent}{}", key.replace('_', " "));
        match value {
            Value::Null => {}
            Value::Object(_) => {
                groups.extend([[name, String::new()]].into_iter().chain(describe(value, &format!("{indent}  "))))
            }
            Value::Array(names) if names.iter().all(Value::is_string) => {
                const SHOWN: usize = 20;
                let mut shown: Vec<String> = names.iter().take(SHOWN).map(Value::to_string).collect();
                shown.extend((names.len() > SHOWN).then(|| "and more, which --json lists".into()));
                rows.push([name, shown.join(", ")]);
            }
            Value::Array(losses) => {
                rows.push([name, losses.iter().filter_map(Value::as_f64).map(|loss| format!("{loss:.4} ")).collect()])
            }
            Value::String(text) => rows.push([name, text.clone()]),
            other => rows.push([name, other.to_string()]),
        }
    }
    [rows, groups].concat()
}

pub fn devices(console: &Console) -> Result<()> {
    let adapters = crate::devices();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let auto = adapters
        .iter()
        .find(|adapter| adapter.passed_over.is_none())
        .map_or("cpu".into(), |adapter| adapter.index.to_string());
    let advice = crate::missing_driver();
    console.print(&json!({ "adapters": adapters, "cpu_threads": threads, "auto": auto, "advice": advice }), || {
        let head = ["device", "name", "kind", "bus", "driver"].map(String::from);
        let rows = adapters.iter().map(|adapter| {
            [
                adapter.index.to_string(),
                adapter.name.clone(),
                adapter.kind.into(),
                adapter.bus_id.clone(),
                format!("{}: {}", adapter.api, adapter.driver),
            ]
        });
        let cpu = ["cpu".into(), format!("{threads} threads"), "cpu".into(), String::new(), String::new()];
        let mut text = format!("{}\n--device auto takes {auto}.\n", table([head].into_iter().chain(rows).chain([cpu])));
        for adapter in &adapters {
            text.extend(adapter.passed_over.map(|why| format!("It passes over {}, since {why}.\n", adapter.index)));
        }
        text.extend(advice.iter().map(|advice| format!("Note: {advice}.\n")));
        text
    })
}
