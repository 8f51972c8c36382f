//! Noticing that a model is scored on events or edges that it was trained on.

use serde_json::{Map, Value};

use super::Benchmark;
use crate::basics::words::Words;
use crate::config::{Config, entries};
use crate::embeddings::model::Model;
use crate::embeddings::vectors::Vectors;

/// The keys that decide what is held out of a file.
const CHOOSING_KEYS: [&str; 7] =
    ["hold-out", "hold-out-by", "directed", "group-by", "order-by", "session-gap", "column"];

/// The questions that a model's sample must speak for, and the share of them that may have been seen. Two honest files
/// have a few edges or sequences in common.
const FEWEST_SAMPLED: usize = 4;
const MOST_SEEN_SHARE: f64 = 0.15;

/// What the questions of a set were taken from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// How the file was read, by config key.
    layout: Map<String, Value>,
    pub hold_out: f64,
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
    pub fn new(config: &Config, names: Words, counts: Option<Vec<u64>>) -> Self {
        Self { layout: layout_of(config), hold_out: config.settings.hold_out, names, counts }
    }

    /// Logs and returns it. `asked` has the digests of the questions. Another tool's vectors do not say what they were
    /// trained on, and get none.
    pub fn warning(&self, set: &Benchmark, vectors: &Vectors, asked: impl Iterator<Item = u64>) -> Option<String> {
        let (seen, sampled) = vectors.seen.count(asked);
        let cause = if vectors.seen.is_empty() || sampled < FEWEST_SAMPLED {
            self.suspicion(set, vectors)?
        } else if seen as f64 >= MOST_SEEN_SHARE * sampled as f64 {
            let name = vectors.model.as_ref().map_or("the model".into(), |model| model.path().display().to_string());
            let sample = format!("{seen} of {sampled} sampled test cases from {}", set.path.display());
            let reason =
                vectors.model.as_ref().filter(|_| self.hold_out > 0.0).and_then(|model| self.difference(model));
            format!("{name} was trained on {sample}{}", reason.map_or(String::new(), |own| format!(" (with {own})")))
        } else {
            return None;
        };
        let warning = format!(
            "{cause}, so the score is too high; score on what training held out with --hold-out, or on a separate file"
        );
        tracing::warn!("{warning}");
        Some(warning)
    }

    /// Where the model has no sample that could tell.
    fn suspicion(&self, set: &Benchmark, vectors: &Vectors) -> Option<String> {
        let model = vectors.model.as_ref().filter(|model| model.config().reads_sequences())?;
        let (name, file) = (model.path().display(), set.path.display());
        if self.hold_out > 0.0 {
            return self.difference(model).map(|difference| format!("{name} was trained with {difference}"));
        }
        self.has_all_of(vectors).then(|| format!("{file} seems to hold what {name} was trained on"))
    }

    /// The first key by which the model held out something else, with its value there and here.
    fn difference(&self, model: &Model) -> Option<String> {
        let trained = layout_of(&model.config());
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
            (then != now).then(|| format!("{key} {}, not {}", shown(then), shown(now)))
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

fn layout_of(config: &Config) -> Map<String, Value> {
    let mut layout = entries(&config.settings);
    layout.extend(entries(&config.input));
    layout.insert("column".into(), config.input.field().into());
    layout
}

/// Logs and returns a warning if the model has counted later events. `counts` are each item's in the earlier table and
/// in the later one, and `counted` gives the model's.
pub fn of_future(set: &Benchmark, counts: &[[u64; 2]], counted: impl Fn(usize) -> Option<u64>) -> Option<String> {
    let in_later = counts.iter().enumerate().filter(|(_, [_, later])| *later > 0);
    let is_counted =
        |(item, &[earlier, later]): (usize, &[u64; 2])| Some((earlier + 1..=earlier + later).contains(&counted(item)?));
    let each: Vec<bool> = in_later.filter_map(is_counted).collect();
    let is_seen = each.len() >= FEWEST_SAMPLED && 3 * each.iter().filter(|&&own| own).count() > 2 * each.len();
    let file = set.path.display();
    let warning = format!("the model seems to have been trained on the events of {file}, so the score is too high");
    is_seen.then_some(warning).inspect(|warning| tracing::warn!("{warning}"))
}
