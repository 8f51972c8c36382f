//! The values that each setting may take.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::models::Learning;
use super::{
    Config, DocumentKind, Method, Objective, PhraseScore, Precision, Settings, Weighting, WindowKind, WordVectors,
};
use crate::basics::error::{Error, Result};

pub const SHARED_NEGATIVES: RangeInclusive<usize> = 1..=512;
pub const BATCH_SIZES: RangeInclusive<usize> = 16..=1 << 20;
/// Replicas in one process.
pub const MOST_DEVICES: usize = 256;

fn within<T: Display + PartialOrd>(key: &str, value: impl Into<Option<T>>, range: RangeInclusive<T>) -> Result<()> {
    match value.into() {
        Some(value) if !range.contains(&value) => {
            Err(Error::Setting(format!("{key} is {value}, but must be from {} to {}", range.start(), range.end())))
        }
        _ => Ok(()),
    }
}

impl Settings {
    /// Checks all but `dim`, which may be larger in vectors that another tool trained.
    pub(crate) fn check_stored_ranges(&self) -> Result<()> {
        within("window", self.window, 1..=50)?;
        within("negatives", self.negatives, 1..=100)?;
        within("epochs", self.epochs, 1..=100_000)?;
        within("max-vocab", self.max_vocab, 1..=1_000_000_000)?;
        within("sample", self.sample, 0.0..=1.0)?;
        within("learning-rate", self.learning_rate, 1e-9..=1000.0)?;
        within("final-rate", self.final_rate, 0.0..=1000.0)?;
        within("batch-size", self.batch_size, BATCH_SIZES)?;
        within("shared-negatives", self.shared_negatives, SHARED_NEGATIVES)?;
        within("noise-exponent", self.noise_exponent, -10.0..=10.0)?;
        within("offsets", self.offsets, 0.0..=1.0)?;
        within("row-rates", self.row_rates, 0.0..=1.0)?;
        within("start-width", self.start_width, 0.01..=100.0)?;
        within("buckets", self.buckets, 1..=500_000_000)?;
        within("context-smoothing", self.context_smoothing, 0.0..=1.0)?;
        within("shift", self.shift, 0.001..=1e6)?;
        within("singular-exponent", self.singular_exponent, -2.0..=2.0)?;
        within("drop-top", self.drop_top, 0..=1000)?;
        within("x-max", self.x_max, 0.001..=1e12)?;
        within("hold-out", self.hold_out, 0.0..=1.0)?;
        within("word-ngrams", self.word_ngrams, 1..=10)?;
        within("label-smoothing", self.label_smoothing, 0.0..=0.5)?;
        within("walks", self.walks, 1..=10_000)?;
        within("walk-length", self.walk_length, 2..=4096)?;
        within("p", self.p, 0.001..=1000.0)?;
        within("q", self.q, 0.001..=1000.0)?;
        if let Some(Err(error)) = self.tokens.token_pattern.as_deref().map(regex::Regex::new) {
            let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            return Err(Error::Setting(format!("token-pattern is not a regular expression: {cause}")));
        }
        within("phrases", self.phrases, 0..=4)?;
        within(
            "phrase-threshold",
            self.phrase_threshold,
            if self.phrase_score == PhraseScore::Npmi { -1.0..=1.0 } else { -1.0..=1e12 },
        )?;
        // The largest integer that TOML holds.
        within("seed", self.seed, 0..=i64::MAX as u64)
    }
}

impl Config {
    /// Checks each setting by itself.
    pub(crate) fn check_ranges(&self) -> Result<()> {
        within("dim", self.settings.dim, 1..=2048)?;
        self.settings.check_stored_ranges()?;
        self.settings.tokens.check_built()?;
        within("checkpoint-every", self.run.checkpoint_every, 0.0..=1e9)?;
        self.input.encoding.as_deref().map(crate::basics::files::encoding).transpose()?;
        within("the number of devices", self.run.device.entries().len(), 1..=MOST_DEVICES)?;
        within("merge-every", self.run.merge_every, 16..=1_000_000_000_000)?;
        within("threads", self.run.threads, 1..=1024)
    }

    /// Checks that the method can use each choice that was made.
    pub(crate) fn check_combination(&self) -> Result<()> {
        self.check_reading()?;
        if self.settings.window_kind == WindowKind::Positional {
            within("with position weights, window", self.settings.window, 1..=super::SHORT_REACH)?;
        }
        match (self.check_choices(), self.preset) {
            (Err(Error::Setting(why)), Some(preset)) => {
                Err(Error::Setting(format!("{why} (--print-config shows what preset {preset} sets)")))
            }
            (checked, _) => checked,
        }
    }

    /// Checks that the settings for tables, graphs and text go together.
    pub(crate) fn check_reading(&self) -> Result<()> {
        let Self { settings, input, run, .. } = self;
        let (has_column, is_grouped) = (input.field().is_some(), input.group_by.is_some());
        let reads_prose = settings.tokens.has_tokenizer() || settings.tokens.strip_markup || settings.phrases > 0;
        let has_labels = settings.model.has_labels();
        let is_no_word = |prefix: &String| prefix.is_empty() || prefix.contains(char::is_whitespace);
        let at_odds = [
            (
                !has_labels && (input.label.is_some() || input.label_prefix.is_some()),
                "label and label-prefix are for model classifier; give that too",
            ),
            (
                !has_labels && !self.reads_sequences() && run.eval.is_empty() && input.twin_labels.is_some(),
                "twin-labels is for labels, items and nodes; leave it out",
            ),
            (has_labels && self.reads_sequences(), "a classifier reads texts; leave out group-by and graph"),
            (
                (input.label.is_some() || input.id_field.is_some()) && !has_column && !settings.graph,
                "label and id-field name a column or a field; give column or json-field too, for the text's",
            ),
            (
                input.label_separator.is_some() && input.label.is_none(),
                "label-separator cuts the cells of label; give that too",
            ),
            (input.label_separator.as_deref() == Some(""), "label-separator is empty"),
            (input.label_prefix.as_ref().is_some_and(is_no_word), "label-prefix must be some text without spaces"),
            (is_grouped && settings.graph, "a table is either events or edges; leave out group-by or graph"),
            (is_grouped && !has_column, "group-by makes sequences of items; name theirs with column"),
            (input.lines == Some(true) && (has_column || settings.graph), "lines have no columns, and are no graph"),
            (
                input.missing.is_some() && !self.reads_sequences() && input.label.is_none(),
                "missing is for events, edges and labels; give group-by, graph or label too",
            ),
            (run.future.is_some() && !is_grouped, "future is a table of events; give group-by too"),
            (input.order_by.is_some() && !is_grouped, "order-by orders the items of a group; give group-by too"),
            (
                (settings.session_gap.is_some() || input.date_format.is_some()) && input.order_by.is_none(),
                "session-gap and date-format are about the column order-by; give that too",
            ),
            (
                (settings.directed || settings.weighted) && !settings.graph,
                "directed and weighted are for an edge list; give graph too",
            ),
            (
                (input.is_adjacency() || input.bipartite.is_some()) && !settings.graph,
                "adjacency and bipartite say how a graph is saved; give graph too",
            ),
            (
                input.is_adjacency() && (has_column || settings.weighted),
                "adjacency lists have no columns and no weights; leave out column and weighted",
            ),
            (
                input.has_dialect() && !has_column && !settings.graph,
                "separator, header, comment, quoting, skip-lines and ragged are for a table; give column or graph too",
            ),
            (
                self.run.eval_column.is_some() != self.run.eval_label.is_some(),
                "eval-column and eval-label go together; give both",
            ),
            (
                settings.hold_out > 0.0 && !self.reads_sequences() && !has_labels,
                "hold-out keeps back items, edges or labelled texts; give group-by or graph too, or model classifier",
            ),
            (
                self.reads_sequences() && reads_prose,
                "an item or a node is a whole cell; leave out tokenizer, token-pattern, strip-markup and phrases",
            ),
            (
                self.reads_sequences() && (input.id_field.is_some() || self.count_matrix.is_some()),
                "group-by and graph take no id-field or count-matrix; a group's name is its id",
            ),
            (settings.graph && settings.model.has_documents(), "a graph has no documents; choose a model of words"),
            (
                input.json_field.is_some() && input.column.is_some(),
                "json-field and column name the same; give only one",
            ),
            (
                has_column
                    && matches!(
                        settings.documents,
                        DocumentKind::Paragraph | DocumentKind::Tagged | DocumentKind::Trec
                    ),
                "with column or json-field, documents must be line or file; id-field names them",
            ),
            (
                input.id_field.is_some() && settings.documents != DocumentKind::Line,
                "id-field names rows; leave documents as line",
            ),
        ];
        at_odds.iter().find(|(wrong, _)| *wrong).map_or(Ok(()), |(_, why)| Err(Error::Setting((*why).into())))
    }

    fn check_choices(&self) -> Result<()> {
        let Self { settings, input, run, .. } = self;
        let (model, predicts) = (settings.model, settings.model.predicts());
        let by_documents = matches!(settings.weighting, Some(Weighting::Tfidf | Weighting::TfidfSklearn));
        let trains_targets = model.description().word_vectors != WordVectors::Context;
        let uses_targets =
            matches!(settings.word_vectors, Some(WordVectors::Target | WordVectors::Sum | WordVectors::Blend));
        let uses_contexts = settings.word_vectors.is_some_and(|chosen| chosen != WordVectors::Target);
        let has_labels = model.has_labels();
        let unusable = [
            ("window-kind positional", settings.window_kind == WindowKind::Positional && model != Method::Cbow),
            ("word-ngrams", settings.word_ngrams > 1 && !has_labels),
            ("min-label-count", settings.min_label_count > 1 && !has_labels),
            ("label-smoothing", settings.label_smoothing > 0.0 && !has_labels),
            ("balance", settings.balance && !has_labels),
            ("balance with any objective but softmax", settings.balance && settings.objective != Objective::Softmax),
            ("objective one-vs-all", settings.objective == Objective::OneVsAll && !has_labels),
            ("objective textbook", settings.objective == Objective::Textbook && has_labels),
            ("phrases", settings.phrases > 0 && has_labels),
            ("sample", settings.resolve().sample > 0.0 && has_labels),
            ("offsets", settings.offsets > 0.0 && has_labels),
            ("documents", settings.documents != DocumentKind::Line && has_labels),
            ("word-vectors other than target", uses_contexts && has_labels),
            ("a preset", self.preset.is_some() && !predicts),
            ("word-vectors other than target", uses_contexts && !predicts && !settings.has_contexts()),
            ("subwords", settings.subwords.0.is_some() && !model.takes_subwords()),
            ("objective", settings.objective != Objective::NegativeSampling && !predicts),
            ("final-rate", settings.final_rate != 0.0 && !predicts),
            ("precision f16", settings.precision == Precision::F16 && !predicts),
            ("precision i16", settings.precision == Precision::I16 && !predicts),
            ("start-from", self.start_from.is_some() && !predicts),
            (
                "start-from with hierarchical softmax",
                self.start_from.is_some() && model.has_documents() && !settings.has_contexts(),
            ),
            ("count-matrix", self.count_matrix.is_some() && predicts),
            ("weighting", settings.weighting.is_some() && predicts && !has_labels),
            (
                "any weighting but tfidf and count",
                has_labels && !matches!(settings.weighting, None | Some(Weighting::Tfidf | Weighting::Count)),
            ),
            ("distance-weight", settings.distance_weight.is_some() && predicts),
            (
                "tagged documents or id-field",
                (settings.documents == DocumentKind::Tagged || input.id_field.is_some()) && !model.has_documents(),
            ),
            ("eval with hierarchical softmax", !trains_targets && !settings.has_contexts() && !run.eval.is_empty()),
            (
                "any weighting but count",
                matches!(model.description().learning, Learning::FitCounts)
                    && settings.resolve().weighting != Weighting::Count,
            ),
            (
                "a pmi weighting",
                model.has_documents() && matches!(settings.weighting, Some(Weighting::Pmi | Weighting::Ppmi)),
            ),
            ("bm25, which is for search", settings.weighting == Some(Weighting::Bm25)),
            ("a tfidf weighting", by_documents && !model.has_documents() && !has_labels),
        ];
        if let Some((key, _)) = unusable.iter().find(|(_, wrong)| *wrong) {
            return Err(Error::Setting(format!("model {model} cannot use {key}; leave that out, or change the model")));
        }
        let reads_text =
            self.vocab.is_some() || settings.max_vocab.is_some() || settings.tokens.lowercase || settings.phrases > 0;
        let at_odds = [
            (
                uses_targets && !trains_targets,
                "this model trains no target vectors for words; set word-vectors to context",
            ),
            (
                uses_contexts && !settings.has_contexts(),
                "hierarchical softmax trains no context vectors; set word-vectors to target",
            ),
            (
                uses_contexts && settings.word_vectors != Some(WordVectors::Blend) && settings.subwords.0.is_some(),
                "context vectors have no subwords; set word-vectors to target or blend",
            ),
            (
                self.count_matrix.is_some() && reads_text,
                "count-matrix is taken as it is; leave out vocab, max-vocab, lowercase and phrases",
            ),
            (
                self.freeze.is_some() && self.start_from.is_none(),
                "freeze keeps starting vectors, but there are none; give start-from too",
            ),
            (
                self.freeze.is_some() && settings.subwords.0.is_some(),
                "freeze cannot keep a vector whose n-grams other words share; leave out freeze or subwords",
            ),
            (
                self.count_matrix.is_some() && !self.corpus.is_empty(),
                "count-matrix takes the place of a corpus; give only one of them",
            ),
        ];
        at_odds.iter().find(|(wrong, _)| *wrong).map_or(Ok(()), |(_, why)| Err(Error::Setting((*why).into())))
    }
}
