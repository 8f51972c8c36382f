//! Noticing that a model is scored on events or edges that it was trained on.

use serde_json::{Map, Value};

use super::Benchmark;
use crate::basics::words::Words;
use crate::config::description::{Edges, Events, entries};
use crate::embeddings::model::Model;
use crate::embeddings::vectors::Vectors;

/// The keys that decide what is held out of a file.
const CHOOSING_KEYS: [&str; 6] = ["hold-out", "directed", "group-by", "order-by", "session-gap", "column"];

/// What the questions of a set were taken from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// How the file was read, by config key.
    layout: Map<String, Value>,
    hold_out: f64,
    /// All of its items or nodes.
    names: Words,
    /// How often each item occurs. A graph has none.
    counts: Option<Vec<u64>>,
}

/// It makes no two sets' questions differ.
impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Origin {
    pub fn of_events(layout: &Events, names: Words, counts: Vec<u64>) -> Self {
        Self { layout: entries(layout), hold_out: layout.hold_out, names, counts: Some(counts) }
    }

    pub fn of_edges(layout: &Edges, names: Words) -> Self {
        Self { layout: entries(layout), hold_out: layout.hold_out, names, counts: None }
    }

    /// Logs and returns it. Another tool's vectors do not say what they were trained on, and get none.
    pub fn warning(&self, set: &Benchmark, vectors: &Vectors) -> Option<String> {
        let model = vectors.model.as_ref().filter(|model| model.config().reads_sequences())?;
        let (own, file, share) = (model.path().display(), set.path.display(), model.settings().hold_out);
        let cause = if self.hold_out > 0.0 {
            let (key, then, now) = self.difference(model)?;
            format!("{own} was trained with {key} {then}, not {now}")
        } else if self.has_all_of(vectors) {
            format!("all of {file} is asked about, and it seems to hold what {own} was trained on")
        } else {
            return None;
        };
        let advice = if share > 0.0 {
            format!("leave out the flags, and eval asks about the {share} that training held out")
        } else {
            "train again with --hold-out, or give a separate file".into()
        };
        let warning = format!("{cause}, so the score counts what it has seen, and is too high; {advice}");
        tracing::warn!("{warning}");
        Some(warning)
    }

    /// The first key by which the model held out something else, with its value there and here.
    fn difference(&self, model: &Model) -> Option<(&'static str, String, String)> {
        let trained = entries(&model.config());
        // A smaller share of the sequences is a part of the larger one.
        let is_within = self.counts.is_some() && self.hold_out < model.settings().hold_out;
        let shown = |value: &Value| match value {
            Value::Null => "unset".into(),
            Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
            other => other.to_string(),
        };
        let mut keys = CHOOSING_KEYS.into_iter().filter(|&key| key != "hold-out" || !is_within);
        keys.find_map(|key| {
            let (then, now) = (trained.get(key)?, self.layout.get(key)?);
            (then != now).then(|| (key, shown(then), shown(now)))
        })
    }

    /// Whether the file has every node of the model, or every item at least as often. A separate test file hardly does.
    fn has_all_of(&self, vectors: &Vectors) -> bool {
        let counts = vectors.counts().unwrap_or_default();
        let has = |(word, &count): (&[u8], &u64)| match (self.names.find(word), &self.counts) {
            (Some(id), Some(own)) => own.get(id).is_some_and(|&own| own >= count),
            (Some(_), None) => true,
            (None, _) => count == 0,
        };
        !counts.is_empty() && vectors.words().zip(counts).all(has)
    }
}
