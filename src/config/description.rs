//! The one description of a corpus: all that decides which tokens its files become.
//!
//! Readers see only this, so a setting that is not here cannot change a corpus. Each field serialises under its config
//! key, and so caches, ranks, model files and front ends go by [`Description::entries`] and name no fields.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Config, DocumentKind, Gap, LABEL_PREFIX, PhraseScore, ReadingOptions, Settings, Tokenizer};
use crate::basics::error::{Error, Result};

#[derive(Clone, Serialize)]
pub struct Description {
    #[serde(flatten)]
    pub files: Files,
    #[serde(flatten)]
    pub content: Content,
    /// `None` unless the model has documents.
    #[serde(flatten)]
    pub documents: Option<Documents>,
    /// `None` unless the model is a classifier.
    #[serde(flatten)]
    pub labelling: Option<Labelling>,
    #[serde(flatten)]
    pub tokenising: Tokenising,
    #[serde(flatten)]
    pub phrasing: Phrasing,
    #[serde(flatten)]
    pub limits: Limits,
}

/// How bytes become lines or cells.
#[derive(Clone, Default, Serialize)]
pub struct Files {
    pub encoding: Option<String>,
    #[serde(flatten)]
    pub options: ReadingOptions,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Content {
    Text(Text),
    Column(Column),
    Events(Events),
    Graph(Graph),
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Text {
    pub json_field: Option<String>,
}

#[derive(Clone, Default, Serialize)]
pub struct Column {
    pub column: String,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Events {
    pub column: String,
    pub group_by: String,
    pub order_by: Option<String>,
    pub date_format: Option<String>,
    pub session_gap: Option<Gap>,
    pub hold_out: f64,
}

#[derive(Clone, Serialize)]
pub struct Graph {
    #[serde(flatten)]
    pub edges: Edges,
    #[serde(flatten)]
    pub walks: Walks,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Edges {
    /// Always true.
    graph: bool,
    pub column: Option<String>,
    pub directed: bool,
    pub weighted: bool,
    pub hold_out: f64,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Walks {
    pub walks: u32,
    pub walk_length: u32,
    pub p: f64,
    pub q: f64,
    pub seed: u64,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Documents {
    #[serde(rename = "documents")]
    pub kind: DocumentKind,
    pub id_field: Option<String>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Labelling {
    pub label: Option<String>,
    pub label_separator: Option<String>,
    pub label_prefix: String,
    pub hold_out: f64,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Tokenising {
    pub tokenizer: Tokenizer,
    pub token_pattern: Option<String>,
    pub strip_markup: bool,
    pub lowercase: bool,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Phrasing {
    pub phrases: u32,
    pub phrase_score: PhraseScore,
    pub phrase_threshold: Option<f64>,
    pub phrase_breaks: bool,
    pub connectors: Option<String>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Limits {
    pub min_count: u64,
    pub max_vocab: Option<usize>,
}

impl Settings {
    pub(crate) fn tokenising(&self) -> Tokenising {
        let Self { tokenizer, strip_markup, lowercase, .. } = *self;
        Tokenising { tokenizer, token_pattern: self.token_pattern.clone(), strip_markup, lowercase }
    }

    pub(crate) fn phrasing(&self) -> Phrasing {
        let Self { phrases, phrase_score, phrase_threshold, phrase_breaks, .. } = *self;
        Phrasing { phrases, phrase_score, phrase_threshold, phrase_breaks, connectors: self.connectors.clone() }
    }

    pub(crate) fn limits(&self) -> Limits {
        Limits { min_count: self.min_count, max_vocab: self.max_vocab }
    }

    pub(crate) fn walks(&self) -> Walks {
        let Self { walks, walk_length, p, q, seed, .. } = *self;
        Walks { walks, walk_length, p, q, seed }
    }
}

impl Config {
    /// Fails if the settings for reading do not go together.
    pub(crate) fn description(&self) -> Result<Description> {
        self.check_reading()?;
        let (settings, run) = (&self.settings, self.run.clone());
        let Settings { graph, directed, weighted, session_gap, hold_out, .. } = *settings;
        let content = match (run.column, run.group_by) {
            (column, _) if graph => Content::Graph(Graph {
                edges: Edges { graph, column, directed, weighted, hold_out },
                walks: settings.walks(),
            }),
            (Some(column), Some(group_by)) => {
                let (order_by, date_format) = (run.order_by, run.date_format);
                Content::Events(Events { column, group_by, order_by, date_format, session_gap, hold_out })
            }
            (Some(column), None) => Content::Column(Column { column }),
            (None, None) => Content::Text(Text { json_field: run.json_field }),
            (None, Some(_)) => {
                return Err(Error::Setting("group-by makes sequences of items; name theirs with column".into()));
            }
        };
        let documents = Documents { kind: settings.documents, id_field: run.id_field };
        let labelling = Labelling {
            label: run.label,
            label_separator: run.label_separator,
            label_prefix: run.label_prefix.unwrap_or(LABEL_PREFIX.into()),
            hold_out,
        };
        Ok(Description {
            files: Files { encoding: run.encoding, options: run.reading },
            content,
            documents: settings.model.has_documents().then_some(documents),
            labelling: settings.model.has_labels().then_some(labelling),
            tokenising: settings.tokenising(),
            phrasing: settings.phrasing(),
            limits: settings.limits(),
        })
    }
}

impl Description {
    /// By config key.
    pub fn entries(&self) -> Map<String, Value> {
        entries(self)
    }

    /// The entries that are not at their defaults.
    pub fn chosen(&self) -> Map<String, Value> {
        let defaults = entries(&Config::default());
        self.entries().into_iter().filter(|(key, value)| defaults.get(key) != Some(value)).collect()
    }

    /// The default settings, but for those that this holds.
    pub fn settings(&self) -> Result<Settings> {
        serde_json::from_value(self.entries().into())
            .map_err(|error| Error::Setting(format!("the settings for reading cannot be stored: {error}")))
    }

    /// Whether punctuation leaves a token until phrases are joined.
    pub fn marks_breaks(&self) -> bool {
        self.phrasing.phrase_breaks && self.phrasing.phrases > 0
    }

    pub fn json_field(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => text.json_field.as_deref(),
            _ => None,
        }
    }

    pub fn id_field(&self) -> Option<&str> {
        self.documents.as_ref()?.id_field.as_deref()
    }

    pub fn document_kind(&self) -> Option<DocumentKind> {
        self.documents.as_ref().map(|documents| documents.kind)
    }
}

pub(crate) fn entries(part: &impl Serialize) -> Map<String, Value> {
    match json!(part) {
        Value::Object(entries) => entries,
        _ => Map::new(),
    }
}

/// A part of the settings for reading. The front ends offer each job the parts that bear on it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum ReadingPart {
    /// The encoding, and the dialect of tables.
    Files,
    /// Where in a file its text is.
    Text,
    Documents,
    /// Where a text's labels are, and which texts are held out.
    Labels,
    /// The events or edges, and which of them are held out.
    Sequences,
    Walks,
    Tokens,
    Phrases,
    Limits,
}

impl ReadingPart {
    pub const ALL: &[Self] = &[
        Self::Files,
        Self::Text,
        Self::Documents,
        Self::Labels,
        Self::Sequences,
        Self::Walks,
        Self::Tokens,
        Self::Phrases,
        Self::Limits,
    ];
    /// What makes a vocabulary of text.
    pub const WORDS: &[Self] = &[Self::Files, Self::Text, Self::Tokens, Self::Phrases, Self::Limits];

    /// The config keys of some parts.
    pub fn keys(parts: &[Self]) -> Vec<String> {
        let settings = Settings::default();
        let structs = |part: &Self| match part {
            Self::Files => vec![entries(&Files::default())],
            Self::Text => vec![entries(&Text::default()), entries(&Column::default())],
            Self::Documents => vec![entries(&Documents { kind: settings.documents, id_field: None })],
            Self::Labels => vec![entries(&Labelling::default())],
            Self::Sequences => vec![entries(&Events::default()), entries(&Edges::default())],
            Self::Walks => vec![entries(&settings.walks())],
            Self::Tokens => vec![entries(&settings.tokenising())],
            Self::Phrases => vec![entries(&settings.phrasing())],
            Self::Limits => vec![entries(&settings.limits())],
        };
        let all: Map<String, Value> = parts.iter().flat_map(structs).flatten().collect();
        all.into_iter().map(|(key, _)| key).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_entry_is_a_config_key_with_its_value() {
        let mut seen = Map::new();
        for keys in [
            json!({ "json-field": "body", "model": "pv-dm", "id-field": "id", "encoding": "latin1", "phrases": 2 }),
            json!({ "column": "text", "separator": "::", "header": false, "token-pattern": "a+", "max-vocab": 9 }),
            json!({ "column": "item", "group-by": "user", "order-by": "at", "session-gap": "1h", "hold-out": 0.5 }),
            json!({ "model": "classifier", "column": "text", "label": "tags", "label-prefix": "#" }),
            json!({ "graph": true, "weighted": true, "q": 2.0, "bipartite": false }),
        ] {
            let mut config = Config::default();
            entries(&keys).iter().for_each(|(key, value)| config.set(key, value).unwrap());
            let (description, all) = (config.description().unwrap(), entries(&config));
            assert!(description.entries().iter().all(|(key, value)| all.get(key) == Some(value)), "{keys}");
            assert!(entries(&keys).keys().all(|key| key == "model" || description.chosen().contains_key(key)));
            seen.extend(description.entries());
        }
        let offered = ReadingPart::keys(ReadingPart::ALL);
        assert!(seen.len() == offered.len() && offered.iter().all(|key| seen.contains_key(key)));
    }
}
